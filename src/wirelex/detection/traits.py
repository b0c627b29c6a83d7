"""Tests of a flow that several behaviours share."""

import polars as pl

from wirelex.language.context import UNDER_FLOOD
from wirelex.schema.flows import ICMP, ICMPV6, TCP, UDP

PORT = pl.col("dst_port")
IS_TCP, IS_UDP = pl.col("protocol") == TCP, pl.col("protocol") == UDP
IS_ICMP = (pl.col("protocol") == ICMP) | (pl.col("protocol") == ICMPV6)
IS_WEB = PORT.is_in([80, 443, 8000, 8080, 8443])

CONNECTED = IS_TCP & pl.col("state").is_in(["open", "closed", "reset"])
# A stray packet or two, as FIN, ACK, null and Xmas scans and ACK floods send.
NO_HANDSHAKE = (
    (pl.col("state") == "midstream")
    & (pl.col("fwd_packets") <= 2)
    & (pl.col("sent").fill_null(0) + pl.col("received").fill_null(0) == 0)
)
# One of a flood's made-up sources.
DROWNED = (UNDER_FLOOD & (pl.col("src_flows") < 1.5)).fill_null(False)


def icmp_type_in(version_4: list[int], version_6: list[int]) -> pl.Expr:
    """Also true of ICMP whose type the sensor does not give."""
    icmp_type = pl.col("icmp_type")
    known = pl.when(pl.col("protocol") == ICMP).then(icmp_type.is_in(version_4)).otherwise(icmp_type.is_in(version_6))
    return IS_ICMP & known.fill_null(True)
