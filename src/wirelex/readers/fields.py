"""A flow's addresses, protocol and label, from a table's text."""

import polars as pl

from wirelex.readers.lines import warn_of_lost
from wirelex.readers.values import LINE
from wirelex.schema.ledger import InputRecord
from wirelex.schema.public import SIDES, parse_addresses

PROTOCOLS = {
    **{"hopopt": 0, "icmp": 1, "igmp": 2, "tcp": 6, "udp": 17, "ipv6": 41, "rsvp": 46, "gre": 47, "esp": 50, "ah": 51},
    **{"ipv6-icmp": 58, "icmpv6": 58, "icmp6": 58, "eigrp": 88, "ospf": 89, "pim": 103, "vrrp": 112, "sctp": 132},
}


def with_addresses(frame: pl.DataFrame, record: InputRecord) -> pl.DataFrame:
    """Replace `src_ip` and `dst_ip` by their halves. Text that is no address becomes null, with a warning."""
    for side in SIDES:
        if f"{side}_ip" in frame.columns:
            text = frame[f"{side}_ip"]
            high, low = parse_addresses(text, side)
            warn_of_lost(record, "addresses", text, low, frame[LINE], lambda _: "which is not an IP address.")
            frame = frame.drop(text.name).hstack([high, low])
    return frame


def protocol_number(text: pl.Expr) -> pl.Expr:
    """From a number or a name."""
    named = text.str.to_lowercase().replace_strict(PROTOCOLS, default=None, return_dtype=pl.UInt8)
    return (
        text.str.replace(",", ".", literal=True)
        .cast(pl.Float64, strict=False)
        .cast(pl.UInt8, strict=False)
        .fill_null(named)
    )


def label_text(text: pl.Expr) -> pl.Expr:
    """A label without its padding; an empty one is null."""
    return (
        text.cast(pl.String)
        .str.replace_all("\u00a0", " ", literal=True)
        .str.strip_chars()
        .replace("", None)
        .alias("label")
    )
