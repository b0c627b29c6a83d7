"""Build the packaged model: `python -m tools.build_model DATA`."""

import argparse
import logging
from pathlib import Path

import numpy as np
import polars as pl

from tools import corpus
from tools.folds import FOLDS, fold_of_network
from wirelex.files import written_whole
from wirelex.language.context import CONTEXT_COLUMNS
from wirelex.language.words import SOURCE_COLUMNS
from wirelex.models import PACKAGED
from wirelex.models.manifest import BENIGN
from wirelex.models.model import Model
from wirelex.schema.kinds import Kind
from wirelex.training.bert import BertMethod
from wirelex.training.method import Part, Task

CLASSES = (BENIGN, *(kind.value for kind in corpus.KINDS))
SETTINGS = {"bins": 32, "steps": 3000, "repetition": 1.0, "hide": 0.05}

_MOST_ROWS = 3000  # of one class in one file
_HELD_OUT = 0.2
_BENIGN_SHARE = 0.6
_SMALL_NETWORK = 300  # rows of a class; a network with fewer counts for less
_WHOLE_FLOWS = ("wirelex", "zeek", "cic-corrected")  # dialects that hold all that the poorer sources give


def build(flows: pl.DataFrame, without_fold: int | None = None) -> Model:
    if without_fold is not None:
        networks = [n for n in flows["network"].unique() if n == corpus.GENERATED or fold_of_network(n) != without_fold]
        flows = flows.filter(pl.col("network").is_in(networks))
    flows = flows.filter(pl.int_range(pl.len()).shuffle(0).over("file", "class") < _MOST_ROWS)
    held_out = flows.select(is_held_out()).to_series()
    training = _in_every_dialect(_with_borrowed_context(_weighted(flows.filter(~held_out))))
    without_context = training.with_columns(pl.lit(None).alias(name) for name in CONTEXT_COLUMNS)
    training = pl.concat([training, without_context.with_columns(pl.col("weight") / 10)], how="vertical_relaxed")
    validation = _in_every_dialect(flows.filter(held_out).with_columns(weight=1.0))
    data = {
        "networks": flows["network"].unique().sort().to_list(),
        "dialects": flows["dialect"].unique().sort().to_list(),
    }
    task = Task(_part(training), _part(validation), corpus.COLUMNS, CLASSES, CLASSES, data=data)
    return BertMethod().fit(task, SETTINGS)


def is_held_out() -> pl.Expr:
    """Real benign rows, to calibrate on: every fifth small file whole, and the end of each large one."""
    place, rows = pl.int_range(pl.len()).over("file", "class"), pl.len().over("file", "class")
    whole_file = pl.col("file").rank("dense").over("network") % round(1 / _HELD_OUT) == 0
    held = pl.when(rows >= 1000).then(place >= rows * (1 - _HELD_OUT)).otherwise(whole_file)
    return held & (pl.col("class") == BENIGN) & (pl.col("network") != corpus.GENERATED)


def _weighted(flows: pl.DataFrame) -> pl.DataFrame:
    """Within a class every network counts alike, and within a network no one service or file drowns the rest."""
    weight, benign = pl.col("weight"), pl.col("class") == BENIGN
    network = ("class", "network")
    size = (pl.len().over(network) / _SMALL_NETWORK).clip(upper_bound=1).sqrt()
    share = pl.when(benign).then(_BENIGN_SHARE).otherwise((1 - _BENIGN_SHARE) / len(corpus.KINDS))
    return (
        flows.with_columns(weight=pl.len().over("class", "file", "protocol", "dst_port", "state") ** -0.5)
        .with_columns(weight / weight.sum().over("class", "file").sqrt())
        .with_columns(weight / weight.sum().over(network) * size)
        .with_columns(weight / weight.sum().over("class") * share)
    )


def _with_borrowed_context(flows: pl.DataFrame) -> pl.DataFrame:
    """The flows, and the corrected sample's again as if captured, with the context of some other flow of its class.

    Without these copies, the model would know the sample's attacks only where context is absent.
    """
    # A web attack or an exploit is no busier than normal traffic.
    like = pl.col("class").replace(dict.fromkeys((Kind.WEB_ATTACK.value, Kind.EXPLOIT.value), BENIGN)).alias("like")
    keys, turn = ("like", "protocol"), pl.int_range(pl.len()).shuffle(0).over("like", "protocol")
    lenders = flows.drop_nulls("src_flows").select(like, "protocol", *CONTEXT_COLUMNS).with_columns(turn=turn)
    copies = (
        flows.filter(dialect="cic-corrected")
        .drop(CONTEXT_COLUMNS)
        .with_columns(like, dialect=pl.lit("wirelex", flows["dialect"].dtype))
        .join(lenders.group_by(keys).len("lenders"), keys, maintain_order="left")
        .with_columns(turn=turn % pl.col("lenders"))
        .join(lenders, (*keys, "turn"), maintain_order="left")
    )
    return pl.concat([flows, copies.select(flows.columns)])


def _in_every_dialect(flows: pl.DataFrame) -> pl.DataFrame:
    """The flows, and each again as every poorer source would give it. The copies together weigh as much as the flow."""
    whole = flows.filter(pl.col("dialect").is_in(_WHOLE_FLOWS))
    copies = [
        whole.filter(pl.col("dialect") != dialect).with_columns(
            *(pl.lit(None).alias(name) for name in corpus.COLUMNS if name not in given),
            dialect=pl.lit(dialect, flows["dialect"].dtype),
            weight=pl.col("weight") / len(SOURCE_COLUMNS),
        )
        for dialect, given in SOURCE_COLUMNS.items()
    ]
    return pl.concat([flows, *copies], how="vertical_relaxed")


def _part(flows: pl.DataFrame) -> Part:
    labels = flows["class"].cast(pl.Enum(CLASSES)).to_physical().to_numpy().astype(np.int64)
    return Part(flows, labels, flows["weight"].to_numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data, with SOURCES.tsv and TRUTH.tsv")
    parser.add_argument("--without-fold", type=int, choices=range(FOLDS), help="leave this fold's networks out")
    parser.add_argument("-o", "--output", type=Path, help="default: the packaged model")
    arguments = parser.parse_args()
    if arguments.without_fold is not None and not arguments.output:
        parser.error("--without-fold needs -o, so that it does not replace the packaged model")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("wirelex").setLevel(logging.INFO)
    with written_whole(arguments.output or PACKAGED) as path:
        flows = corpus.labelled([*corpus.public(arguments.data), *corpus.generated()])
        build(flows, arguments.without_fold).save(path)


if __name__ == "__main__":
    main()
