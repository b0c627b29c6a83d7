"""The model's verdicts on single flows, gathered into episodes like any behaviour."""

from pathlib import PurePath

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import PAIR, SOURCE, TARGET, Behaviour, Episode, Story
from wirelex.language.history import Watch
from wirelex.schema.flows import HOUR, MINUTE
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity
from wirelex.text import counted

MODEL = "model"

# For each kind: whom it is about, its technique, and the flows that it takes to report it and to believe it.
# A scan or a flood is many flows by nature, so a few verdicts are more likely the model's mistakes.
_KINDS = {
    Kind.SCAN: (SOURCE, "T1046", 20, 100),
    Kind.BRUTE_FORCE: (SOURCE, "T1110", 5, 20),
    Kind.FLOOD: (TARGET, "T1498", 60, 200),
    Kind.SLOW_DOS: (TARGET, "T1499", 10, 50),
    Kind.BEACON: (PAIR, "T1071", 10, 50),
    Kind.WEB_ATTACK: (SOURCE, "T1190", 3, 10),
    Kind.EXPLOIT: (PAIR, "T1190", 1, 3),
}
_OTHER_KIND = (SOURCE, None, 1, 10)
_SURE = 0.9
_SURE_OF_AN_EXPLOIT = 0.99  # one flow is enough to report it, so each must be beyond doubt
_LEAST_SHARE = 0.01  # of a table without addresses, where mistakes on all its hosts add up


def _verdicts(kind: Kind) -> Behaviour:
    about, technique, reported, believed = _KINDS.get(kind, _OTHER_KIND)

    def tell(episode: Episode) -> Story | None:
        if kind is Kind.BEACON and episode.is_inbound:
            return None  # the model cannot see that it is an outsider knocking
        sample, flows = episode.samples[0], counted(episode.count, "flows")
        sureness = episode.totals["thousandths"] / 1000 / episode.count
        is_believed = episode.totals["calibrated"] >= believed and sureness >= _SURE
        if episode.distinct("sources"):
            where = f"from {wording.sources(episode)} to {wording.targets(episode)} on {wording.services(episode)}"
        else:
            where = f"of a table without addresses, such as line {sample['row']:,} of {PurePath(sample['file']).name},"
            is_believed &= episode.count >= _LEAST_SHARE * (episode.peaks["serial"] - sample["serial"])
        return Story(
            f"The model reads {flows} {where} as {sample['predicted']}.",
            (Observation("model's verdict", f"{sample['predicted']}: {flows}, {sureness:.0%} sure", "benign"),),
            Severity.MEDIUM if is_believed else Severity.LOW,
        )

    return Behaviour(
        name=MODEL,
        kind=kind,
        technique=technique,
        stream="verdicts",
        about=about,
        where=(pl.col("kind") == str(kind))
        & (pl.col("attack_probability") >= (_SURE_OF_AN_EXPLOIT if kind is Kind.EXPLOIT else 0)),
        watch=Watch(about, MINUTE if kind is Kind.FLOOD else HOUR),
        # A table without addresses cannot say which rows belong together, so each is pointed at.
        trips=(pl.col("recent") > reported - 0.5) | pl.col("src_lo").is_null(),
        totals={"thousandths": pl.col("attack_probability") * 1000, "calibrated": pl.col("calibrated")},
        peaks={"serial": pl.col("serial")},
        tell=tell,
    )


VERDICTS = tuple(_verdicts(kind) for kind in Kind)
