"""Generated domains: malware that looks for its server among names that a program drew, most of them unregistered."""

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import SOURCE, Behaviour, Episode, Story
from wirelex.detection.behaviours.excerpts import quoted_domain
from wirelex.language.history import Watch
from wirelex.models.domains import read_names
from wirelex.schema.flows import HOUR
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity

RANDOM_BITS = 6.0  # from here a registered label looks random

_NO_SUCH_NAME = 3
_IS_QUESTION = pl.col("kind") == "dns-question"
_FAILED = (pl.col("kind") == "dns-answer") & (pl.col("result") == _NO_SUCH_NAME)
_RESOLVED = (pl.col("kind") == "dns-answer") & (pl.col("result") == 0)
_RANDOM = pl.col("randomness") > RANDOM_BITS
# Ordinary domains and names that resolve are only there to be counted, so one in so many stands for them.
_THINNING = 8
_IS_COUNTED = _IS_QUESTION & (pl.col("domain") // 2**32 % _THINNING == 0)
_ANSWER_THINNING = 4


def _registered(rows: pl.DataFrame) -> pl.DataFrame:
    """Browsers' probes and search suffixes give no public domain, or always the same one. A CDN's names resolve."""
    read = read_names(rows["name"])
    return rows.hstack(read).filter("public", _FAILED | (~pl.col("hosted") & (_RANDOM | _IS_COUNTED)))


_ORDINARY = _THINNING * pl.col("ordinary")
# Real domains that look random exist, and are a small part of what a client asks for.
_RANDOM_AND_FAILING = (pl.col("random_failed") > 9) & (pl.col("random_failed") > pl.col("random") / 3)
# Where answers were not captured, it takes more of them, and they must be a good part of the whole.
_RESOLVING = _ANSWER_THINNING * pl.col("random_resolved") > pl.col("random") / 6
_MOSTLY_RANDOM = (pl.col("random") > 30) & (pl.col("random") > _ORDINARY / 2) & ~_RESOLVING
# Names made of words pass for real ones, and only their failing gives them away.
_MOSTLY_FAILING = (pl.col("failed") > 60) & (pl.col("failed") > (_ORDINARY + pl.col("random")) / 2)


def _tell(episode: Episode) -> Story:
    is_sure = episode.totals["sure"] > 0
    domains, failed = episode.varieties["domains"], episode.varieties["failed"]
    sample = max(episode.samples, key=lambda row: row["randomness"])
    example = quoted_domain(sample)
    outcome = f"{failed} do not exist" if failed.count else "none was seen to fail"
    return Story(
        f"{episode.source} looked up {domains} {'random-looking ' * is_sure}domains such as {example} in "
        f"{wording.lasting(episode)}, of which {outcome}: look for malware that is searching for its server, "
        "there or, if it is a resolver, on a client.",
        (
            Observation("domains that look random", str(episode.varieties["random"]), "a few in a hundred"),
            Observation("domains that do not exist", str(failed), "a few mistyped ones"),
        ),
        Severity.MEDIUM if is_sure else Severity.LOW,
    )


def _domain_when(condition: pl.Expr) -> pl.Expr:
    return pl.when(condition).then("domain")


GENERATED_DOMAINS = Behaviour(
    name="generated-domains",
    kind=Kind.DGA,
    technique="T1568.002",
    stream="names",
    about=SOURCE,
    where=_IS_QUESTION | _FAILED | (_RESOLVED & (pl.col("name").hash() % _ANSWER_THINNING == 0)),
    prepare=_registered,
    watch=Watch(
        ["src"],
        2 * HOUR,
        distinct={
            "ordinary": _domain_when(~_RANDOM & _IS_COUNTED),
            "random": _domain_when(_RANDOM),
            "failed": _domain_when(_FAILED),
            "random_failed": _domain_when(_RANDOM & _FAILED),
            "random_resolved": _domain_when(_RANDOM & _RESOLVED),
        },
    ),
    # An earlier typing mistake is not where it began.
    belongs=(_RANDOM & ~_RESOLVED) | (_FAILED & (pl.col("failed") > 5)),
    trips=(_RANDOM & (_RANDOM_AND_FAILING | _MOSTLY_RANDOM)) | (_FAILED & _MOSTLY_FAILING),
    totals={"sure": _RANDOM_AND_FAILING | _MOSTLY_RANDOM},
    varieties={"domains": pl.col("domain"), "random": _domain_when(_RANDOM), "failed": _domain_when(_FAILED)},
    pause=6 * HOUR,
    tell=_tell,
)
