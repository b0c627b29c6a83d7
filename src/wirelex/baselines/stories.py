"""Puts surprising sentences into words: what was seen, beside what the baseline expected."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import polars as pl

from wirelex.baselines.expectations import SITE, SMALL_UPLOAD, WORKSTATION_PEERS, Expectations
from wirelex.baselines.sentences import DYNAMIC_PORTS, HOST, PEER, SERVICE
from wirelex.detection import wording
from wirelex.detection.behaviour import Episode, Row
from wirelex.schema.addresses import address_text
from wirelex.schema.incidents import Observation
from wirelex.text import counted

# What a story is told from, of the columns of a judged sentence.
TOLD = (
    *(*HOST, *SERVICE, *PEER, "hour", "size", "surprise", "topic", "speaker", "kind", "visits", "regular"),
    *("usual_size", "usual_clock", "peer_hours", "strange_service", "strange_peer", "of_hour", "of_upload"),
)
_MOST_SERVICES = 4
_ODD_HOUR = 1.0  # of surprise
_TYPICAL = 0.5  # the share of a kind of machine that has a service


def service_name(row: Row) -> str:
    name = wording.service({"protocol": row["protocol"], "dst_port": row["port"]})
    return f"{name} or above" if row["port"] == DYNAMIC_PORTS else name


def some(names: Sequence[str], count: int) -> str:
    return ", ".join(names) + (f" and {count - len(names):,} more" if count > len(names) else "")


class Narrator:
    def __init__(self, expectations: Expectations) -> None:
        familiar = expectations.services.filter(pl.col("strange") < 0.5).sort("visits", *SERVICE, descending=True)
        usual = familiar.group_by("speaker", "offers").agg(pl.len(), pl.col("protocol", "port").head(_MOST_SERVICES))
        self._services = usual.rows_by_key(["speaker", "offers"], unique=True)
        shares = expectations.shares.sort("share", "kind", descending=True).select(*SERVICE, "kind", "share")
        self._users = shares.rows_by_key(SERVICE)

    def told(self, sentences: Sequence[Row], episode: Episode) -> tuple[str, tuple[Observation, ...]]:
        """The summary and observations of one host's episode, from its most surprising sentence on each topic."""
        lead = sentences[0]
        summary = f"{address_text(lead, 'host')} {'. It also '.join(map(deed, sentences))}."
        observations = {seen.what: seen for row in reversed(sentences) for seen in self._observations(row)}
        if episode.distinct("peers") > 1 or episode.distinct("services") > 1:
            services, peers = (counted(episode.distinct(name), name) for name in ("services", "peers"))
            summary += f" In all, {wording.rate(episode.count, episode, 'flows')} were unusual: {services}, {peers}."
        if other := self._other_kind(sentences, episode):
            summary += f" It talks like {_one(other)}, and was {_one(lead['kind'])}."
            observations["kind of machine"] = Observation("kind of machine", other, lead["kind"])
        if lead["speaker"] == SITE:
            summary += " It has no history of its own yet, so it was judged against the site."
        return summary, tuple(observations.values())

    def _observations(self, row: Row) -> Iterator[Observation]:
        if row["topic"] == "service":
            what = "service offered" if row["offers"] else "service used"
            yield Observation(what, service_name(row), self._usual_services(row))
        elif row["strange_peer"] > 0:
            regular = wording.share(min(row["regular"], row["visits"]), row["visits"])
            expected = f"its regular peers, which have {regular} of its visits on {service_name(row)}"
            yield Observation("peer", address_text(row, "peer") or "", expected)
        if row["of_upload"] > 0:
            yield Observation(
                "sent within an hour", wording.size(row["size"]), f"up to {wording.size(row['usual_size'])}"
            )
        if row["of_hour"] >= _ODD_HOUR:
            yield Observation("hour (UTC)", f"{row['hour']:02}:00", _usual_hours(row))

    def _usual_services(self, row: Row) -> str:
        count, protocols, ports = self._services.get((row["speaker"], row["offers"]), (0, (), ()))
        names = [
            service_name({"protocol": protocol, "port": port}) for protocol, port in zip(protocols, ports, strict=True)
        ]
        return some(names, count) or "none"

    def _other_kind(self, sentences: Sequence[Row], episode: Episode) -> str | None:
        """The kind of machine that typically does what this host has begun to do, if that is not its own."""
        own = sentences[0]["kind"]
        if own == "appliance" and episode.distinct("peers") >= WORKSTATION_PEERS and not sentences[0]["offers"]:
            return "workstation"
        new = next((row for row in sentences if row["topic"] == "service"), None)
        if own is None or new is None:
            return None
        shares = dict(self._users.get(tuple(new[name] for name in SERVICE), ()))
        if own in shares:
            return None
        if typical := next((kind for kind, share in shares.items() if share >= _TYPICAL), None):
            return typical
        return "server" if new["offers"] and own != "server" else None


def deed(row: Row) -> str:
    """What a judged sentence says that its host did."""
    peer, service = address_text(row, "peer"), service_name(row)
    when = f" at {row['hour']:02}:00 UTC, an unusual hour for it" if row["of_hour"] >= _ODD_HOUR else ""
    if row["topic"] == "service":
        verb = f"offered {service} to" if row["offers"] else f"used {service} of"
        sent = f", and sent it {wording.size(row['size'])}" if row["size"] > SMALL_UPLOAD else ""
        return f"{verb} {peer}, a service that is {'new' if row['strange_service'] == 1 else 'rare'} for it{sent}"
    if row["topic"] == "upload":
        usual = wording.size(row["usual_size"])
        return f"sent {wording.size(row['size'])} to {peer} on {service}{when}, where up to {usual} is usual"
    verb = "served" if row["offers"] else "called"
    return f"{verb} {peer}, a {'rare' if row['peer_hours'] else 'new'} peer, on {service}{when}"


def _usual_hours(row: Row) -> str:
    hours = [hour for hour in range(24) if row["usual_clock"] >> hour & 1]
    runs = [[hour for _, hour in run] for _, run in groupby(enumerate(hours), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]:02}:00 to {run[-1] + 1:02}:00" for run in runs)


def _one(kind: str) -> str:
    return f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}"
