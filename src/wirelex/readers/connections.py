"""The kernel that tells which flow records belong together. It follows the meter's rules for direction and pauses."""

import numpy as np

from wirelex.kernels import inline, kernel
from wirelex.readers.flags import ACK, FIN, RST, SYN
from wirelex.schema.flows import SECOND

# The bits of `progress`.
OPENED, ACCEPTED, COMPLETED, FINISHED, RESET, ANSWERED = (1 << bit for bit in range(6))

PAUSE = 60 * SECOND  # how long after a record's end its answer, or its next stretch, may start
OPEN_PAUSE = 3 * 3600 * SECOND  # the same for the next stretch of a connection that is known to be open
SAME_MOMENT = 2 * SECOND  # two exporters' clocks may differ by this much
REPEATED = -1

RECORD = np.dtype(
    [
        *((name, "i8") for name in ("key", "start", "end", "observer")),
        # src_is_lower tells the two directions of a key apart. A higher `standing` is a likelier opener.
        *((name, "u1") for name in ("src_is_lower", "two_way", "answered", "fwd_flags", "bwd_flags")),
        *((name, "i1") for name in ("standing", "role")),  # role: 1 a sure opener, -1 a sure answerer, else 0
        *((name, "u1") for name in ("sampled", "cut", "opened", "continued")),
    ],
    align=True,
)
# `partner` is the record that a flow's first record is joined with, or itself. `leads` is set for first records.
VERDICT = np.dtype(
    [("partner", "i8"), ("below", "i8"), *((name, "u1") for name in ("leads", "turned", "continued", "progress"))],
    align=True,
)


@kernel
def judge(records: np.ndarray, verdicts: np.ndarray) -> None:
    """Fill the zeroed verdicts of records that are in order of key, then time."""
    first = 0
    for at in range(1, len(records) + 1):
        if at == len(records) or records[at].key != records[first].key:
            _pair(records, verdicts, first, at)
            _follow(records, verdicts, first, at)
            first = at


@inline
def _pair(records: np.ndarray, verdicts: np.ndarray, first: int, after: int) -> None:
    """Join each one-way record to the latest one of the other direction that still waits."""
    waiting = latest_lower = latest_upper = -1
    for at in range(first, after):
        record, verdict = records[at], verdicts[at]
        latest = latest_lower if record.src_is_lower else latest_upper
        if latest >= 0 and _repeats(record, records[latest]):
            verdict.partner = REPEATED
            continue
        if record.src_is_lower or record.two_way:
            latest_lower = at
        if not record.src_is_lower or record.two_way:
            latest_upper = at
        verdict.partner, verdict.leads = at, 1
        if record.two_way:
            continue
        if waiting >= 0 and _answers(record, records[waiting]):
            verdicts[waiting].partner, verdict.leads = at, 0
            waiting = verdicts[waiting].below
        else:
            is_alike = waiting >= 0 and records[waiting].src_is_lower == record.src_is_lower
            verdict.below, waiting = waiting if is_alike else -1, at


@inline
def _repeats(record: np.record, kept: np.record) -> bool:
    return record.observer != kept.observer and record.start <= max(kept.start + SAME_MOMENT, kept.end)


@inline
def _answers(record: np.record, earlier: np.record) -> bool:
    opens_anew = record.fwd_flags & SYN and record.role > 0 and record.start > earlier.start + SAME_MOMENT
    return record.src_is_lower != earlier.src_is_lower and record.start <= earlier.end + PAUSE and not opens_anew


@inline
def _follow(records: np.ndarray, verdicts: np.ndarray, first: int, after: int) -> None:
    """Give each flow its direction and progress; one that goes on from the flow before it inherits both."""
    opener_is_lower, progress, last, expires = 0, 0, 0, -1
    for at in range(first, after):
        record, verdict = records[at], verdicts[at]
        if not verdict.leads:
            continue
        other = records[verdict.partner]
        is_pair = verdict.partner != at
        sent, received = record.fwd_flags, other.fwd_flags if is_pair else record.bwd_flags
        turned = _is_answer(record, other, is_pair)
        is_new = (received if turned else sent) & SYN
        verdict.continued = (record.start <= expires and not is_new) or record.continued
        if verdict.continued and record.start <= expires:
            turned = record.src_is_lower != opener_is_lower
        else:
            opener_is_lower, progress, last = record.src_is_lower ^ turned, 0, 0
        progress |= _progress(received, sent) if turned else _progress(sent, received)
        progress |= ANSWERED if is_pair or turned or record.answered else 0
        progress |= OPENED if record.opened or (progress & ACCEPTED and progress & COMPLETED) else 0
        verdict.turned, verdict.progress = turned, progress
        is_open = progress & COMPLETED and progress & (OPENED | ANSWERED) and not progress & (FINISHED | RESET)
        last = max(last, record.end, other.end)
        expires = last + (OPEN_PAUSE if is_open or record.cut else PAUSE)


@inline
def _is_answer(record: np.record, other: np.record, is_pair: bool) -> bool:
    """Whether a flow's first record comes from the side that did not open the connection."""
    if is_pair and record.role != other.role:
        return record.role < other.role
    if record.role:
        return record.role < 0
    # The first packet's sender opened it, unless that packet was not the connection's first.
    flags = record.fwd_flags
    is_late = record.sampled or (flags & ACK and not (flags & SYN and (is_pair or record.two_way)))
    return bool(is_late and not record.opened and record.standing < 0)


@inline
def _progress(sent: int, received: int) -> int:
    both = sent | received
    progress = (OPENED if sent & SYN else 0) | (ACCEPTED if received & SYN else 0) | (COMPLETED if sent & ACK else 0)
    return progress | (FINISHED if both & FIN else 0) | (RESET if both & RST else 0)
