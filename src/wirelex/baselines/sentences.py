"""Flows as a baseline reads them: one sentence for each home host that speaks in a flow."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from wirelex.detection.streams import described_flows
from wirelex.detection.traits import IS_ICMP, IS_TCP, IS_UDP, icmp_type_in
from wirelex.language.history import History, Watch, fingerprint
from wirelex.schema.addresses import Network, within
from wirelex.schema.flows import HOUR

# What a sentence is made from, of the columns that `described_flows` gives.
SPOKEN = (
    *("start", "src_hi", "src_lo", "dst_hi", "dst_lo", "src_port", "dst_port", "protocol", "icmp_type"),
    *("state", "failed", "fwd_packets", "bwd_packets", "sent", "received"),
)
HOST, PEER = ("host_hi", "host_lo"), ("peer_hi", "peer_lo")
SERVICE = ("offers", "protocol", "port")
DYNAMIC_PORTS = 32768  # from here up a port is a program's passing choice, so all are one word
_SLIGHT = 4000  # bytes: about a handshake, and no part of an upload

# A sensor takes the server for the client if it missed the opening, or the question went to a multicast address.
_FROM_A_SERVICE = (pl.col("src_port") < 1024) & (pl.col("dst_port") >= 1024)
_TO_A_CLIENT = (pl.col("src_port") < DYNAMIC_PORTS) & (pl.col("dst_port") >= DYNAMIC_PORTS)
_SEEN_BACKWARDS = (
    (IS_TCP & (pl.col("state") == "midstream") & (_FROM_A_SERVICE | _TO_A_CLIENT))
    | (IS_UDP & (_FROM_A_SERVICE | (_TO_A_CLIENT & pl.col("failed"))))
).fill_null(False)
_BACKWARDS = pl.col("backwards")
_PORT = pl.when(~(IS_TCP | IS_UDP)).then(0).when(_BACKWARDS).then("src_port").otherwise("dst_port")
_PING = icmp_type_in([8], [128])


def between_hosts(flows: pl.DataFrame) -> pl.DataFrame:
    """The flows that have a time and two hosts, as the engine would give them. `serial` is the row they had."""
    return described_flows(flows, 0, ()).filter("placed")


def _spoken_by(host: str, peer: str, sent: str, packets: str) -> tuple[pl.Expr, dict[str, pl.Expr]]:
    """Whether the host on one side speaks in a flow, and what it says."""
    offers = _BACKWARDS if host == "src" else ~_BACKWARDS
    # A knock that gets no data back is the caller's doing, and other ICMP than a ping is an answer to something.
    answered = ~IS_ICMP & (pl.col(sent) > 0) & (_BACKWARDS | ~pl.col("failed"))
    # A flood's victim answers its forged senders, who reset that. Sequence numbers can make a reset count as a byte.
    is_stray = (pl.col("state") == "midstream") & (pl.col(sent).fill_null(0) <= 1)
    called = (~IS_ICMP | _PING) & pl.col(packets).ne_missing(0) & ~is_stray.fill_null(False)
    speaks = pl.col(f"{host}_is_home") & pl.when(offers).then(answered).otherwise(called)
    words = {
        **{f"host_{half}": pl.col(f"{host}_{half}") for half in ("hi", "lo")},
        **{f"peer_{half}": pl.col(f"{peer}_{half}") for half in ("hi", "lo")},
        "offers": offers,
        "peer_counts": ~(offers & pl.col(f"{peer}_is_home")),  # a client at home answers for its own choice of server
        "protocol": pl.col("protocol").fill_null(0),
        "port": _PORT.fill_null(0).clip(0, DYNAMIC_PORTS).cast(pl.UInt16),
        "size": pl.col(sent).fill_null(0).clip(0).cast(pl.Float64),
    }
    return speaks, words


class Sentences:
    def __init__(self, home: Sequence[Network], evicted: Counter[str]) -> None:
        self._at_home = {f"{side}_is_home": within(side, home) for side in ("src", "dst")}
        self._sides = [
            _spoken_by("src", "dst", "sent", "fwd_packets"),
            _spoken_by("dst", "src", "received", "bwd_packets"),
        ]
        watch = Watch([fingerprint(*HOST, *SERVICE, *PEER)], HOUR, {"uploaded": pl.col("size")})
        self._uploads = History("baseline", watch, evicted)

    def of(self, flows: pl.DataFrame) -> pl.DataFrame:
        """Takes the next flows in order of time. `flow` is a sentence's row among them; they come in no order.

        `size` is what the host has sent this peer in about the last hour, so that an upload in pieces is one upload.
        """
        numbered = flows.select(*SPOKEN, **self._at_home, backwards=_SEEN_BACKWARDS).with_row_index("flow").lazy()
        clients, servers = (numbered.filter(speaks).select("flow", "start", **words) for speaks, words in self._sides)
        sentences = pl.concat([clients, servers]).collect(engine="in-memory")
        uploads = sentences.with_row_index("place").filter(pl.col("size") >= _SLIGHT).sort("flow", "place")
        sizes = sentences["size"].scatter(uploads["place"], self._uploads.add(uploads)["uploaded"].cast(pl.Float64))
        return sentences.with_columns(sizes, hour=(pl.col("start") // HOUR % 24).cast(pl.UInt8))
