"""The words of a flow's sentence: which columns each is made of, and how each column reads (`{}` is its bin)."""

from wirelex.language.context import CONTEXT_COLUMNS


def _one_way(way: str, verb: str) -> dict[str, dict[str, str]]:
    return {
        verb: {
            f"{way}_packets": "{} pkts",
            f"{way}_bytes": "{}",
            f"{way}_ip_bytes": "{} with headers",
            f"{way}_data_packets": "{} with data",
            f"{way}_later_data_packets": "{} later with data",
            f"{way}_psh": "{} pushed",
            f"{way}_bulk_bytes": "bulks of {}",
        },
        f"{verb} sizes": {f"{way}_length_{name}": f"{name} {{}}" for name in ("min", "mean", "max", "std")},
        f"{verb} gaps": {f"{way}_iat_{name}": f"{name} {{}}" for name in ("total", "min", "mean", "max", "std")},
    }


# Columns that follow from these, such as rates and variances, are in no word.
WORDS: dict[str, dict[str, str]] = {
    "service": {"protocol": "{}", "dst_port": "port {}", "icmp_type": "type {}", "icmp_code": "code {}"},
    "timing": {
        "duration": "lasted {}",
        **{f"iat_{name}": f"{name} gap {{}}" for name in ("min", "mean", "max")},
        "active_mean": "active {}",
        "idle_mean": "idle {}",
        "connection_time": "open for {}",
    },
    **_one_way("fwd", "sent"),
    **_one_way("bwd", "received"),
    "handshake": {
        "state": "{}",
        **{f"{flag.lower()}_count": f"{{}} {flag}" for flag in ("SYN", "FIN", "RST", "URG", "ECE")},
        "fwd_rst": "{} RST sent",
        "bwd_rst": "{} RST received",
    },
    "stack": {
        "fwd_init_window": "window {}",
        "bwd_init_window": "peer window {}",
        "bwd_last_window": "last peer window {}",
        "fwd_header_min": "header {}",
        "fwd_header_bytes": "headers {}",
        "bwd_header_bytes": "peer headers {}",
    },
    "sender": {
        "src_flows": "{} flows",
        "src_hosts": "{} hosts",
        "src_ports": "{} ports",
        "src_failed_share": "{} failed",
    },
    "receiver": {"dst_flows": "{} flows", "dst_sources": "{} senders", "dst_failed_share": "{} failed"},
    "rhythm": {"pair_flows": "{} times", "pair_gap": "{} apart", "pair_jitter": "jitter {}"},
}

CATEGORIES = ("protocol", "icmp_type", "icmp_code")
# Beside the payload, the size with headers would only tell which operating system sent the packets.
STAND_INS = {"fwd_ip_bytes": "fwd_bytes", "bwd_ip_bytes": "bwd_bytes"}
CONTEXT_UNITS = {"pair_gap": "s", "pair_jitter": "", "src_failed_share": "share", "dst_failed_share": "share"}
# Context is cut at fixed edges: its counts fade smoothly, and finer bins would only make more distinct sentences.
CONTEXT_EDGES = {
    **dict.fromkeys(CONTEXT_COLUMNS, (1.5, *(3.0 * 2**octave for octave in range(13)))),
    **dict.fromkeys(("src_failed_share", "dst_failed_share"), (0.05, 0.25, 0.5, 0.75, 0.95)),
    "pair_gap": (0.001, 0.01, 0.1, 0.3, *(2.0**octave for octave in range(12))),
    "pair_jitter": (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5),
}
PROTOCOLS = {"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}
# Ports with a bin of their own whatever the training data holds, the commonest services first.
SERVICE_PORTS = (
    *(80, 443, 53, 22, 21, 23, 25, 445, 123, 3389, 137, 138, 139, 135),
    *(67, 161, 389, 88, 1900, 5353, 5355, 8080, 993, 0),
)

_EVERY_LOG = (
    *("protocol", "dst_port", "icmp_type", "icmp_code", "duration", "iat_mean", "state"),
    *("fwd_packets", "bwd_packets", "fwd_ip_bytes", "bwd_ip_bytes", *CONTEXT_COLUMNS),
)
# What the sources that are poorer than a capture give, by dialect.
SOURCE_COLUMNS = {
    "zeek": (*_EVERY_LOG, "fwd_bytes", "bwd_bytes", "fwd_length_mean", "bwd_length_mean"),
    **dict.fromkeys(("suricata", "argus", "netflow"), _EVERY_LOG),
    "nfstream": (*_EVERY_LOG, "iat_max", "syn_count", "fin_count", "rst_count"),
}
