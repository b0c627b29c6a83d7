"""A site's settings: the optional TOML file, and the options that narrow the traffic."""

import difflib
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from wirelex.errors import UsageError, WirelexError
from wirelex.schema.addresses import Network
from wirelex.schema.kinds import Kind
from wirelex.schema.selection import Selection


@dataclass(frozen=True)
class Allowance:
    """Incidents that the site expects. Each field that is given must match."""

    reason: str
    kinds: frozenset[Kind] = frozenset()
    sources: tuple[Network, ...] = ()
    targets: tuple[Network, ...] = ()
    ports: frozenset[int] = frozenset()
    domains: tuple[str, ...] = ()


@dataclass(frozen=True)
class Site:
    home: tuple[Network, ...] = ()  # empty: the default
    allowances: tuple[Allowance, ...] = ()
    disabled: frozenset[str] = frozenset()


def selection(since: str | datetime | None, until: str | datetime | None, hosts: Iterable[str] | None) -> Selection:
    chosen = Selection(_time(since, "--since"), _time(until, "--until"), _networks(hosts or (), "--host"))
    if chosen.since is not None and chosen.until is not None and chosen.since >= chosen.until:
        raise UsageError(f"--since ({since}) is not before --until ({until}), which selects nothing.")
    return chosen


def site(config: str | Path | None, home: Iterable[str], disable: Iterable[str], switches: Collection[str]) -> Site:
    """The file's settings under the options'. `switches` are the names that can be switched off."""
    table = _read(Path(config)) if config is not None else {}
    _known(table, ("home", "allow", "detectors"), f"{config}: setting")
    detectors = table.get("detectors", {})
    if not isinstance(detectors, dict) or not all(isinstance(switch, bool) for switch in detectors.values()):
        raise UsageError(f"{config}: [detectors] takes lines such as `beacon = false`.")
    _known(detectors, switches, f"{config}: detector")
    disabled = _known([name.strip().lower() for name in _listed(disable)], switches, "--disable: detector")
    return Site(
        home=_networks(home, "--home") or _networks(table.get("home", ()), f"{config}: home"),
        allowances=tuple(
            _allowance(entry, f"{config}: [[allow]] number {number}")
            for number, entry in enumerate(_listed(table.get("allow", ())), 1)
        ),
        disabled=frozenset(disabled) | {name for name, is_on in detectors.items() if not is_on},
    )


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise WirelexError(f"{path}: the config file cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(f"{path}: is not TOML in UTF-8: {error}.") from error


def _allowance(entry: object, where: str) -> Allowance:
    if not isinstance(entry, dict) or not str(entry.get("reason", "")).strip():
        raise UsageError(f'{where} needs a `reason = "..."`, which the summary shows beside what it suppressed.')
    _known(entry, ("reason", "kind", "source", "target", "port", "domain"), f"{where}: field")
    if not any(_listed(value) for name, value in entry.items() if name != "reason"):
        raise UsageError(f"{where} would allow everything. Give a kind, source, target, port or domain.")
    kinds = _known([str(kind).lower() for kind in _listed(entry.get("kind", ()))], list(Kind), f"{where}: kind")
    ports = [str(port) for port in _listed(entry.get("port", ()))]
    if not all(port.isdecimal() and int(port) <= 65535 for port in ports):
        raise UsageError(f"{where}: a port is a number from 0 to 65535.")
    return Allowance(
        reason=str(entry["reason"]),
        kinds=frozenset(map(Kind, kinds)),
        sources=_networks(entry.get("source", ()), f"{where}: source"),
        targets=_networks(entry.get("target", ()), f"{where}: target"),
        ports=frozenset(map(int, ports)),
        domains=tuple(str(name).lower().strip("*. ") for name in _listed(entry.get("domain", ()))),
    )


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def _known(names: Collection[str], known: Collection[str], what: str) -> Collection[str]:
    for name in names:
        if name not in known:
            choices = [str(choice) for choice in known]
            offered = difflib.get_close_matches(name, choices) or choices
            raise UsageError(f"{what} {name!r} is not known. Try: {', '.join(offered)}.")
    return names


def _networks(values: Any, where: str) -> tuple[Network, ...]:
    try:
        return tuple(
            ip_network(part.strip(), strict=False) for value in _listed(values) for part in str(value).split(",")
        )
    except ValueError as error:
        raise UsageError(f"{where}: {error}. Write one as 192.0.2.7 or 192.0.2.0/24.") from error


def _time(value: str | datetime | None, option: str) -> int | None:
    if value is None:
        return None
    try:
        moment = (
            value if isinstance(value, datetime) else datetime.fromisoformat(str(value).removesuffix("UTC").strip())
        )
    except ValueError as error:
        raise UsageError(
            f"{option}: {value!r} is not a time. Write it year first, as 2024-04-19 or '2024-04-19 13:30' (UTC)."
        ) from error
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
