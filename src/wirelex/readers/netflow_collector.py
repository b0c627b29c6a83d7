"""The collector: it walks messages set by set, remembers templates and options, and decodes the sets in bulk."""

import struct
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, NamedTuple, cast

import numpy as np
import polars as pl

from wirelex.errors import InputError
from wirelex.readers import sensors
from wirelex.readers.netflow_records import interpret, options_in
from wirelex.readers.netflow_templates import SLOTS, Template, decode, template_of, templates_in
from wirelex.schema.flows import SECOND
from wirelex.schema.ledger import InputRecord

MAX_REMEMBERED = 1 << 16  # templates, and as many options
PENDING_BYTES = 1 << 20
NO_TEMPLATE, MALFORMED = "data sets before their template", "malformed sets"
NO_ADDRESSES, NO_TIME = "without addresses", "with an impossible time"
IPFIX = 10
_HEADER_BYTES = {9: 20, IPFIX: 16}
# Version 5's fixed record, as elements and lengths; 0 is one that we do not use.
_V5 = ((8, 4), (12, 4), (0, 8), (2, 4), (1, 4), (22, 4), (21, 4), (7, 2), (11, 2), (0, 1), (6, 1), (4, 1), (0, 9))
_V5_HEADER, _V5_INTERVAL = 24, 0x3FFF
_TEMPLATE_SETS = {9: (0, 1), IPFIX: (2, 3)}  # ordinary, and options
_FIRST_DATA_SET = 256
_CONTEXT = dict.fromkeys(("row", "exporter", "domain", "exported", "uptime", "rate"), pl.Int64)
_WHOSE = ("exporter", "domain", "sampler")


class Message(NamedTuple):
    data: bytes  # its whole header at least
    row: int
    exporter: int  # a number for its address
    port: int


class _DataSet(NamedTuple):
    template: Template
    body: bytes
    context: tuple[int | None, ...]  # what its message says, as _CONTEXT


class Collector:
    def __init__(self) -> None:
        self._templates: OrderedDict[Hashable, Template] = OrderedDict()
        self._sets_seen = 0
        self._options = options_in(
            pl.DataFrame(schema=dict.fromkeys(SLOTS, pl.UInt64) | _CONTEXT | {"order": pl.Int64})
        )

    def preview(self, messages: Iterable[Message]) -> None:
        """Learn each sampler's first rate. Exporters send it only now and then, and it held before that too."""
        scout, unused = Collector(), InputRecord("")
        scout._templates = self._templates.copy()
        sets = (each for message in messages for each in scout._sets(message, unused) if each.template.is_options)
        for pending in _in_bulk(sets):
            options = options_in(scout._slots(pending, unused)).with_columns(order=pl.lit(-1, pl.Int64))
            self._remember(pl.concat([self._options, options]), "first")

    def records(self, messages: Iterable[Message], record: InputRecord) -> Iterator[pl.DataFrame]:
        """Records for `pairing`. It keeps the account."""
        for pending in _in_bulk(each for message in messages for each in self._sets(message, record)):
            slots = self._slots(pending, record)
            options = pl.concat([self._options, options_in(slots.filter("is_options"))])
            self._remember(options, "last")
            flows = interpret(_with_options(slots.remove("is_options"), options))
            record.read += flows.height
            lacks_address = pl.col("src_lo").is_null() | pl.col("dst_lo").is_null()
            yield sensors.without(
                sensors.without(flows, lacks_address, NO_ADDRESSES, record), ~sensors.HAS_TIME, NO_TIME, record
            )

    def _remember(self, options: pl.DataFrame, which: Literal["first", "last"]) -> None:
        kept = options.unique([*_WHOSE, "fact"], keep=which, maintain_order=True).tail(MAX_REMEMBERED)
        self._options = kept.sort("order", maintain_order=True)

    def _sets(self, message: Message, record: InputRecord) -> Iterator[_DataSet]:
        """A message's data sets. Its templates are learned on the way."""
        data, version = message.data, message.data[1]
        if version == 5:
            uptime, seconds, nanoseconds, engine, sampling = struct.unpack_from("!III4xHH", data, 4)
            times = (seconds * SECOND + nanoseconds // 1000, uptime)
            context = (message.row, message.exporter, engine, *times, sampling & _V5_INTERVAL or None)
            yield _DataSet(cast(Template, template_of(_V5)), data[_V5_HEADER:], context)
            _skip(record, MALFORMED, int.from_bytes(data[2:4]) * 48 > len(data) - _V5_HEADER)
            return
        at, is_ipfix = _HEADER_BYTES[version], version == IPFIX
        seconds, domain = struct.unpack_from("!I4xI", data, at - 12)  # both headers end so
        uptime = None if is_ipfix else int.from_bytes(data[4:8])
        context = (message.row, message.exporter, domain, seconds * SECOND, uptime, None)
        # IPFIX's templates belong to a transport session, and version 9's to an address.
        owner = (message.exporter, message.port if is_ipfix else None, domain)
        while at + 4 <= len(data):
            number, length = struct.unpack_from("!HH", data, at)
            if length < 4 or at + length > len(data):
                _skip(record, MALFORMED, any(data[at:]))  # zeros are padding
                return
            body, at = data[at + 4 : at + length], at + length
            if number in _TEMPLATE_SETS[version]:
                self._learn(owner, body, record, is_ipfix=is_ipfix, is_options=number == _TEMPLATE_SETS[version][1])
            elif template := self._templates.get((owner, number)):
                if not template.is_options or template.has("interval", "taken", "booted_ms"):
                    yield _DataSet(template, body, context)
            else:
                _skip(record, NO_TEMPLATE if number >= _FIRST_DATA_SET else MALFORMED)

    def _learn(self, owner: Hashable, body: bytes, record: InputRecord, *, is_ipfix: bool, is_options: bool) -> None:
        try:
            for number, template in templates_in(body, is_ipfix=is_ipfix, is_options=is_options):
                self._templates.pop((owner, number), None)
                if template:
                    self._templates[owner, number] = template
                if len(self._templates) > MAX_REMEMBERED:
                    self._templates.popitem(last=False)  # exporters repeat those that are in use
        except struct.error:
            _skip(record, MALFORMED)

    def _slots(self, sets: list[_DataSet], record: InputRecord) -> pl.DataFrame:
        """A row for each record: its slots, null where its template lacks one, its context, and its set's `order`."""
        values, counts, cut = decode([(each.template, each.body) for each in sets])
        _skip(record, MALFORMED, cut)
        about = pl.DataFrame([each.context for each in sets], schema=_CONTEXT, orient="row").with_columns(
            filled=pl.Series([each.template.slots for each in sets]),
            is_options=pl.Series([each.template.is_options for each in sets]),
            order=pl.int_range(self._sets_seen, self._sets_seen + len(sets)),
        )
        self._sets_seen += len(sets)
        return about[np.repeat(np.arange(len(sets)), counts)].with_columns(
            pl.when(pl.col("filled") & (1 << at) != 0).then(pl.Series(values[at])).alias(slot)
            for at, slot in enumerate(SLOTS)
        )


def _skip(record: InputRecord, reason: str, count: int = 1) -> None:
    if count:
        record.read += count
        record.skipped[reason] += count


def _in_bulk(sets: Iterable[_DataSet]) -> Iterator[list[_DataSet]]:
    pending: list[_DataSet] = []
    size, failure = 0, None
    try:
        for each in sets:
            pending.append(each)
            # A short record costs as much memory as a long one.
            size += (len(each.body) + 1) * (1 + 32 // each.template.least)
            if size >= PENDING_BYTES:
                yield pending
                pending, size = [], 0
    except InputError as error:
        failure = error  # what came before it is still good
    if pending:
        yield pending
    if failure:
        raise failure


def _with_options(slots: pl.DataFrame, options: pl.DataFrame) -> pl.DataFrame:
    """Add `rate` and `booted` from the latest options. Routers send those of one domain for all their domains."""
    asked = slots.select("order", "exporter", "domain", pl.col("sampler").fill_null(0))

    def latest(fact: str, *whose: str) -> pl.Expr:
        known = options.filter(fact=fact).select("order", *whose, "value")
        if known.is_empty():
            return pl.lit(None, pl.Float64)
        return pl.lit(asked.join_asof(known, on="order", by=whose, check_sortedness=False)["value"])

    def exporters(fact: str) -> pl.Expr:
        return pl.coalesce(latest(fact, "exporter", "domain"), latest(fact, "exporter"))

    # Sampler 0 is none: another sampler's rate does not hold for it.
    any_rate = pl.when(pl.col("sampler").ne_missing(0)).then(exporters("rate"))
    return slots.with_columns(
        rate=pl.coalesce("rate", latest("rate", *_WHOSE), latest("rate", "exporter", "sampler"), any_rate),
        booted=exporters("booted").cast(pl.Int64),
    )
