"""Attacks on web applications: injections in the request line, and guessing passwords at a login page."""

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import SOURCE, Behaviour, Episode, Story
from wirelex.detection.behaviours.excerpts import quoted
from wirelex.language.history import Watch, fingerprint
from wirelex.models.requests import MAY_INJECT, attack_odds
from wirelex.schema.flows import HOUR, MINUTE
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity
from wirelex.text import counted

SUSPECT_ODDS, SURE_ODDS = 0.0, 5.0  # the model's log odds of an attack

_REQUEST, _STATUS = pl.col("request"), pl.col("result")
_SURE = pl.col("odds") > SURE_ODDS
_PROBE = fingerprint("request", "dst")  # one odd address that is fetched again and again counts once
_SEVERAL = 3
# A browser's odd addresses go outwards, so it takes more of them.
_SEVERAL_OUTWARDS = 10


def _suspect(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(odds=attack_odds(rows["request"])).filter(pl.col("odds") > SUSPECT_ODDS)


def _tell_injection(episode: Episode) -> Story:
    worst = max(episode.samples, key=lambda row: row["odds"])
    is_outward = episode.by_insiders and not episode.totals["to_home"]
    is_sure = episode.distinct("sure") >= (_SEVERAL_OUTWARDS if is_outward else _SEVERAL)
    return Story(
        f"{episode.source} sent {wording.targets(episode)} {counted(episode.count, 'web requests')} with "
        f"{'injected' if is_sure else 'what may be injected'} code or paths, such as "
        f"{quoted(worst['request'])}: check how the server answered.",
        (
            Observation("requests that read as attacks", f"{episode.count:,} in {wording.lasting(episode)}", "none"),
            Observation("log odds of an attack", f"up to {episode.peaks['odds']:.0f}", f"under {SUSPECT_ODDS:.0f}"),
        ),
        Severity.MEDIUM if is_sure else Severity.LOW,
    )


WEB_INJECTION = Behaviour(
    name="web-injection",
    kind=Kind.WEB_ATTACK,
    technique="T1190",
    stream="names",
    about=SOURCE,
    where=_REQUEST.str.contains(MAY_INJECT),
    prepare=_suspect,
    watch=Watch(["src"], HOUR, distinct={"probes": _PROBE}),
    trips=_SURE | (pl.col("probes") > 5),
    varieties={"sure": pl.when(_SURE).then(_PROBE)},
    peaks={"odds": pl.col("odds")},
    pause=6 * HOUR,
    tell=_tell_injection,
)

_LOGIN_PAGE = r"log-?[io]n|sign[-_]?[io]n|authenticate|j_security_check|xmlrpc\.php|auth\.owa"
_POSTS_LOGIN = rf"^POST [^?]*(?i:(?:{_LOGIN_PAGE})(?:[-_]?(?:check|form))?)(?:\.[a-z]+)?/?(?:[?;]|$)"
_PASSWORD = r"(?:[?&_]pass|[Pp]assword|[Pp]asswd|[Pp]wd)=([^&]*)"
_MAY_SUBMIT = _REQUEST.str.contains(f"{_POSTS_LOGIN}|{_PASSWORD}")
_REFUSED = _STATUS.is_in([401, 403]).fill_null(False)
_SUBMITS = pl.col("posts") | pl.col("password").is_not_null()
_IS_TRY = _SUBMITS | _REFUSED
# Other requests are only there to be counted, so one in so many stands for them.
_THINNING = 8
_IS_COUNTED = pl.col("start").hash() % _THINNING == 0
_GUESSES = 30
# A client that polls with an expired key is refused too, so a refusal away from a login page counts for little.
_WEIGHT = pl.when("posts").then(1).when(_REFUSED).then(0.1).otherwise(0)
# A guesser may fetch the form and follow a redirect each time. A script that logs in goes on to do its work.
_DOES_LITTLE_ELSE = _THINNING * pl.col("others") < 3 * pl.col("tries") + 2 * _THINNING
_GOT_IN = (
    _SUBMITS
    & (
        (_STATUS.is_between(200, 399) & (pl.col("refusals") > pl.col("tries") - 1.5))
        | (_STATUS.is_between(300, 399) & (pl.col("redirects") < 1.01))
    )
).fill_null(False)


def _without_passwords(rows: pl.DataFrame) -> pl.DataFrame:
    """Cut off the query, so that no password gets into an incident."""
    return rows.with_columns(
        _REQUEST.str.replace(r"(?s)[?;].*", ""),
        posts=_REQUEST.str.contains(_POSTS_LOGIN),
        password=_REQUEST.str.extract(_PASSWORD),
    )


def _tell_guessing(episode: Episode) -> Story:
    page = quoted(episode.samples[0]["request"])
    told = (
        f"{episode.source} guessed web passwords on {wording.targets(episode)} with {page} "
        f"({wording.rate(episode.count, episode, 'tries')})"
    )
    observations = [Observation("tries at one login page", f"{episode.count:,}", "one or two")]
    if episode.totals["refused"]:
        observations.append(Observation("refused", wording.share(episode.totals["refused"], episode.count), "few"))
    if entered := next((row for row in episode.samples if row["notable"]), None):
        observations.append(Observation("a later try", f"status {entered['result']}", "the same as the others"))
        return Story(
            f"{told}, and then one was answered as a success: check that site's accounts.",
            tuple(observations),
            Severity.HIGH,
        )
    return Story(f"{told}: see in the server's log whether one got in.", tuple(observations))


WEB_GUESSING = Behaviour(
    name="web-guessing",
    kind=Kind.BRUTE_FORCE,
    technique="T1110.001",
    stream="names",
    about=SOURCE,
    where=_MAY_SUBMIT | ((pl.col("kind") == "http") & (_REFUSED | _IS_COUNTED)),
    prepare=_without_passwords,
    watch=Watch(
        ["src", "dst", "dst_port"],
        10 * MINUTE,
        {
            "guesses": _WEIGHT,
            "tries": _IS_TRY,
            "refusals": _REFUSED,
            "redirects": _SUBMITS & _STATUS.is_between(300, 399),
            "others": ~_IS_TRY,
        },
        # A device that is polled with its password in the address always sends the same one.
        {"pages": pl.when(_IS_TRY).then(_REQUEST), "passwords": pl.col("password")},
    ),
    belongs=_IS_TRY,
    # Refusals all over a site are a crawler's, or a search for hidden pages.
    trips=(pl.max_horizontal("guesses", "passwords") > _GUESSES)
    & _DOES_LITTLE_ELSE
    & (pl.col("pages") < pl.col("tries") / 10),
    totals={"refused": _REFUSED},
    notable=_GOT_IN,
    tell=_tell_guessing,
)
