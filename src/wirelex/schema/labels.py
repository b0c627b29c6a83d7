"""What the labels of public data sets mean: which are normal, and each attack's family and kind.

Labels are compared by their `key`, so letter case, spaces, dashes and the mangled dash of CIC-IDS2017 do not matter.
"""

import re

from wirelex.schema.kinds import Kind

NORMAL_FAMILY = "normal"

_NORMAL = re.compile(r"benign.*|normal|normaltraffic|legitimate|legit|clean|(flow)?fromnormal.*|.*attempted")
_NEITHER = re.compile(r"|(flow)?(to|from)?background.*|(flow)?tonormal.*|unknown|unlabell?ed|nolabel|needmanuallabel")

# Whole keys. KDD'99 and NSL-KDD keep their four customary families, and UNSW-NB15 its categories.
_KDD: dict[str, dict[Kind, str]] = {
    "dos": {
        Kind.FLOOD: "dos neptune smurf udpstorm mailbomb apache2 back",
        Kind.SLOW_DOS: "processtable",
        Kind.EXPLOIT: "land pod teardrop",
    },
    "probe": {Kind.SCAN: "probe ipsweep nmap portsweep satan mscan saint"},
    "r2l": {
        Kind.BRUTE_FORCE: "guesspasswd snmpguess",
        Kind.TUNNEL: "httptunnel",
        Kind.WEB_ATTACK: "phf",
        Kind.EXPLOIT: "r2l ftpwrite imap named sendmail xlock xsnoop",
        Kind.ANOMALY: "multihop spy warezclient warezmaster snmpgetattack worm",
    },
    "u2r": {Kind.EXPLOIT: "u2r bufferoverflow loadmodule perl rootkit ps sqlattack xterm"},
}
_WHOLE: dict[str, tuple[str, Kind]] = {
    **{key: (name, kind) for name, kinds in _KDD.items() for kind, keys in kinds.items() for key in keys.split()},
    **dict.fromkeys(("backdoor", "backdoors"), ("backdoor", Kind.EXPLOIT)),
    **{name: (name, Kind.EXPLOIT) for name in ("exploits", "shellcode", "worms")},
    "reconnaissance": ("scan", Kind.SCAN),
    # CICDDoS2019 names each flood after its protocol.
    **dict.fromkeys(("syn", "tftp", "udp", "udplag", "ldap", "mssql", "netbios", "portmap"), ("flood DoS", Kind.FLOOD)),
}

# Parts of keys; the first that matches wins ("Web Attack - Brute Force" is web, "Infiltration - Portscan" a scan).
_PARTS: tuple[tuple[str, str, Kind], ...] = (
    ("webattack|xss|sqlinjection|bruteforceweb|^web$", "web", Kind.WEB_ATTACK),
    ("scan", "scan", Kind.SCAN),
    ("patator|bruteforce|password", "brute force", Kind.BRUTE_FORCE),
    ("slowloris|slowhttp|slowdos|slowread|slowbody|slowheaders", "slow DoS", Kind.SLOW_DOS),
    ("^d?dos|ddos|^drdos|flood|hulk|goldeneye", "flood DoS", Kind.FLOOD),
    ("heartbleed", "Heartbleed", Kind.EXPLOIT),
    ("infilte?ration", "infiltration", Kind.EXPLOIT),
    ("^bot$|botnet|^(malicious)?cc|commandandcontrol|heartbeat|torii|mirai|okiru", "botnet", Kind.BEACON),
    ("tunnel", "tunnel", Kind.TUNNEL),
    ("exfiltration", "exfiltration", Kind.EXFILTRATION),
)


def key(label: str) -> str:
    """The label in lower case, without what is neither a letter nor a digit. A number keeps its sign and point."""
    text = label.strip().casefold()
    if re.fullmatch(r"-?\d+(\.\d*)?", text):
        return re.sub(r"\.0*$", "", text)
    return re.sub(r"[\W_]", "", text)


def is_normal(label: str) -> bool:
    """The corrected CIC-IDS2017's "Attempted" flows carried no attack, and its authors count them as benign."""
    return bool(_NORMAL.fullmatch(key(label)))


def is_neither(label: str) -> bool:
    """Whether the labellers did not know: such rows are left out of training and tests."""
    return bool(_NEITHER.fullmatch(key(label)))


def family(label: str) -> str:
    """The group of attacks that work alike. A label that we do not know is a family of its own."""
    return NORMAL_FAMILY if is_normal(label) else _meaning(label)[0]


def kind(label: str) -> Kind:
    """The kind of incident for an attack's label or family: `anomaly` where the name does not say."""
    return _meaning(label)[1]


def _meaning(label: str) -> tuple[str, Kind]:
    wanted = key(label)
    if wanted in _WHOLE:
        return _WHOLE[wanted]
    for pattern, name, its_kind in _PARTS:
        if re.search(pattern, wanted):
            return name, its_kind
    return next(((str(named), named) for named in Kind if key(named) == wanted), (label, Kind.ANOMALY))
