"""DNS tunnels: a client asks for ever new names under one domain, and the names or their answers carry data."""

import re

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import SOURCE, Behaviour, Episode, Story
from wirelex.detection.behaviours.excerpts import quoted_domain
from wirelex.language.history import Watch
from wirelex.models.domains import read_names
from wirelex.schema.flows import HOUR
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity
from wirelex.text import counted

_NAME, _DENSE = pl.col("name"), pl.col("dense")
_IS_QUESTION, _IS_ANSWER = pl.col("kind") == "dns-question", pl.col("kind") == "dns-answer"
_IS_VISIT = (pl.col("kind") == "tls") | (pl.col("kind") == "http")
# Any type but A, NS, SOA, PTR, AAAA, DS, DNSKEY, SVCB and HTTPS, which browsing and resolving ask for all day.
_FOR_DATA = ~pl.col("type").is_in([0, 1, 2, 6, 12, 28, 43, 48, 64, 65]).fill_null(True)
_FULL_ANSWER = (_IS_ANSWER & _FOR_DATA & (pl.col("size") > _NAME.str.len_bytes() + 200)).fill_null(False)
_SHORTEST_TOKEN = 16
_LONG = pl.col("domain_at") > 100  # whatever its labels read like

# Security products that send their queries through DNS by design, in encodings that look like a tunnel's.
_REPUTATION_SERVICES = (
    *("barracudabrts.com", "cymru.com", "e5.sk", "mcafee.com", "senderbase.org", "sophosxl.com", "sophosxl.net"),
    *("spamhaus.net", "spamhaus.org", "spameatingmonkey.net", "surbl.org", "trendmicro.com", "uribl.com"),
)
_EXEMPT = _NAME.str.contains(rf"\.(?:arpa|{'|'.join(map(re.escape, _REPUTATION_SERVICES))})$")
# Mail's keys and policies, and a whole name with a search suffix or a block list's zone after it.
_BUILT_FROM_NAMES = _NAME.str.contains(
    r"(?:^|\.)(?:_[a-z0-9-]+|dkim)\.|\.(?:com|net|org|info|biz|xyz|top|ru)\.[^.]+\.[^.]{3}"
)
# MD5, SHA-1 or SHA-256 in hexadecimal, as a file's reputation is asked for.
_ONE_DIGEST = (_DENSE <= 72) & _NAME.str.contains(r"^(?:[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{32}\.[0-9a-f]{32})\.")
_HAS_AN_EXCUSE = _BUILT_FROM_NAMES | _ONE_DIGEST

# Three grades of evidence, and the distinct names that each takes.
_CRAMMED, _CARRYING, _TOKENS = "crammed", "carrying", "tokens"
_NEEDED = {_CRAMMED: 10, _CARRYING: 30, _TOKENS: 200}
_GRADE = (
    pl.when(_EXEMPT)
    .then(None)
    .when(_DENSE > 72)
    .then(pl.lit(_CRAMMED))
    .when("excused")
    .then(pl.lit(_TOKENS))
    .when(_FULL_ANSWER | (_FOR_DATA & (_DENSE > 0)) | (_DENSE > 44) | _LONG)
    .then(pl.lit(_CARRYING))
    .otherwise(pl.lit(_TOKENS))
)


def _graded(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.hstack(read_names(rows["name"]))
    in_the_name = (_DENSE >= _SHORTEST_TOKEN) | (_FOR_DATA & (_DENSE > 0)) | _LONG
    # An answer counts only where its question did not, so a log without sizes tells the same as its capture.
    rows = rows.filter(in_the_name != _IS_ANSWER)
    return rows.with_columns(excused=_HAS_AN_EXCUSE).with_columns(grade=_GRADE).filter(pl.col("grade").is_not_null())


# A tracker's or a CDN's name is looked up in order to connect to it.
_UNVISITED = pl.col("visits") < (pl.col(_CARRYING) + pl.col(_TOKENS)) / 5
_SURE = (pl.col(_CRAMMED) > _NEEDED[_CRAMMED]) | (
    (pl.col(_CRAMMED) + pl.col(_CARRYING) > _NEEDED[_CARRYING]) & _UNVISITED
)
_SUSPECT = (pl.col(_TOKENS) > _NEEDED[_TOKENS]) & _UNVISITED
# Browsers ask for several types of each name, and a tunnel for one.
_ASKED_ONCE = pl.col("questions") < 1.3 * pl.col(_TOKENS)
_TOKENS_A_SECOND = 0.5


def _tell(episode: Episode) -> Story:
    sample, totals, names = episode.samples[0], episode.totals, episode.varieties["names"]
    others = episode.distinct("domains") - 1
    under = f"under {quoted_domain(sample)}" if sample["domain"] else "that end in no domain"
    under += f" and {counted(others, 'other domains')}" if others else ""
    is_sure = totals["sure"] or (totals["once"] > names.count / 2 and names.count > _TOKENS_A_SECOND * episode.seconds)
    what = "tunnels data" if is_sure else "may be tunnelling data"
    observations = [
        Observation("distinct names", str(names), "a few, asked again and again"),
        Observation("random characters in a name", f"up to {episode.peaks['dense']}", "none, or one short token"),
        Observation("questions for text or other data", wording.share(totals["for_data"], episode.count), "few"),
    ]
    if totals["answered"]:
        observations.append(Observation("data in large answers", wording.size(totals["answered"]), "none"))
    return Story(
        f"{episode.source} {what} through DNS, asking {wording.targets(episode)} for {names} different names {under} "
        f"in {wording.lasting(episode)}: find the program or, if it is a resolver, the client behind it.",
        tuple(observations),
        Severity.MEDIUM if is_sure else Severity.LOW,
    )


DNS_TUNNEL = Behaviour(
    name="dns-tunnel",
    kind=Kind.TUNNEL,
    technique="T1071.004",
    stream="names",
    about=SOURCE,
    where=(_IS_QUESTION & _FOR_DATA) | _FULL_ANSWER | (~_IS_ANSWER & (_NAME.str.len_bytes() > _SHORTEST_TOKEN + 6)),
    prepare=_graded,
    watch=Watch(
        # A client that talks straight to the attacker's server may end each name in another domain.
        ["src", pl.when(_DENSE <= 100).then("domain")],
        2 * HOUR,
        {"questions": _IS_QUESTION},
        {
            **{grade: pl.when(~_IS_VISIT & (pl.col("grade") == grade)).then(_NAME) for grade in _NEEDED},
            "visits": pl.when(_IS_VISIT).then(_NAME),
        },
    ),
    belongs=~_IS_VISIT,
    trips=_SURE | _SUSPECT,
    totals={
        "sure": _SURE,
        "once": _SUSPECT & _ASKED_ONCE & ~pl.col("excused"),
        "for_data": _FOR_DATA,
        "answered": pl.when(_FULL_ANSWER).then("size").otherwise(0),
    },
    peaks={"dense": _DENSE},
    varieties={"names": _NAME, "domains": pl.col("domain")},
    tell=_tell,
)
