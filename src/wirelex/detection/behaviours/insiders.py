"""What a taken host does next: it carries data out, and logs in to its neighbours."""

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import PAIR, SOURCE, Behaviour, Episode, Story
from wirelex.detection.traits import CONNECTED, IS_WEB, PORT
from wirelex.language.history import Watch
from wirelex.schema.flows import HOUR, MINUTE
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity

_UPLOAD = 50_000_000
_WEB_UPLOAD = 500_000_000  # people send videos and backups to web services, so less is unconfirmed there
_ADMIN_PORTS = (22, 135, 139, 445, 3389, 5900, 5985, 5986)
_NEIGHBOURS = 7


def _tell_upload(episode: Episode) -> Story | None:
    if episode.against_insiders:
        return None
    sent, received = episode.totals["sent"], episode.totals["received"]
    is_weak = not episode.by_insiders or (episode.totals["web"] == episode.count and sent < _WEB_UPLOAD)
    return Story(
        f"{episode.source} uploaded {wording.size(sent)} to {episode.target} on {wording.services(episode)} "
        f"in {wording.lasting(episode)}, and got {wording.size(received)} back.",
        (Observation("sent out", wording.size(sent), f"under {wording.size(_UPLOAD)}, and less than comes in"),),
        Severity.LOW if is_weak else Severity.MEDIUM,
    )


def _tell_logins(episode: Episode) -> Story:
    return Story(
        f"{episode.source} opened remote-administration sessions to {wording.targets(episode)} inside, on "
        f"{wording.services(episode)}, in {wording.lasting(episode)}. Unless it is a management host, isolate it.",
        (Observation("inside hosts logged in to", str(episode.varieties["targets"]), "a few servers"),),
    )


EXFILTRATION = Behaviour(
    name="large-upload",
    kind=Kind.EXFILTRATION,
    technique="T1048",
    stream="flows",
    about=PAIR,
    where=~pl.col("to_home")
    & ~pl.col("failed")
    & (pl.col("sent") > 20_000)
    & (pl.col("sent") > 10 * pl.col("received")),
    watch=Watch(["src", "dst"], 6 * HOUR, {"uploaded": pl.col("sent")}),
    trips=pl.col("uploaded") > _UPLOAD,
    totals={"sent": pl.col("sent"), "received": pl.col("received"), "web": IS_WEB},
    pause=6 * HOUR,
    tell=_tell_upload,
)

LATERAL_MOVEMENT = Behaviour(
    name="admin-fan-out",
    kind=Kind.LATERAL_MOVEMENT,
    technique="T1021",
    stream="flows",
    about=SOURCE,
    where=CONNECTED
    & pl.col("opens")
    & pl.col("from_home")
    & pl.col("to_home")
    & PORT.is_in(_ADMIN_PORTS)
    & (pl.col("sent") + pl.col("received") > 8000),  # more than any failed login takes
    watch=Watch(["src"], 30 * MINUTE, distinct={"neighbours": pl.col("dst")}),
    trips=pl.col("neighbours") > _NEIGHBOURS,
    tell=_tell_logins,
)
