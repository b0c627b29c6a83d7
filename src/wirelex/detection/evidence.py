"""Writes a case up as an incident."""

import hashlib
import re
from collections.abc import Mapping
from datetime import datetime

from wirelex.detection.behaviour import Episode, Row
from wirelex.detection.grouping import Case
from wirelex.schema.addresses import address_text
from wirelex.schema.community import community_id
from wirelex.schema.flows import ICMP, ICMPV6, TCP, UDP
from wirelex.schema.incidents import Evidence, Incident, Observation, Sample, Word
from wirelex.text import moment

_MOST_SAMPLES = 5
_MOST_OBSERVATIONS = 8
_MOST_PARTS_TOLD = 3
_TRANSPORTS = {TCP: "tcp", UDP: "udp", ICMP: "icmp", ICMPV6: "icmpv6"}

Reading = tuple[str, tuple[Word, ...]]  # the model's name for a flow, and its words


def sampled_rows(case: Case) -> list[Row]:
    """The lead's notable rows first, then its others, with room kept for one flow that the model flagged."""
    rows = sorted(case.lead.episode.samples, key=lambda row: not row["notable"])
    serials = {row.get("serial") for row in rows}
    flagged = [
        row
        for finding in case.agreeing
        if finding.is_verdict
        for row in finding.episode.samples
        if row["serial"] not in serials
    ][:1]
    return rows[: _MOST_SAMPLES - len(flagged)] + flagged


def incident_of(case: Case, readings: Mapping[int, Reading]) -> Incident:
    lead, episodes = case.lead.episode, [part.episode for part in case.parts]
    first = min((episode.first for episode in episodes if episode.first is not None), default=None)
    last = max((episode.last for episode in episodes if episode.last is not None), default=None)
    source, target = _only({each.source for each in episodes}), _only({each.target for each in episodes})
    subject = [address_text(lead.samples[0], side) for side in lead.behaviour.about]
    observations: dict[str, Observation] = {}
    for finding in (*case.parts, *(other for other in case.agreeing if other.is_verdict)):
        for observation in finding.story.observations:
            observations.setdefault(observation.what, observation)
    return Incident(
        id=hashlib.sha256(repr((str(case.kind), lead.behaviour.about, subject, first)).encode()).hexdigest()[:10],
        kind=case.kind,
        severity=case.severity,
        first_seen=_moment(first),
        last_seen=_moment(last),
        source=source,
        target=target,
        count=sum(episode.count for episode in episodes),
        summary=" ".join(re.sub("^about ", "About ", part.story.summary) for part in case.parts[:_MOST_PARTS_TOLD]),
        evidence=Evidence(
            observations=tuple(observations.values())[:_MOST_OBSERVATIONS],
            samples=tuple(_sample(row, readings) for row in sampled_rows(case)),
            wireshark_filter=_wireshark_filter([host for host in (source, target) if host], episodes),
        ),
        detectors=tuple(dict.fromkeys(finding.episode.behaviour.name for finding in (case.lead, *case.agreeing))),
        technique=lead.behaviour.technique,
    )


def _only(hosts: set[str | None]) -> str | None:
    return hosts.pop() if len(hosts) == 1 else None


def _moment(time: int | None) -> datetime | None:
    return None if time is None else moment(time)


def _sample(row: Row, readings: Mapping[int, Reading]) -> Sample:
    predicted, words = readings.get(row.get("serial", -1), (None, ()))
    return Sample(
        file=row["file"],
        row=row["row"],
        start=_moment(row["start"]),
        src_ip=address_text(row, "src"),
        src_port=row["src_port"],
        dst_ip=address_text(row, "dst"),
        dst_port=row["dst_port"],
        protocol=row["protocol"],
        community_id=community_id(row),
        uid=row["uid"],
        text=row.get("request") or row.get("name"),
        predicted=predicted,
        words=words,
    )


def _wireshark_filter(hosts: list[str], episodes: list[Episode]) -> str | None:
    """Built from addresses and numbers alone: no text from the traffic gets into it."""
    episode = episodes[0]
    if not hosts:
        return None
    if episode.behaviour.stream == "claims":
        return " && ".join(f"arp.src.proto_ipv4 == {host}" for host in hosts)
    tests = [f"{'ipv6' if ':' in host else 'ip'}.addr == {host}" for host in hosts]
    sample = episode.samples[0]
    if len(episodes) == episode.distinct("ports") == 1 and (transport := _TRANSPORTS.get(sample["protocol"])):
        tests.append(f"{transport}.port == {sample['dst_port']}" if sample["protocol"] in (TCP, UDP) else transport)
    return " && ".join(tests)
