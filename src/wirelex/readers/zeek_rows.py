"""What the rows of Zeek's conn, dns, http, ssl and ssh logs mean."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

from wirelex.readers import sensors
from wirelex.readers.fields import label_text
from wirelex.readers.format import Request
from wirelex.readers.measures import with_measures
from wirelex.readers.sensors import DNS_PORT, IP_HEADER, IS_ICMP, IS_IPV6, TRANSPORT_HEADER, amount, microseconds
from wirelex.readers.table import Table, key
from wirelex.schema.batch import NAME, NAME_KIND
from wirelex.schema.flows import ICMP, ICMPV6, TCP, connection_state
from wirelex.schema.ledger import InputRecord

_ENDPOINTS = {"id.orig_h": "src_ip", "id.resp_h": "dst_ip", "id.orig_p": "src_port", "id.resp_p": "dst_port"}
_COUNTS = {
    **{"orig_pkts": "fwd_packets", "orig_bytes": "fwd_bytes", "orig_ip_bytes": "fwd_ip_bytes"},
    **{"resp_pkts": "bwd_packets", "resp_bytes": "bwd_bytes", "resp_ip_bytes": "bwd_ip_bytes"},
}
# What a history shows; capitals are the originator's packets.
_EVENTS = {
    # An acknowledged SYN-ACK proves a SYN, even one that the sensor missed.
    **{"opened": "S|h.*[ADF]", "accepted": "h", "completed": "[AD]|h.*F", "finished": "[Ff]", "reset": "[Rr]"},
    **{"fwd_silent": "^[^D]*$", "bwd_silent": "^[^d]*$", "answered": "[a-z]"},
}
# For a log without histories, the shortest one of each state.
_HISTORIES = {
    **{"S0": "S", "REJ": "Sr", "S1": "ShADd", "SF": "ShADdFf", "S2": "ShADdF", "S3": "ShADdf", "RSTO": "ShADdR"},
    **{"RSTR": "ShADdr", "RSTOS0": "SR", "RSTRH": "hr", "SH": "SF", "SHR": "hf", "OTH": "Dd"},
}
# For these types the responder's port is the counterpart's type, and the code is not logged.
_PAIRED_ICMP = (0, 8, 9, 10, 13, 14, 15, 16, 17, 18)
_PAIRED_ICMPV6 = (128, 129, 130, 131, 133, 134, 135, 136, 139, 140, 144, 145)


@dataclass(frozen=True, eq=False)
class Log:
    name: str
    gives: Literal["flows", "names"]
    marks: tuple[str, ...]  # any of these fields shows that a row is of this log
    not_marks: tuple[str, ...]  # unless it has one of these, of a log that looks alike
    fields: Mapping[str, pl.DataType]
    meaning: Callable[[pl.DataFrame, Request], pl.DataFrame]

    def fits(self, keys: set[str]) -> bool:
        """Whether a log with fields of these keys is of this kind."""
        marked, other = (not keys.isdisjoint(map(key, names)) for names in (self.marks, self.not_marks))
        return marked and not other and keys.issuperset(map(key, ("ts", "id.orig_h", "id.resp_h")))

    def interpret(self, rows: pl.DataFrame, record: InputRecord, request: Request) -> pl.DataFrame:
        """From its `fields`, LINE and `start`."""
        rows = rows.drop("ts").rename(_ENDPOINTS)
        if "proto" in self.fields:
            # For protocols other than TCP, UDP and ICMP, only `ip_proto` of recent versions has the number.
            rows = rows.with_columns(protocol=pl.when(pl.col("proto") != "unknown_transport").then("proto")).drop(
                "proto"
            )
        return self.meaning(sensors.located(rows, record), request)


def labelled(table: Table, asked: str | None) -> pl.Expr | None:
    """The label of a labelled conn log: for a malicious row its detailed label, since that names the attack."""
    columns: dict[str, pl.Expr] = {}
    for name in table.columns:
        # IoT-23 joins its labels to the last field with spaces, in the header too.
        words = re.split(r"\s{2,}", name)
        values = pl.col(name).str.replace_all(r"\s{2,}", "\t").str.split("\t")
        columns |= {key(word): values.list.get(at, null_on_oob=True) for at, word in enumerate(words) if words[1:]}
        columns.setdefault(key(name), pl.col(name))
    if asked is not None:
        return label_text(columns[key(asked) if key(asked) in columns else key(table.label_column(asked) or "")])
    if "label" not in columns:
        return None
    label = label_text(columns["label"])
    detail = label_text(columns.get("detailedlabel", pl.lit(None))).replace(["-", "(empty)"], None)
    # Copies of IoT-23 have a part of the detail in the first column.
    detail = pl.concat_str(label.str.extract(r"\s{2,}(.+)"), detail, separator="-", ignore_nulls=True)
    is_detailed = label.str.contains(r"(?i)^malicious(\s|$)") & (detail != "")
    return pl.when(is_detailed).then(detail).otherwise(label.str.replace(r"\s{2,}.*", "")).alias("label")


def _connections(rows: pl.DataFrame, request: Request) -> pl.DataFrame:
    protocol, history = pl.col("protocol"), rows["history"]
    if history.has_nulls():
        history = history.fill_null(sensors.looked_up(rows["conn_state"], _usual_history(pl.first()), pl.String))
    bits = (pl.first().str.contains(pattern).cast(pl.UInt8) * (1 << at) for at, pattern in enumerate(_EVENTS.values()))
    events = sensors.looked_up(history, pl.sum_horizontal(bits, ignore_nulls=False), pl.UInt8)
    seen = {name: (pl.col("events") & (1 << at)) != 0 for at, name in enumerate(_EVENTS)}
    flows = rows.rename(_COUNTS).with_columns(
        *(amount(pl.col(name)) for name in _COUNTS.values()),
        # Zeek leaves a duration of 0 unset.
        sensors.ended(microseconds(pl.col("duration").fill_null(0))),
        events=events,
        protocol=pl.col("ip_proto").cast(pl.UInt8, strict=False).fill_null(protocol),
    )
    flows = flows.with_columns(pl.when((protocol == ICMP) & IS_IPV6).then(ICMPV6).otherwise(protocol).alias("protocol"))
    state = connection_state(**{name: seen[name] for name in ("opened", "accepted", "completed", "finished", "reset")})
    answers = pl.col("bwd_packets").fill_null(seen["answered"] & ~IS_ICMP | (pl.col("bwd_bytes") > 0))
    states = flows.select("protocol", "events", bwd_packets=answers).select(
        pl.when(protocol.is_not_null() & ((protocol != TCP) | pl.col("events").is_not_null())).then(state)
    )
    is_paired = pl.col("src_port").is_in(_PAIRED_ICMP + _PAIRED_ICMPV6)
    flows = flows.with_columns(
        states.to_series(),
        *sensors.ports(),
        *(_payload(way, seen[f"{way}_silent"]) for way in sensors.WAYS),
        icmp_type=pl.when(IS_ICMP).then("src_port"),
        icmp_code=pl.when(IS_ICMP & ~is_paired).then("dst_port"),
        continued=False,
    )
    return with_measures(flows.drop("events", "ip_proto", "history", "conn_state", "duration"), request.columns)


def _usual_history(state: pl.Expr) -> pl.Expr:
    return state.str.to_uppercase().replace_strict(_HISTORIES, default=None, return_dtype=pl.String)


def _payload(way: str, silent: pl.Expr) -> pl.Expr:
    """TCP's payload comes from sequence numbers, which a stray RST makes absurd. A lone packet's is left unset."""
    payload, packets, ip_bytes = (pl.col(f"{way}_{name}") for name in ("bytes", "packets", "ip_bytes"))
    room, is_tcp = ip_bytes - packets * (IP_HEADER + TRANSPORT_HEADER), pl.col("protocol") == TCP
    return (
        pl.when((payload <= ip_bytes) | ip_bytes.is_null()).then(payload)
        .when(~is_tcp).then(amount(room))
        .when(silent | (room == 0)).then(0)
    )  # fmt: skip


def _names(rows: pl.DataFrame, kind: str, *columns: pl.Expr, **named: pl.Expr) -> pl.DataFrame:
    rows = rows.with_columns(*columns, kind=pl.lit(kind, NAME_KIND), **named)
    rows = rows if "protocol" in rows.columns else rows.with_columns(protocol=TCP)
    return rows.select(name for name in NAME if name in rows.columns)


def _lookups(rows: pl.DataFrame, _: Request) -> pl.DataFrame:
    """The log also holds multicast DNS, LLMNR and NetBIOS. A row without a type is an answer to an unseen question."""
    rows = rows.filter(pl.col("dst_port") == DNS_PORT, pl.col("query").is_not_null())
    rows = rows.with_columns(sensors.host_name(pl.col("query")), type="qtype")
    answered = pl.col("rcode").is_not_null()
    asked = pl.col("qtype").is_not_null() | pl.col("rtt").is_not_null() | ~answered
    answered_at = pl.col("start") + microseconds(pl.col("rtt").clip(0, 3600)).fill_null(0)
    size = sensors.answer_size(pl.col("name"), pl.col("answers").str.len_bytes())
    answers = _names(rows.filter(answered), "dns-answer", size, start=answered_at, result=pl.col("rcode"))
    return pl.concat([_names(rows.filter(asked), "dns-question"), answers], how="diagonal")


def _requests(rows: pl.DataFrame, _: Request) -> pl.DataFrame:
    request, host = sensors.http_request(pl.col("method"), pl.col("uri")), sensors.http_host(pl.col("host"))
    return _names(rows.filter(pl.col("uri").is_not_null()), "http", host, request, result=pl.col("status_code"))


def _handshakes(rows: pl.DataFrame, _: Request) -> pl.DataFrame:
    return _names(rows.filter(pl.col("server_name").is_not_null()), "tls", sensors.host_name(pl.col("server_name")))


def _logins(rows: pl.DataFrame, _: Request) -> pl.DataFrame:
    outcome = pl.col("auth_success").str.head(1).str.to_lowercase()
    return _names(rows, "ssh", result=outcome.replace_strict({"t": 1, "f": 0}, default=None, return_dtype=pl.UInt16))


def _fields(text: str, numbers: str = "") -> dict[str, pl.DataType]:
    texts = dict.fromkeys(f"uid id.orig_h id.resp_h {text}".split(), pl.String())
    whole = dict.fromkeys(f"id.orig_p id.resp_p {numbers}".split(), pl.Int64())
    return texts | whole | {name: pl.Float64() for name in ("duration", "rtt") if name in whole}


_CONN = _fields("proto conn_state history", f"duration ip_proto {' '.join(_COUNTS)}")
_HTTP = _fields("method host uri", "status_code")
LOGS = (
    Log("conn", "flows", ("conn_state",), (), _CONN, _connections),
    Log("dns", "names", ("query", "trans_id"), (), _fields("proto query answers", "qtype rcode rtt"), _lookups),
    Log("http", "names", ("uri", "request_body_len"), ("call_id", "request_from"), _HTTP, _requests),  # not SIP
    Log("ssl", "names", ("server_name", "resumed"), ("client_initial_dcid",), _fields("server_name"), _handshakes),
    Log("ssh", "names", ("auth_success", "auth_attempts"), (), _fields("auth_success"), _logins),
)
