"""What moves from the readers to the detectors: the next rows of four streams, each in order of time."""

from dataclasses import dataclass, field

import polars as pl
from polars._typing import PolarsDataType

from wirelex.schema.flows import COLUMNS, SECOND

# The meter reports a flow when it is this old, by when an answer has usually come, and again when it is cut.
OPENING_AGE = 2 * SECOND
FLOW_LIFETIME = 120 * SECOND

_ENDPOINTS: dict[str, PolarsDataType] = dict.fromkeys(("src_hi", "src_lo", "dst_hi", "dst_lo"), pl.UInt64)


def _declared(*names: str) -> dict[str, PolarsDataType]:
    return {name: COLUMNS[name].dtype for name in names}


_WHERE = {**_ENDPOINTS, **_declared("src_port", "dst_port", "protocol", "file", "row", "uid")}

# The columns that the behaviours read. Null where a source does not give one.
CORE = pl.Schema(
    {
        "start": pl.Int64,
        "end": pl.Int64,
        **_WHERE,
        **_declared("fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes", "fwd_ip_bytes", "bwd_ip_bytes"),
        **_declared("icmp_type", "icmp_code", "state", "continued", "dialect"),
    }
)

NAME_KIND = pl.Enum(["dns-question", "dns-answer", "tls", "http", "ssh"])

# src is the client and dst the server, in an answer too.
NAME = pl.Schema(
    {
        "start": pl.Int64,
        **_WHERE,
        "kind": NAME_KIND,
        "name": pl.String,  # lower case, no final dot: the DNS name, TLS server name or HTTP host
        "type": pl.UInt16,  # the DNS question's type
        # The DNS answer's code (3: no such name); from logs also the HTTP status, and for SSH 1: logged in, 0: failed.
        "result": pl.UInt16,
        "request": pl.String,  # HTTP method, a space, and the target as it was sent
        "size": pl.UInt32,  # bytes of the message
    }
)

# One ARP packet: the hardware address `mac` says that it holds src, to dst or to everyone.
CLAIM = pl.Schema({"start": pl.Int64, **_ENDPOINTS, "mac": pl.UInt64, "reply": pl.Boolean, **_declared("file", "row")})


@dataclass(frozen=True)
class Batch:
    """Each flow comes twice, in the same order both times: in `openings`, then in `flows` of this or a later batch.

    `openings` has the CORE columns: a capture's flow as it stood at OPENING_AGE, or a log's whole row. `flows` has
    those and whichever other columns the source gives. Rows of a table that lacks times or addresses have nulls there.
    """

    openings: pl.DataFrame = field(default_factory=CORE.to_frame)
    flows: pl.DataFrame = field(default_factory=CORE.to_frame)
    names: pl.DataFrame = field(default_factory=NAME.to_frame)
    claims: pl.DataFrame = field(default_factory=CLAIM.to_frame)
