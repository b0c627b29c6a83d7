"""Password guessing: many short sessions with a login service, each too small to have got past the login."""

from dataclasses import dataclass, replace

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import SOURCE, TARGET, Behaviour, Episode, Story
from wirelex.detection.traits import CONNECTED, PORT
from wirelex.language.history import Watch
from wirelex.schema.addresses import address_text
from wirelex.schema.flows import DAY, HOUR, MINUTE
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity


@dataclass(frozen=True)
class Login:
    name: str
    ports: tuple[int, ...]
    # The server's payload in a session that tried passwords and failed: more than a greeting, less than a welcome.
    least: int
    most: int
    # Programs log in to it all day long, so only a rapid series means anything.
    is_chatty: bool = False


_LOGINS = (
    Login("SSH", (22, 2222), 600, 4200),
    Login("FTP", (21,), 40, 400),
    Login("Telnet", (23, 2323), 20, 600),
    Login("RDP", (3389,), 500, 4000),
    Login("VNC", (5900, 5901), 30, 150),
    Login("SMB", (139, 445), 60, 1500, is_chatty=True),
    Login("mail", (110, 143, 587), 60, 600, is_chatty=True),
    Login("database", (1433, 3306, 5432), 60, 300, is_chatty=True),
)
_BY_PORT = {port: login for login in _LOGINS for port in login.ports}
LOGIN_PORTS = frozenset(_BY_PORT)
_GUESSES = 7.5
_CHATTY_GUESSES = 25


def _of_port(attribute: str) -> pl.Expr:
    return PORT.replace_strict({port: getattr(login, attribute) for port, login in _BY_PORT.items()}, default=None)


_LOGIN = CONNECTED & PORT.is_in(sorted(LOGIN_PORTS)) & pl.col("opens") & (pl.col("sent") >= 12)
_CHATTY = PORT.is_in([port for port, login in _BY_PORT.items() if login.is_chatty])
_PAST_THE_LOGIN = pl.col("received") > _of_port("most")
_GUESS = pl.col("received").is_between(_of_port("least"), _of_port("most")) & (pl.col("sent") < 10_000)
# An SSH server pauses after a wrong password. A quick small session is more often a script with a key.
_WEIGHT = pl.when(PORT.is_in(_LOGINS[0].ports) & (pl.col("seconds") < 1)).then(0.02).otherwise(1) * _GUESS
_SUMS = {"guesses": _WEIGHT, "tries": _GUESS, "answers": _GUESS * pl.col("received"), "sessions": _PAST_THE_LOGIN}
# A client that often gets in is a user, whatever else it does.
_MOSTLY_FAILS = pl.col("sessions") < pl.col("guesses") / 4
# Where resent segments count again, they alone can double a failed session's size.
_LARGER = pl.col("received") > pl.when("counted_once").then(1.3).otherwise(3) * pl.col("answers") / pl.col("tries")
_GOT_IN = _PAST_THE_LOGIN & _LARGER & (pl.col("guesses") > _GUESSES / 2)


def _service(episode: Episode) -> str:
    login = _BY_PORT.get(episode.samples[0]["dst_port"])
    return f"{login.name} " if login and episode.distinct("ports") == 1 else ""


def _tell_guessing(episode: Episode) -> Story:
    failed = wording.rate(episode.totals["failed"], episode, "failed sessions")
    told = f"{wording.sources(episode)} guessed {_service(episode)}passwords on {wording.targets(episode)}: {failed}."
    observations = (Observation("sessions that ended at the login", f"{episode.totals['failed']:,}", "one or two"),)
    entered = next((row for row in episode.samples if row["notable"]), None)
    if entered is None:
        return Story(f"{told} None seems to have got in.", observations)
    sign = f"{wording.size(entered['received'])} came back" if "received" in entered else "the sensor logged a success"
    return Story(
        f"{told} Then a session got past the login: check the accounts on {address_text(entered, 'dst')}.",
        (*observations, Observation("a later session", sign, "another failure")),
        Severity.HIGH,
    )


def _tell_background(episode: Episode) -> Story:
    return Story(
        f"{wording.sources(episode)} outside guessed {_service(episode)}passwords on {wording.targets(episode)} "
        f"({wording.rate(episode.count, episode, 'failed sessions')}), as happens to any public address.",
        (Observation("outside hosts that guessed", str(episode.varieties["sources"]), "hundreds a day, if public"),),
        Severity.LOW,
    )


PASSWORD_GUESSING = Behaviour(
    name="password-guessing",
    kind=Kind.BRUTE_FORCE,
    technique="T1110.001",
    stream="flows",
    about=SOURCE,
    where=_LOGIN & ~_CHATTY,
    watch=Watch(["src", "dst", "dst_port"], 30 * MINUTE, _SUMS),
    trips=(pl.col("guesses") > _GUESSES) & _MOSTLY_FAILS,
    totals={"failed": _GUESS},
    notable=_GOT_IN,
    tell=_tell_guessing,
)

RAPID_GUESSING = replace(
    PASSWORD_GUESSING,
    where=_LOGIN & _CHATTY,
    watch=Watch(["src", "dst", "dst_port"], MINUTE, _SUMS),
    trips=(pl.col("guesses") > _CHATTY_GUESSES) & _MOSTLY_FAILS,
)

PASSWORD_SPRAYING = replace(
    PASSWORD_GUESSING,
    name="password-spraying",
    technique="T1110.003",
    where=_LOGIN,
    watch=Watch(["src", "dst_port"], 30 * MINUTE, _SUMS, {"hosts": pl.when(_WEIGHT == 1).then("dst")}),
    trips=(pl.col("hosts") > 9) & _MOSTLY_FAILS,
)

_REFUSED, _ACCEPTED = pl.col("result") == 0, pl.col("result") == 1
LOGGED_GUESSING = replace(
    PASSWORD_GUESSING,
    name="ssh-log",
    stream="names",
    where=(pl.col("kind") == "ssh") & (_REFUSED | _ACCEPTED),
    watch=Watch(["src", "dst", "dst_port"], 30 * MINUTE, {"guesses": _REFUSED, "sessions": _ACCEPTED}),
    totals={"failed": _REFUSED},
    notable=_ACCEPTED,
)

BACKGROUND_GUESSING = Behaviour(
    name="background-guessing",
    kind=Kind.BRUTE_FORCE,
    technique="T1110",
    stream="flows",
    about=TARGET,
    where=_LOGIN & _GUESS & ~pl.col("from_home"),
    watch=Watch(["dst"], 6 * HOUR, distinct={"guessers": pl.col("src")}),
    trips=(pl.col("guessers") > 3) & (pl.col("recent") > 10),
    pause=DAY,
    background=True,
    tell=_tell_background,
)

GUESSING = (PASSWORD_GUESSING, RAPID_GUESSING, PASSWORD_SPRAYING, LOGGED_GUESSING, BACKGROUND_GUESSING)
