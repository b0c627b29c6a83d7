"""From flow records to flows: the two directions are paired, and a stretch that goes on from another is marked.

A record has a flow's columns, with these where the source knows them:

- `two_way`: whether it counts both directions. Otherwise its `bwd_` columns are ignored.
- `fwd_flags`, `bwd_flags`: TCP's flags. In a two-way record with only the first, that stands for both.
- `sampled`: whether only some packets were seen, so that nothing follows from what is missing.
- `observer`: any number for where it was measured. Traffic that two observers saw counts once.
- `cut`: whether the source says that it will go on; `continued`, that it has gone on; `opened`, that it saw a SYN.

Records are sorted by their endpoints, on disk if need be, and each connection is judged whole. So the result depends
neither on batches nor on how records are spread over files.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack

import numpy as np
import polars as pl

from wirelex.readers.flags import ACK, FIN, PSH, RST, SYN
from wirelex.readers.format import Part, Request
from wirelex.readers.measures import with_measures
from wirelex.readers.sensors import IP_HEADER, WAYS
from wirelex.readers.sorting import Sorter, stacked
from wirelex.schema.flows import STATE, TCP, connection_state
from wirelex.schema.ledger import Ledger

SEEN_TWICE = "recorded twice"
BATCH_SIZE = 1 << 16
_KEY, _LONE = "#key", "#lone"  # lone: a one-way record that found no partner
_LEAST_EVIDENCE = 10  # connections
_BLIND_NOTE = "an exporter records most connections in one direction only, so missing answers were taken as unknown"
_SHOWN_STATES = ["answered", "open", "closed", "reset"]  # those that rest on nothing being absent
_HINTS = pl.Schema(
    dict.fromkeys(("two_way", "sampled", "cut", "opened"), pl.Boolean)
    | {"fwd_flags": pl.UInt8, "bwd_flags": pl.UInt8, "observer": pl.Int64}
)
_COUNTS = ("packets", "bytes", "ip_bytes")
# Each reply's type, and its request's.
_ICMP_REQUESTS = {0: 8, 14: 13, 16: 15, 18: 17, 129: 128, 134: 133, 136: 135}
_LARGEST_SYN, _MOST_SYNS = 44, 6  # bytes of TCP header, and attempts


def paired(
    parts: Iterable[tuple[str, Part]], request: Request, ledger: Ledger, *, by_row: bool = False
) -> Generator[tuple[str, Part], None, None]:
    """Pass on each dialect and part but for records, whose flows come last: in no order, or else by `row`."""
    with ExitStack() as stack:
        records: dict[str, Sorter] = defaultdict(lambda: Sorter(_HINTS, stack, by=_KEY))
        one_way = set()
        for dialect, part in parts:
            if part.kind == "records":
                records[dialect].add(part.frame.with_columns(_key()))
                one_way |= set() if part.frame["two_way"].fill_null(False).all() else {dialect}
            else:
                yield dialect, part
        for dialect, sorter in records.items():
            flows: Iterable[pl.DataFrame] = (_flows(rows, ledger) for rows in _whole_keys(sorter.sorted(BATCH_SIZE)))
            if by_row or dialect in one_way:
                flows = _with_blind_spots(flows, Sorter(pl.Schema(), stack, by="row"), ledger)
            for frame in flows:
                yield dialect, Part("flows", with_measures(frame.drop(*_HINTS, _KEY, _LONE), request.columns))


def _with_blind_spots(frames: Iterable[pl.DataFrame], spool: Sorter, ledger: Ledger) -> Iterator[pl.DataFrame]:
    """Many exporters see one direction only, or sample without saying so. Their missing answers mean nothing.

    TCP data gives them away, since it is always answered. Where a SYN mostly comes with it, nothing was sampled, and a
    SYN alone is still a connection that failed.
    """
    flags, tallies = pl.col("fwd_flags") | pl.col("bwd_flags"), []
    for frame in frames:
        spool.add(frame)
        talks = frame.filter(flags & (PSH | ACK) == PSH | ACK, ~pl.col("sampled"))
        tallies.append(
            talks.group_by("observer").agg(pl.len(), lone=pl.col(_LONE).sum(), whole=(flags & SYN != 0).sum())
        )
    tally = pl.concat(tallies).group_by("observer").sum()
    blind = tally.filter(pl.col("len") >= _LEAST_EVIDENCE, pl.col("lone") * 2 > pl.col("len"))
    if blind.height and _BLIND_NOTE not in ledger.notes:
        ledger.notes.append(_BLIND_NOTE)
    unsampled = blind.filter(pl.col("whole") * 2 > pl.col("len"))
    is_blind, is_unsampled = (pl.col("observer").is_in(each["observer"].implode()) for each in (blind, unsampled))
    is_unsure = is_blind & pl.col(_LONE)
    is_told_by_flags = (is_unsampled & (pl.col("protocol") == TCP)) | pl.col("state").is_in(_SHOWN_STATES)
    counts = pl.col(f"{way}_{count}" for way in WAYS for count in _COUNTS)
    for frame in spool.sorted(BATCH_SIZE):
        yield frame.with_columns(
            pl.when(~is_unsure | (counts > 0)).then(counts), pl.when(~is_unsure | is_told_by_flags).then("state")
        )


def _end(side: str) -> pl.Expr:
    return pl.struct(high=f"{side}_hi", low=f"{side}_lo", port=f"{side}_port").hash()


def _key() -> pl.Expr:
    ends, topic = (_end("src"), _end("dst")), pl.col("icmp_type").replace(_ICMP_REQUESTS)
    both = pl.struct("protocol", topic, low=pl.min_horizontal(ends), high=pl.max_horizontal(ends))
    return (both.hash() // 4).cast(pl.Int64).alias(_KEY)


def _whole_keys(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same rows, cut only between keys."""
    held: list[pl.DataFrame] = []
    for frame in frames:
        if cut := int(frame[_KEY].to_numpy().searchsorted(frame[_KEY][-1])):
            yield stacked([*held, frame[:cut]])
            held = []
        held.append(frame[cut:])
    if held:
        yield stacked(held)


def _flows(records: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    from wirelex.readers import connections  # Numba is slow to import

    # A firewall's event without counts says as little of the other direction as a sample does.
    is_uncounted = pl.all_horizontal(pl.col(f"fwd_{count}").is_null() for count in _COUNTS)
    records = records.with_columns(pl.col("two_way").fill_null(False), pl.col("observer").fill_null(0))
    records = records.with_columns(*_each_way_flags(), pl.col("sampled").fill_null(False) | is_uncounted)
    facts = records.select(_facts()).with_row_index()
    # Many exporters count whole seconds or milliseconds, so a request and its answer often start together.
    facts = facts.sort(
        "key", "start", "two_way", "role", "standing", "index", descending=[False, False, True, True, True, False]
    )
    packed, verdicts = np.empty(facts.height, connections.RECORD), np.zeros(facts.height, connections.VERDICT)
    for name in connections.RECORD.names or ():
        packed[name] = facts[name].to_numpy()
    connections.judge(packed, verdicts)
    if repeats := int((verdicts["partner"] == connections.REPEATED).sum()):
        ledger.left_out[SEEN_TWICE] += repeats
    order, leads = facts["index"].to_numpy(), verdicts["leads"] != 0
    found = verdicts[leads]
    answers = records.select("end", "fwd_flags", *(f"fwd_{count}" for count in _COUNTS))[order[found["partner"]]]
    flows = _joined(records[order[leads]], answers, pl.Series(found["partner"] != np.flatnonzero(leads)))
    flows = _turned(flows, pl.Series(found["turned"] != 0))
    bits = {"opened": connections.OPENED, "accepted": connections.ACCEPTED, "completed": connections.COMPLETED}
    bits |= {"finished": connections.FINISHED, "reset": connections.RESET}
    flows = flows.with_columns(continued=found["continued"] != 0, progress=np.ascontiguousarray(found["progress"]))
    state = connection_state(**{name: (pl.col("progress") & bit) != 0 for name, bit in bits.items()})
    states = flows.select("protocol", "progress", bwd_packets=pl.col("progress") & connections.ANSWERED).select(state)
    return flows.with_columns(states).with_columns(_known_state()).drop("progress")


def _each_way_flags() -> list[pl.Expr]:
    """No flags at all means that the exporter does not record them."""
    sent, received = pl.col("fwd_flags"), pl.col("bwd_flags")
    is_mixed = pl.col("two_way") & received.is_null() & (pl.col("bwd_packets") > 0)
    # A refused SYN, whether the field holds the flags of both directions or of the first alone.
    is_attempt = (sent == SYN) | (sent & (FIN | SYN | RST | PSH) == SYN | RST)
    is_refusal = is_attempt & (pl.col("fwd_packets") == pl.col("bwd_packets"))
    flags = {
        "fwd_flags": pl.when(is_mixed & is_refusal).then(SYN).otherwise(sent),
        "bwd_flags": pl.when(is_mixed & is_refusal).then(RST | ACK).when(is_mixed).then(sent).otherwise(received),
    }
    return [
        pl.when(pl.col("protocol") == TCP).then(value).fill_null(0).cast(pl.UInt8).alias(name)
        for name, value in flags.items()
    ]


def _facts() -> list[pl.Expr]:
    """What the kernel needs to know of each record."""
    flags, icmp_type, one_way = pl.col("fwd_flags"), pl.col("icmp_type"), ~pl.col("two_way")
    ranges = [(pl.col(port) >= 1024).cast(pl.Int8) + (pl.col(port) >= 32768) for port in ("src_port", "dst_port")]
    role = (
        pl.when(flags & (SYN | ACK) == SYN).then(1)
        .when(one_way & icmp_type.is_in(list(_ICMP_REQUESTS.values()))).then(1)
        # A lone SYN-ACK is an answer.
        .when(one_way & (pl.col("fwd_packets") == 1) & (flags == SYN | ACK)).then(-1)
    )  # fmt: skip
    facts = {
        **{name: pl.col(name) for name in ("start", "continued", *_HINTS)},
        "key": pl.col(_KEY),
        "end": pl.max_horizontal("start", "end"),
        "src_is_lower": _end("src") <= _end("dst"),
        "answered": ~one_way
        & (pl.col("bwd_packets").fill_null(pl.col("bwd_ip_bytes")).fill_null(pl.col("bwd_bytes")) > 0),
        "standing": ranges[0] - ranges[1],
        "role": role,
    }
    return [fact.cast(pl.Int64).fill_null(0).alias(name) for name, fact in facts.items()]


def _joined(flows: pl.DataFrame, answers: pl.DataFrame, is_pair: pl.Series) -> pl.DataFrame:
    def backward(name: str) -> pl.Expr:
        # No record of the other direction means no packets, unless they were sampled away.
        absent = pl.when(~pl.col("sampled") & pl.col(f"fwd_{name}").is_not_null()).then(0)
        lone = pl.when("two_way").then(pl.col(f"bwd_{name}")).otherwise(absent)
        return pl.when(is_pair).then(answers[f"fwd_{name}"]).otherwise(lone).alias(f"bwd_{name}")

    is_lone, end = ~pl.col("two_way") & ~is_pair, pl.max_horizontal("end", answers["end"])
    flags = pl.when(is_pair).then(answers["fwd_flags"]).otherwise("bwd_flags")
    return flows.with_columns(*map(backward, _COUNTS), is_lone.alias(_LONE), bwd_flags=flags, end=end)


def _turned(flows: pl.DataFrame, turned: pl.Series) -> pl.DataFrame:
    if not turned.any():
        return flows
    mirror = {"src_": "dst_", "dst_": "src_", "fwd_": "bwd_", "bwd_": "fwd_"}
    twins = {name: mirror[name[:4]] + name[4:] for name in flows.columns if name[:4] in mirror}
    request = pl.col("icmp_type").replace(_ICMP_REQUESTS)
    return flows.with_columns(
        *(pl.when(turned).then(twin).otherwise(name).alias(name) for name, twin in twins.items()),
        icmp_type=pl.when(turned).then(request).otherwise("icmp_type"),
    )


def _known_state() -> pl.Expr:
    """Null where it would rest on flags that were not recorded, or on packets that were not sampled."""
    state, packets = pl.col("state"), pl.col("fwd_packets")
    has_no_flags = (pl.col("protocol") == TCP) & (pl.col("fwd_flags") | pl.col("bwd_flags") == 0)
    # Without flags, a few packets too small for data are attempts, and as many bare headers are their RSTs.
    are_attempts = packets.is_between(1, _MOST_SYNS) & (pl.col("fwd_ip_bytes") <= packets * (IP_HEADER + _LARGEST_SYN))
    are_resets = (pl.col("bwd_packets") == packets) & (pl.col("bwd_ip_bytes") == packets * (IP_HEADER + 20))
    guess = pl.when(pl.col("bwd_packets") == 0).then(pl.lit("unanswered")).when(are_resets).then(pl.lit("refused"))
    return (
        pl.when(pl.col("protocol").is_null()).then(None)
        .when(has_no_flags).then(pl.when(are_attempts & ~pl.col("sampled")).then(guess).cast(STATE))
        .when(~pl.col("sampled") | state.is_in(_SHOWN_STATES)).then(state)
        .alias("state")
    )  # fmt: skip
