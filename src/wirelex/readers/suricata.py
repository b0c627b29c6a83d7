"""Suricata's EVE log: flow and netflow events give flows, and dns, http and tls events give names."""

from collections.abc import Iterator

import polars as pl

from wirelex.readers import sensors
from wirelex.readers.format import Format, Part, Request, Unused
from wirelex.readers.json_lines import head_objects, read_json_lines
from wirelex.readers.lines import Fault, note_unreadable
from wirelex.readers.sensors import DNS_PORT, ETHERNET_HEADER, amount
from wirelex.readers.times import Clock
from wirelex.readers.values import LINE
from wirelex.schema.batch import NAME_KIND
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source

_FLOW_EVENTS, _NAME_EVENTS = ["flow", "netflow"], ["dns", "http", "tls"]
_VLAN_TAG = 4
_MOST_REASONS = 60
_DNS_TYPES = {
    **{"A": 1, "NS": 2, "CNAME": 5, "SOA": 6, "NULL": 10, "WKS": 11, "PTR": 12, "HINFO": 13, "MX": 15, "TXT": 16},
    **{"SIG": 24, "KEY": 25, "AAAA": 28, "LOC": 29, "SRV": 33, "NAPTR": 35, "CERT": 37, "DNAME": 39, "OPT": 41},
    **{"DS": 43, "SSHFP": 44, "RRSIG": 46, "NSEC": 47, "DNSKEY": 48, "NSEC3": 50, "TLSA": 52, "SVCB": 64, "HTTPS": 65},
    **{"SPF": 99, "TKEY": 249, "TSIG": 250, "IXFR": 251, "AXFR": 252, "ANY": 255, "URI": 256, "CAA": 257},
}
_DNS_RESULTS = {
    **{"NOERROR": 0, "FORMERR": 1, "SERVFAIL": 2, "NXDOMAIN": 3, "NOTIMP": 4, "REFUSED": 5},
    **{"YXDOMAIN": 6, "YXRRSET": 7, "NXRRSET": 8, "NOTAUTH": 9, "NOTZONE": 10},
}


def _keys(names: str) -> dict[str, pl.DataType]:
    """Numbers too are read as text, since log shippers and pandas respell them."""
    return dict.fromkeys(names.split(), pl.String())


def _whole(text: pl.Expr) -> pl.Expr:
    return amount(text.cast(pl.Float64, strict=False))


_QUESTIONS, _ANSWERS = (pl.List(pl.Struct(_keys(names))) for names in ("rrname rrtype", "rdata"))
_KEYS = {
    **_keys("timestamp event_type src_ip dest_ip proto flow_id src_port dest_port icmp_type icmp_code"),
    "vlan": pl.List(pl.String),
    "flow": pl.Struct(_keys("start end pkts_toserver pkts_toclient bytes_toserver bytes_toclient")),
    "netflow": pl.Struct(_keys("start end pkts bytes")),
    "tcp": pl.Struct(_keys("tcp_flags tcp_flags_ts tcp_flags_tc")),
    "dns": pl.Struct(_keys("type rrname rrtype rcode") | {"queries": _QUESTIONS, "answers": _ANSWERS}),
    "http": pl.Struct(_keys("hostname url http_method status")),
    "tls": pl.Struct(_keys("sni")),
}


def _recognises(source: Source) -> bool:
    return any("event_type" in event and "timestamp" in event for event in head_objects(source.head))


def _read(source: Source, request: Request) -> Iterator[Part]:
    record, clock, header = source.record, Clock(source.record), None
    record.dialect, record.unit = "suricata", "records"
    for events in read_json_lines(source, _KEYS):
        events = _used(events, record).rename({"dest_ip": "dst_ip", "dest_port": "dst_port", "proto": "protocol"})
        events = events.with_columns(
            *(_whole(pl.col(name)) for name in ("src_port", "dst_port", "icmp_type", "icmp_code")),
            uid=pl.col("flow_id").str.strip_suffix(".0"),
        )
        is_flow = events["event_type"].is_in(_FLOW_EVENTS)
        if (records := _records(events.filter(is_flow), clock)).height:
            if header is None:
                header = ETHERNET_HEADER if sensors.least_slack(records) >= ETHERNET_HEADER else 0
            yield Part("records", records.with_columns(sensors.less_per_packet(header)))
        if request.names and not is_flow.all():
            yield Part("names", _names(events.filter(~is_flow), clock))
    if record.read and not record.used:
        raise Unused("is an EVE log without flow, netflow, dns, http or tls events. Turn them on in suricata.yaml.")


def _used(events: pl.DataFrame, record: InputRecord) -> pl.DataFrame:
    kind = pl.col("event_type")
    if (nameless := events.filter(kind.is_null())).height:
        note_unreadable(record, Fault(nameless[0, LINE], nameless.height, "", "it has no event_type"))
    is_used = kind.is_in(_FLOW_EVENTS + _NAME_EVENTS)
    others = events.filter(~is_used).group_by(kind.str.head(30), maintain_order=True).len()
    for name, count in others.head(_MOST_REASONS).rows():
        is_listed = len(record.skipped) < _MOST_REASONS or f"{name} events" in record.skipped
        record.skipped[f"{name if is_listed else 'other'} events"] += count
    if rest := others[_MOST_REASONS:]["len"].sum():
        record.skipped["other events"] += int(rest)
    return events.filter(is_used)


def _records(events: pl.DataFrame, clock: Clock) -> pl.DataFrame:
    """A flow event counts both directions and a netflow event one. Both count each frame's link header."""
    flow, netflow, tcp = (pl.col(name).struct.field for name in ("flow", "netflow", "tcp"))
    two_way, tags = pl.col("event_type") == "flow", pl.col("vlan").list.len().fill_null(0) * _VLAN_TAG
    rows = events.select(
        *(LINE, "uid", "src_ip", "dst_ip", "src_port", "dst_port", "protocol", "icmp_type", "icmp_code"),
        *(pl.coalesce(flow(name), netflow(name)) for name in ("start", "end")),
        duration=pl.lit(None, pl.Float64),
        fwd_packets=_whole(pl.coalesce(flow("pkts_toserver"), netflow("pkts"))),
        bwd_packets=_whole(flow("pkts_toclient")),
        fwd_ip_bytes=_whole(pl.coalesce(flow("bytes_toserver"), netflow("bytes"))),
        bwd_ip_bytes=_whole(flow("bytes_toclient")),
        fwd_flags=pl.when(two_way).then(tcp("tcp_flags_ts")).otherwise(tcp("tcp_flags")),
        bwd_flags=tcp("tcp_flags_tc"),
        two_way=two_way,
        observer=two_way.cast(pl.Int64),  # a log with both kinds of event has each flow twice
        tags=tags,
    )
    rows = sensors.located(sensors.with_times(rows, clock), clock.record)
    flags = pl.col("fwd_flags", "bwd_flags").str.to_integer(base=16, strict=False).cast(pl.UInt8, strict=False)
    return rows.with_columns(flags, *sensors.ports(), *sensors.less_per_packet(pl.col("tags"))).drop("tags")


def _names(events: pl.DataFrame, clock: Clock) -> pl.DataFrame:
    dns, http, kind = pl.col("dns").struct.field, pl.col("http").struct.field, pl.col("event_type")
    # Version 3 of the dns event lists the question, and calls the two types request and response.
    question = dns("queries").list.first().struct.field
    is_dns, is_answer = kind == "dns", dns("type").is_in(["answer", "response"])
    is_turned = is_dns & is_answer & (pl.col("src_port") == DNS_PORT) & (pl.col("dst_port") != DNS_PORT)
    ends = [
        pl.when(is_turned).then(f"{other}_{part}").otherwise(f"{side}_{part}").alias(f"{side}_{part}")
        for side, other in (("src", "dst"), ("dst", "src"))
        for part in ("ip", "port")
    ]
    name = pl.coalesce(question("rrname"), dns("rrname"), pl.col("tls").struct.field("sni"))
    rows = events.select(
        pl.col(LINE, "uid", "protocol"),
        *ends,
        sensors.http_request(http("http_method"), http("url")),
        sensors.answer_size(name, dns("answers").list.eval(pl.element().struct["rdata"].str.len_bytes()).list.sum()),
        name=pl.coalesce(sensors.host_name(name), sensors.http_host(http("hostname"))),
        start=clock.read(events["timestamp"], events[LINE]),
        kind=pl.when(~is_dns).then(kind).when(is_answer).then(pl.lit("dns-answer")).otherwise(pl.lit("dns-question")),
        type=_code(pl.coalesce(question("rrtype"), dns("rrtype")), _DNS_TYPES),
        result=pl.when(is_answer).then(_code(dns("rcode"), _DNS_RESULTS)).otherwise(_whole(http("status"))),
    )
    says_something = pl.col("name").is_not_null() | pl.col("request").is_not_null()
    is_wanted = says_something & (~pl.col("kind").str.starts_with("dns") | (pl.col("dst_port") == DNS_PORT))
    return sensors.located(rows, clock.record).filter(is_wanted).cast({"kind": NAME_KIND})


def _code(text: pl.Expr, codes: dict[str, int]) -> pl.Expr:
    """Suricata writes a number that it has no name for as text."""
    return text.replace_strict(codes, default=text.cast(pl.Int64, strict=False), return_dtype=pl.Int64)


SURICATA = Format("Suricata EVE log", _recognises, _read)
