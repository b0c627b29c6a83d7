"""Three folds of the public data, such that no network is in two of them."""

import csv
import zlib
from functools import cache
from pathlib import Path

FOLDS = 3

# Repositories that hold copies of one network's traffic, by the owner's name.
_SAME_NETWORK = {
    **dict.fromkeys(("stratosphereips", "HamishDS", "alejandro945"), "stratosphere"),
    **dict.fromkeys(("nfstream", "ntop"), "ndpi"),
    **dict.fromkeys(("ScubaInstructor", "r-dube", "Mondirkb"), "cic"),
}
# Files that came from another network than the rest of their repository, or that were derived from others.
_ORIGINS = {
    "captures/signatures/": "cic",
    "flows/cic-": "cic",
    "captures/golden/": "ndpi",
    "captures/formats/derived/": "seladb",
    "logs/nfdump/": "stratosphere",
}
# Dealt so that each fold has benign traffic and several kinds of attack. Any other network goes by its name's hash.
_DEALT = (
    ("stratosphere", "chrissanders", "Kihy", "SecurityNik"),
    ("ndpi", "zeek", "StopDDoS", "yungshenglu", "activecm"),
    ("cic", "andypitcher", "seladb", "ggyggy666", "esnet-security", "doup123"),
)


def fold_of(file: Path) -> int:
    """The fold of a file, or of a folder of logs, under the data folder."""
    return fold_of_network(network_of(file))


def fold_of_network(network: str) -> int:
    return next((fold for fold, dealt in enumerate(_DEALT) if network in dealt), zlib.crc32(network.encode()) % FOLDS)


def network_of(file: Path) -> str:
    data = next(folder for folder in file.resolve().parents if (folder / "SOURCES.tsv").exists())
    name = file.resolve().relative_to(data).as_posix()
    for prefix, network in _ORIGINS.items():
        if name.startswith(prefix):
            return network
    repository = next(source for path, source in _sources(data).items() if f"{path}/".startswith(f"{name}/"))
    owner = repository.split("/")[0]
    return _SAME_NETWORK.get(owner, owner)


@cache
def _sources(data: Path) -> dict[str, str]:
    with (data / "SOURCES.tsv").open() as table:
        return {row["file"]: row["github_repository"] for row in csv.DictReader(table, delimiter="\t")}
