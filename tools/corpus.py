"""The packaged model's labelled flows: from the public data, and generated."""

import csv
import tempfile
from collections.abc import Iterable, Iterator
from ipaddress import ip_network
from pathlib import Path

import polars as pl

import synth
from tools.folds import network_of
from tools.scenes import scenes
from wirelex.language.context import CONTEXT_COLUMNS, add_context
from wirelex.language.words import WORDS
from wirelex.models.manifest import BENIGN
from wirelex.readers.rows import read_rows
from wirelex.schema import labels
from wirelex.schema.addresses import within
from wirelex.schema.kinds import Kind
from wirelex.schema.ledger import Ledger

GENERATED = "generated"
KINDS = (Kind.SCAN, Kind.BRUTE_FORCE, Kind.FLOOD, Kind.SLOW_DOS, Kind.BEACON, Kind.WEB_ATTACK, Kind.EXPLOIT)

# No stack word, which tells a test bed's machines apart, and no column that the tools define differently.
_WORDS = ("service", "sent", "sent sizes", "received", "received sizes")
_DIFFERING = ("data_packets", "bulk_bytes", "psh", "icmp_code")
COLUMNS = (
    *(column for word in _WORDS for column in WORDS[word] if not column.endswith(_DIFFERING)),
    *("duration", "iat_mean", "iat_max", "state", "syn_count", "fin_count", "rst_count"),
    *CONTEXT_COLUMNS,
)

# The data's notes warn that the "Benign" flows to these servers are a bot's.
_NOT_NORMAL = [ip_network("185.244.25.0/24")]
_PADDING = 6  # bytes that the original release counts as payload in an empty segment
_LABEL = pl.col("class")


Recording = tuple[str, str, pl.DataFrame]  # the network, the file, and its flows with their `class`


def labelled(recordings: Iterable[Recording]) -> pl.DataFrame:
    """COLUMNS, `dialect`, `class`, `network` and `file`, each file's rows in order of time."""
    parts = (
        flows.filter(_LABEL.is_in([BENIGN, *KINDS]) & _shows_its_class(flows))
        .select(*(_column(flows, name) for name in COLUMNS), "dialect", "class")
        .with_columns(network=pl.lit(network), file=pl.lit(file))
        for network, file, flows in recordings
    )
    return pl.concat(parts, how="vertical_relaxed")


def public(data: Path) -> Iterator[Recording]:
    def entry(file: Path, flows: pl.DataFrame, label: pl.Expr) -> Recording:
        return network_of(file), file.relative_to(data).as_posix(), flows.with_columns(label.alias("class"))

    # Samples, whose gaps would give the label away: no context.
    for file in sorted(data.glob("flows/cic-ids2017-corrected/*")):
        flows = _read(file).sort("start")
        yield entry(file, flows, _published(flows))
    for file in sorted(data.glob("flows/cic-ids2017-original/*")):
        flows = _read(file)
        # That release also labels as attacks the leftovers of closed connections, and those that carried nothing.
        label = _published(flows)
        carried = (label == Kind.SCAN) | (pl.col("fwd_length_max") > _PADDING)
        yield entry(file, flows, pl.when((label == BENIGN) | carried).then(label))

    for file in sorted(data.glob("flows/zeek-labelled/*")):
        flows = _in_context(file)
        doubtful = within("dst", _NOT_NORMAL) & (_published(flows) == BENIGN)
        yield entry(file, flows, pl.when(~doubtful).then(_published(flows)))

    with (data / "TRUTH.tsv").open() as table:
        truths = [row for row in csv.DictReader(table, delimiter="\t") if not row["file"].startswith("flows/")]
    for truth in truths:
        if truth["kind"] == "none":
            yield entry(data / truth["file"], _in_context(data / truth["file"]), pl.lit(BENIGN))
        elif truth["kind"] in KINDS:
            flows = _in_context(data / truth["file"])
            yield entry(
                data / truth["file"],
                flows,
                pl.when(_attack_of(flows, truth["host"], Kind(truth["kind"]))).then(pl.lit(truth["kind"])),
            )


def generated() -> Iterator[Recording]:
    with tempfile.TemporaryDirectory() as folder:
        for number, (traffic, marked) in enumerate(scenes()):
            flows = _in_context(synth.write_pcap(traffic, Path(folder, "scene.pcap"), snap=96))
            attacks = [
                pl.when(within(side, [ip_network(hosts)])).then(pl.lit(kind.value))
                for (side, hosts), kind in marked.items()
            ]
            yield GENERATED, f"scene {number}", flows.with_columns(pl.coalesce(*attacks, pl.lit(BENIGN)).alias("class"))


def _read(file: Path) -> pl.DataFrame:
    ledger = Ledger()
    frames = list(read_rows([file], ledger))
    if ledger.failed:
        raise SystemExit(f"{file}: {ledger.failed[0].error}")
    return pl.concat(frames, how="diagonal_relaxed")


def _in_context(file: Path) -> pl.DataFrame:
    return add_context(_read(file)).sort("start")


def _published(flows: pl.DataFrame) -> pl.Expr:
    """The class for the publisher's label. One that names no kind, such as any inbound packet, is of no class."""
    names = flows["label"].drop_nulls().unique()
    classes = [BENIGN if labels.is_normal(name) else labels.kind(name).value for name in names]
    return pl.col("label").replace_strict(names, classes, default=None, return_dtype=pl.String)


def _attack_of(flows: pl.DataFrame, host: str, kind: Kind) -> pl.Expr:
    """The host's flows of the commonest protocol, and for an attack on one service, to the commonest one."""
    theirs = within("src", [ip_network(host)]) | within("dst", [ip_network(host)])
    one_service = ("dst_lo", "dst_port") if kind in (Kind.BRUTE_FORCE, Kind.SLOW_DOS, Kind.BEACON) else ()
    key = pl.struct("protocol", *one_service)
    return theirs & (key == key.filter(theirs).mode().sort().first())


def _shows_its_class(flows: pl.DataFrame) -> pl.Expr:
    """An attack's first few flows are like any others. To learn them as attacks would teach false alarms."""
    if "pair_flows" not in flows.columns:
        return pl.lit(True)
    enough = (
        pl.when(_LABEL.is_in([Kind.BRUTE_FORCE, Kind.BEACON])).then(pl.col("pair_flows") >= 6)
        .when(_LABEL == Kind.SCAN).then(pl.max_horizontal("src_hosts", "src_ports") >= 12)
        .when(_LABEL == Kind.SLOW_DOS).then(pl.col("pair_flows") >= 12)
        .when(_LABEL == Kind.FLOOD).then((pl.col("dst_flows") >= 50) | (pl.col("fwd_packets") >= 1000))
    )  # fmt: skip
    return enough.fill_null(True)


def _column(flows: pl.DataFrame, name: str) -> pl.Expr:
    way = name.removesuffix("_ip_bytes")
    if way != name and flows["dialect"][0] == "cic-corrected":
        return (pl.col(f"{way}_bytes") + pl.col(f"{way}_header_bytes") + 20 * pl.col(f"{way}_packets")).alias(name)
    return pl.col(name) if name in flows.columns else pl.lit(None).alias(name)
