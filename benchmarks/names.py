"""The detectors of names: their character models on networks that they never saw, and their cost.

python -m benchmarks.names DATA
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from random import Random
from string import ascii_lowercase

import polars as pl

from tools.build_characters import benign_rows, characters_without
from tools.folds import FOLDS, fold_of
from tools.request_grammar import ATTACKS, Grammar
from wirelex.detection.behaviours import BEHAVIOURS
from wirelex.detection.behaviours.dga import RANDOM_BITS
from wirelex.detection.behaviours.web import SURE_ODDS, SUSPECT_ODDS
from wirelex.detection.streams import described_events
from wirelex.detection.tracker import Tracker
from wirelex.models.domains import read_names
from wirelex.models.requests import MAY_INJECT, attack_odds
from wirelex.readers.traffic import BATCH_SIZE, read_traffic
from wirelex.schema.addresses import IPV4_PREFIX, PRIVATE
from wirelex.schema.flows import HOUR
from wirelex.schema.ledger import Ledger

_DRAWN = 2000
_MIX = {("dns-question", "dns-answer"): 600_000, ("tls",): 250_000, ("http",): 150_000}
_CLIENTS = 500


def random_share(names: pl.Series) -> str:
    read = read_names(names.drop_nulls()).filter("public", ~pl.col("hosted")).unique("domain")
    return f"{(read['randomness'] > RANDOM_BITS).mean():.1%} of {len(read):,} look random"


def flagged(requests: pl.Series) -> str:
    requests = requests.drop_nulls().unique()
    odds = attack_odds(requests.filter(requests.str.contains(MAY_INJECT)))
    return f"{(odds > SUSPECT_ODDS).sum():,} suspect and {(odds > SURE_ODDS).sum():,} sure of {len(requests):,}"


def names_of(*paths: Path) -> pl.DataFrame:
    return pl.concat(batch.names for path in paths for batch in read_traffic([path], Ledger(), columns=()))


def held_out(data: Path, fold: int) -> None:
    benign, random, grammar = benign_rows(data).filter(fold=fold), Random(1), Grammar(seed=1)
    print(f"without fold {fold}")
    print("  its domains:", random_share(benign["name"]))
    for length in (8, 12):
        drawn = pl.Series("".join(random.choices(ascii_lowercase, k=length)) + ".com" for _ in range(_DRAWN))
        print(f"  {length} random letters:", random_share(drawn))
    print("  its requests:", flagged(benign["request"]))
    print("  composed harmless:", flagged(pl.Series(grammar.harmless() for _ in range(_DRAWN))))
    print("  composed attacks:", flagged(pl.Series(map(grammar.attack, ATTACKS * (_DRAWN // len(ATTACKS))))))
    for capture in data.glob("captures/signatures/*"):
        if fold_of(capture) == fold:
            print(f"  {capture.name}:", flagged(names_of(capture)["request"]))


def cost(data: Path) -> None:
    """On an hour of a large site, drawn from real browsing."""
    real = names_of(data / "logs/zeek/rita/proxy_rolling", *sorted(data.glob("captures/benign/[a-mo-z]*.*cap*")))
    parts = (
        real.filter(pl.col("kind").is_in(kinds)).sample(count, with_replacement=True, seed=0)
        for kinds, count in _MIX.items()
    )
    place = pl.int_range(pl.len(), dtype=pl.Int64)
    rows = (
        pl.concat(parts)
        .sample(fraction=1, shuffle=True, seed=0)
        .with_columns(
            start=place * HOUR // pl.len(), src_lo=(place % _CLIENTS + IPV4_PREFIX + (10 << 24)).cast(pl.UInt64)
        )
    )
    rows = described_events(rows.rechunk(), PRIVATE)
    for behaviour in (each for each in BEHAVIOURS if each.stream == "names"):
        warm_up, tracker = (Tracker(behaviour, pl.lit(None, pl.Int32), Counter(), False) for _ in range(2))
        warm_up.add(rows.filter(behaviour.where).head(BATCH_SIZE))
        started = time.process_time()
        for batch in rows.iter_slices(BATCH_SIZE):
            tracker.add(batch.filter(behaviour.where))
        print(f"{behaviour.name}: {time.process_time() - started:.2f} s of CPU for {len(rows):,} names")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    cost(data)
    for fold in range(FOLDS):
        with characters_without(fold, data):
            held_out(data, fold)


if __name__ == "__main__":
    main()
