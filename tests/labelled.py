"""Made-up labelled tables."""

import numpy as np
import polars as pl

from wirelex.schema.ledger import Ledger
from wirelex.training.examples import DataOptions, load_examples

SIZES = {"benign": 150, "portscan": 60, "ssh-patator": 40}


def table(sizes=SIZES, seed=0):
    """A table of columns that no reader knows. Each class has its own typical `size`; `noise` says nothing."""
    random = np.random.default_rng(seed)
    parts = [
        pl.DataFrame(
            {
                "size": random.lognormal(2 + 2.5 * at, 0.3, rows).round(3),
                "noise": random.random(rows).round(6),
                "service": random.choice(["http", "dns", "ssh"], rows),
                "label": label,
            }
        )
        for at, (label, rows) in enumerate(sizes.items())
    ]
    return pl.concat(parts).sample(fraction=1, shuffle=True, seed=seed)


def flows(sizes=SIZES, seed=0):
    """The same as a CICFlowMeter table, spread over five days from Monday, 3 July 2017."""
    rows = table(sizes, seed).with_row_index()
    seconds = 1_499_040_000 + pl.col("index").cast(pl.Int64) * (5 * 86_400 // len(rows))
    return rows.select(
        pl.lit("10.0.0.1").alias("Src IP"),
        (40_000 + pl.col("index")).alias("Src Port"),
        pl.lit("10.0.0.2").alias("Dst IP"),
        pl.col("service").replace_strict({"http": 80, "dns": 53, "ssh": 22}).alias("Dst Port"),
        pl.lit(6).alias("Protocol"),
        pl.from_epoch(seconds).dt.to_string("%F %T%.6f").alias("Timestamp"),
        (pl.col("noise") * 1e6).cast(pl.Int64).alias("Flow Duration"),
        pl.lit(3).alias("Total Fwd Packet"),
        pl.lit(2).alias("Total Bwd packets"),
        (pl.col("size") * 10).cast(pl.Int64).alias("Total Length of Fwd Packet"),
        pl.lit(100).alias("Total Length of Bwd Packet"),
        pl.col("size").alias("Fwd Packet Length Mean"),
        pl.col("label").alias("Label"),
    )


def examples(inputs, test=None, **options):
    return load_examples(inputs, DataOptions(**options), Ledger(), test)
