"""The language model: how surprising a sentence is, given the counts.

Surprise is minus the logarithm of how many times a day the host says anything so odd: 0 is daily, and 3 once in twenty
days. It starts from how often the host uses the service, and each word that is unusual adds to it. How often a host
says something *new* is judged from how much of what it has said so far was said only once or twice.
"""

import numpy as np
import polars as pl

from wirelex.baselines.counts import CLOCK_BIT, Counts, added
from wirelex.baselines.lookup import Lookup
from wirelex.baselines.sentences import HOST, PEER, SERVICE
from wirelex.language.history import fingerprint

KINDS = ("appliance", "workstation", "server")
TOPICS = ("service", "peer", "upload")
OWN_HISTORY = 5.5  # hours in which a host must have spoken, before it is judged by its own counts and not the site's
FAMILIAR = 5  # hours in which a word must have been said
SMALL_UPLOAD = 250_000
WORKSTATION_PEERS = 40
EVERYDAY_PORTS = (53, 80, 123, 443)
SITE = 0  # the speaker that stands for all hosts together

_QUIET_TICKS = 8 * 24  # a weekly job stays familiar; what has been silent for twice as long is new again
_ALIEN = 0.02  # the share of a host's new services that no host of its kind has
_EVERYDAY = 0.2  # the same for names, time and the web, which any machine may come to need
_UNSEEN_PEERS = 0.1  # the strangers allowed for on a service that has had none
_QUIET_HOUR = 0.2  # of a service's mean traffic
_TAIL = 1.5  # an upload of twice the size is 2**_TAIL times as rare
_TOP_PEERS = 3  # a service's usual size is that of this many peers, so one or two odd uploads teach nothing
_TOP_SIZE = pl.when(pl.len() >= _TOP_PEERS).then(pl.col("size").top_k(_TOP_PEERS).min())
_ODD_PEER = pl.col("strange_peer") * pl.col("peer_counts")
_IS_LARGE = pl.col("size") > pl.col("usual_size")
_IS_QUIET = (pl.col("quiet_clock") & CLOCK_BIT) != 0
_USUAL = (pl.col("visits") / pl.col("days")).clip(1).log()
_NEW_PEER = ((pl.col("visits") - pl.col("regular")).clip(0) + _UNSEEN_PEERS) / (pl.col("visits") + 1)
_LONELY = pl.col("lonely").fill_null(1)
_ZERO_IF_UNHEARD = ("novelties", "visits", "regular", "quiet", "peer_hours", "share", "site_peer_hours", "neighbours")
_SPOKEN = ("speaker", *SERVICE)
# The /16 of an IPv4 address, or the /32 of an IPv6 one.
_NETWORK = pl.when(pl.col("peer_hi") == 0).then(pl.col("peer_lo") // 2**16).otherwise(pl.col("peer_hi") // 2**32)


def strangeness(now: int) -> pl.Expr:
    """Of a row of counts: from 1 for a word that was never said, to 0 for one said often, or daily at one hour."""
    is_daily = pl.col("hours") > pl.col("clock").bitwise_count_ones() + 0.5
    rare = pl.when(is_daily).then(0).otherwise(1 - pl.col("hours") / FAMILIAR)
    lapsed = (now - pl.col("last")) / _QUIET_TICKS - 1
    return pl.max_horizontal(rare, lapsed).clip(0, 1).alias("strange")


def kinds_of(counts: Counts) -> pl.DataFrame:
    """The hosts that have a history, each with its `kind` of machine."""
    visits = pl.col("visits")
    roles = counts.tables["services"].group_by(HOST).agg(serves=visits.filter("offers").sum() > visits.sum() / 2)
    called = counts.tables["peers"].filter(~pl.col("offers")).group_by(HOST).len("called")
    appliance, workstation, server = map(pl.lit, KINDS)
    kind = pl.when("serves").then(server).when(pl.col("called") >= WORKSTATION_PEERS).then(workstation)
    hosts = counts.tables["hosts"].filter(pl.col("hours") >= OWN_HISTORY)
    hosts = hosts.join(roles, HOST, how="left").join(called, HOST, how="left")
    return hosts.select(*HOST, "hours", kind=kind.otherwise(appliance).cast(pl.Enum(KINDS)))


class Expectations:
    """A *speaker* is a host that has a history, or the site, by which all other hosts are judged."""

    def __init__(self, counts: Counts) -> None:
        strange = strangeness(counts.now)
        hosts = kinds_of(counts).with_columns(speaker=fingerprint(*HOST))
        peers = _with_site(counts, "peers", (*SERVICE, *PEER)).with_columns(strange)
        networks = _networks(peers)
        services = _with_site(counts, "services", SERVICE).with_columns(strange)
        speakers = _speakers(counts, hosts, services, networks)
        self.shares = _shares(hosts, services)
        self.services = (
            services.join(_regulars(peers), _SPOKEN, "left")
            .join(_hours(_with_site(counts, "times", (*SERVICE, "hour")), counts.tables["watch"]), _SPOKEN, "left")
            .join(speakers.select("speaker", "days", "lonely"), "speaker")
            .with_columns(pl.col("regular", "quiet", "quiet_clock").fill_null(0))
            # The most surprise that a peer alone can cause, on a familiar service.
            .with_columns(ceiling=pl.when(pl.col("strange") == 0).then(-(_NEW_PEER * _LONELY).log() - _USUAL))
        )
        self._host = Lookup(hosts, HOST, "speaker", "kind")
        self._screen = Lookup(self.services.join(hosts, "speaker"), (*HOST, *SERVICE), "ceiling", "quiet_clock")
        self._peer = Lookup(peers, (*_SPOKEN, *PEER), peer_hours="hours", peer_size="size", strange_peer="strange")
        own = ("visits", "regular", "quiet", "quiet_clock", "usual_clock", "service_size")
        self._lookups = (
            Lookup(self.services, _SPOKEN, *own, strange_service="strange"),
            Lookup(speakers, ["speaker"], "days", "novelties", "lonely"),
            Lookup(networks, ("speaker", "network"), "neighbours"),
            Lookup(self.shares, ("kind", *SERVICE), "share"),
            Lookup(_common_sizes(counts), SERVICE, "common_size"),
            Lookup(peers.filter(pl.col("speaker") == SITE), (*SERVICE, *PEER), site_peer_hours="hours"),
        )

    def judged(self, sentences: pl.DataFrame, above: float) -> pl.DataFrame:
        """The sentences with an unusual word and a `surprise` above this, with its `topic` and what was expected."""
        # Most sentences are small and on a familiar service, and need few look-ups to prove dull.
        is_plain = pl.col("ceiling").is_not_null() & (pl.col("size") <= SMALL_UPLOAD)
        any_peer_will_do = ~pl.col("peer_counts") | ((pl.col("ceiling") < above) & ~_IS_QUIET)
        rows = self._screen.added_to(sentences).filter(~(is_plain & any_peer_will_do))
        rows = self._host.added_to(rows).with_columns(pl.col("speaker").fill_null(SITE))
        rows = self._peer.added_to(rows).filter(~(is_plain & pl.col("strange_peer").eq_missing(0)))
        rows = rows.with_columns(network=_NETWORK)
        for lookup in self._lookups:
            rows = lookup.added_to(rows)
        # Twice the most that a regular peer ever got is still usual for it.
        own_size = pl.when(pl.col("strange_peer") == 0).then(2 * pl.col("peer_size"))
        known = rows.lazy().with_columns(
            pl.col(_ZERO_IF_UNHEARD).fill_null(0),
            pl.col("strange_service", "strange_peer").fill_null(1),
            usual_size=pl.max_horizontal(pl.coalesce("service_size", "common_size"), own_size, SMALL_UPLOAD),
        )
        unusual = known.filter((pl.col("strange_service") + _ODD_PEER > 0) | _IS_LARGE)
        return _with_surprise(unusual).filter(pl.col("surprise") > above).collect(engine="in-memory")


def _with_surprise(rows: pl.LazyFrame) -> pl.LazyFrame:
    visits, strange_service = pl.col("visits"), pl.col("strange_service")
    least_share = pl.when(pl.col("port").is_in(EVERYDAY_PORTS) & ~pl.col("offers")).then(_EVERYDAY).otherwise(_ALIEN)
    new_service = (pl.col("novelties") + 0.5) / pl.col("days") * pl.max_horizontal("share", least_share)
    is_lonely = pl.col("neighbours") <= (pl.col("peer_hours") > 0).cast(pl.UInt32)
    new_peer = _NEW_PEER * pl.when(is_lonely).then(_LONELY).otherwise(1)
    known_to_others = pl.when(pl.col("site_peer_hours") - pl.col("peer_hours") >= FAMILIAR).then(0.5).otherwise(1)
    # Large uploads often go to new peers, so the two together are less rare than their product.
    overlap = pl.when(_IS_LARGE).then(0.5).otherwise(1)
    this_hour = pl.when(_IS_QUIET).then((pl.col("quiet") + 0.5) / (visits + 1)).otherwise(1)
    this_size = (_TOP_PEERS / visits).clip(0, 1) * (pl.col("usual_size") / pl.col("size")) ** _TAIL
    rows = rows.with_columns(
        of_service=strange_service * (_USUAL - new_service.log()),
        of_peer=-(1 - strange_service) * _ODD_PEER * known_to_others * overlap * new_peer.log(),
        of_hour=-(1 - strange_service) * pl.max_horizontal(_ODD_PEER, _IS_LARGE) * this_hour.log(),
        of_upload=pl.when(_IS_LARGE).then(-this_size.log()).otherwise(0),
    )
    service, upload = pl.col("of_service"), pl.col("of_upload")
    peer = pl.col("of_peer") + pl.col("of_hour") * _ODD_PEER
    topic = (
        pl.when((strange_service > 0) & (service >= pl.max_horizontal(peer, upload)))
        .then(pl.lit("service"))
        .when((upload > 0) & (upload >= peer))
        .then(pl.lit("upload"))
        .otherwise(pl.lit("peer"))
    )
    return rows.with_columns(surprise=pl.sum_horizontal("^of_.*$") - _USUAL, topic=topic.cast(pl.Enum(TOPICS)))


def _with_site(counts: Counts, name: str, key: tuple[str, ...]) -> pl.DataFrame:
    """A table by `speaker`: each host's rows, then the sums of all as the site's."""
    rows = counts.tables[name]
    site = added(rows, key).with_columns(speaker=pl.lit(SITE, pl.UInt64))
    return pl.concat([rows.with_columns(speaker=fingerprint(*HOST)).select(site.columns), site], how="vertical_relaxed")


def _speakers(counts: Counts, hosts: pl.DataFrame, services: pl.DataFrame, networks: pl.DataFrame) -> pl.DataFrame:
    """Each speaker's `days` of history, its strange services, and the share of its peers alone in a network."""
    site = counts.tables["hosts"].select(pl.col("hours").sum().clip(1), speaker=pl.lit(SITE, pl.UInt64))
    novelties = services.group_by("speaker").agg(novelties=pl.sum("strange"))
    lonely = networks.group_by("speaker").agg(
        lonely=((pl.col("neighbours") == 1).sum() + 0.5) / (pl.sum("neighbours") + 1)
    )
    speakers = pl.concat([hosts.select("hours", "speaker"), site]).with_columns(days=pl.col("hours") / 24)
    return speakers.join(novelties, "speaker", "left").join(lonely, "speaker", "left")


def _regulars(peers: pl.DataFrame) -> pl.DataFrame:
    """For each speaker and service, the visits to `regular` peers, and the size that several peers have got."""
    return peers.group_by(_SPOKEN).agg(
        regular=(pl.col("hours") * (1 - pl.col("strange"))).sum(), service_size=_TOP_SIZE
    )


def _common_sizes(counts: Counts) -> pl.DataFrame:
    """What the site's hosts commonly send on a service, for a host that has too few peers there to tell."""
    size = pl.when(pl.len() >= _TOP_PEERS).then(pl.min_horizontal(_TOP_SIZE, pl.col("size").quantile(0.9)))
    return counts.tables["peers"].group_by(SERVICE).agg(common_size=size)


def _networks(peers: pl.DataFrame) -> pl.DataFrame:
    """How many of each speaker's peers are `neighbours` in a network."""
    distinct = peers.filter(fingerprint("speaker", *PEER).is_first_distinct())
    return distinct.group_by("speaker", network=_NETWORK).len("neighbours")


def _hours(times: pl.DataFrame, watch: pl.DataFrame) -> pl.DataFrame:
    """For each speaker and service: its quiet and its usual hours as bits, and the visits that broke a quiet."""
    places = times.select(place=fingerprint(*_SPOKEN).rank("dense") - 1)["place"]
    services = times.select(*_SPOKEN, places).unique("place").sort("place").drop("place")
    visits, watched = np.zeros((len(services), 24), np.float32), np.zeros(24, np.float32)
    visits[places, times["hour"]], watched[watch["hour"]] = times["visits"], watch["hours"]
    # At the edge of what was watched, quiet proves nothing.
    share_watched = _around(watched) / max(watched.sum(), 1) * (_around(np.sign(watched)) == 3)
    total, near = visits.sum(axis=1, keepdims=True), _around(visits)
    few, bits = _QUIET_HOUR * total * share_watched, 1 << np.arange(24, dtype=np.uint32)
    return services.with_columns(
        quiet_clock=(near < few) @ bits,
        usual_clock=(visits * np.count_nonzero(visits, axis=1, keepdims=True) > _QUIET_HOUR * total) @ bits,
        quiet=(visits * (near - 1 < few)).sum(axis=1),  # each as if it had not been learned
    )


def _shares(hosts: pl.DataFrame, services: pl.DataFrame) -> pl.DataFrame:
    """For each kind of machine and service, the `users` and their `share` of that kind."""
    kinds = hosts.select("speaker", "kind", alike=pl.len().over("kind"))
    familiar = services.filter(pl.col("strange") == 0).join(kinds, "speaker")
    return familiar.group_by("kind", *SERVICE).agg(users=pl.len(), share=pl.len() / pl.first("alike"))


def _around(by_hour: np.ndarray) -> np.ndarray:
    """Each hour of the day with its two neighbours."""
    return by_hour + np.roll(by_hour, 1, axis=-1) + np.roll(by_hour, -1, axis=-1)
