"""The meter against tshark and against the files of Engelen's fork of CICFlowMeter."""

import math
import shutil
import subprocess
from collections import Counter
from itertools import islice

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import wirelex
from tests.capture.wire import metered, packets_in
from wirelex.schema.flows import TCP, UDP

UNSUPPORTED = {"zeek_nflog-http.pcap", "zeek_radiotap.pcap", "pcpp_microsecs_big_endian.pcap"}
FIELDS = ["frame.protocols", "ip.len", "ipv6.plen", "tcp.len", "udp.length", "ip.flags.mf", "ip.frag_offset"]
# The meter stops at these, so tshark must too.
CLOSED = ["teredo", "gtp", "icmp", "icmpv6", "esp"]


def dissected(paths, merged):
    """One run for all the files, since tshark is slow to start."""
    subprocess.run(["mergecap", "-a", "-w", merged, *paths], check=True)
    command = [
        "tshark",
        "-nr",
        merged,
        "-Tfields",
        "-Eoccurrence=l",
        "-oip.defragment:false",
        "-oipv6.defragment:false",
    ]
    command += [f"-e{field}" for field in (*FIELDS, "ipv6.fraghdr.ident")]
    command += [f"--disable-protocol={protocol}" for protocol in CLOSED]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [line.split("\t") for line in lines]


def counted_by_tshark(frames):
    """Totals over each frame's innermost IP packet."""
    totals = Counter()
    for protocols, ipv4_length, ipv6_length, tcp_length, udp_length, more, offset, fragment in frames:
        layers = protocols.split(":")
        if "arp" in layers or not {"ip", "ipv6"} & set(layers):
            continue
        innermost = max(at for at, layer in enumerate(layers) if layer in ("ip", "ipv6"))
        totals["packets"] += 1
        totals["ip_bytes"] += int(ipv4_length or 0) if layers[innermost] == "ip" else 40 + int(ipv6_length or 0)
        totals["fragments"] += bool(fragment) or more in ("1", "True") or offset not in ("", "0")
        if "tcp" in layers[innermost:]:
            totals["payload"] += int(tcp_length or 0)
        elif "udp" in layers[innermost:]:
            totals["payload"] += int(udp_length) - 8
    return totals


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_counts_agree_with_tshark(shared, tmp_path):
    paths = [
        path for path in sorted((shared / "captures" / "formats").rglob("*.*cap*")) if path.name not in UNSUPPORTED
    ]
    assert len(paths) > 50
    differences, frames = {}, iter(dissected(paths, tmp_path / "all.pcapng"))
    for path in paths:
        result = metered(path.read_bytes(), for_detection=False, columns=())
        theirs = counted_by_tshark(islice(frames, result.record.read))
        flows = result.flows
        ours = {
            "packets": packets_in(flows),
            "ip_bytes": (flows["fwd_ip_bytes"] + flows["bwd_ip_bytes"]).sum(),
        }
        if not theirs["fragments"]:  # tshark gives a fragment no transport length of its own
            transported = flows.filter(pl.col("protocol").is_in([TCP, UDP]))
            ours["payload"] = (transported["fwd_bytes"] + transported["bwd_bytes"]).sum()
        assert result.record.error is None
        assert result.record.used == ours["packets"]
        differences |= {(path.name, name): (ours[name], theirs[name]) for name in ours if ours[name] != theirs[name]}
    assert next(frames, None) is None
    # Its headers are malformed on purpose. We skip the one that overruns its packet, and read no options.
    odd = "zeek_ipv6-mobility-dst-opts.pcap"
    assert differences == {(odd, "packets"): (2, 3), (odd, "ip_bytes"): (152, 228), (odd, "payload"): (8, 4)}


def test_other_link_types_are_named(shared):
    for name in UNSUPPORTED:
        assert "is not supported" in metered((shared / "captures" / "formats" / name).read_bytes()).record.error


def test_a_short_snap_length_changes_no_column(shared):
    whole, cut = (
        metered((shared / "captures" / name).read_bytes()).flows
        for name in ("benign/example2.pcap", "formats/derived/example2_snaplen96.pcap")
    )
    assert_frame_equal(whole, cut)


def differs_on_purpose(column, flow):
    """The differences that docs/flows.md lists."""
    one_way = column.lower().replace("-", " ").split()
    if "Retrans." in column or column == "Bwd Seg Size Min":
        return True
    if flow["Src IP"] == flow["Dst IP"]:
        return "fwd" in one_way or "bwd" in one_way or column == "Down/Up Ratio"
    if flow["Protocol"] not in (TCP, UDP):
        return any(word in column for word in ("Length", "Bytes", "Size", "Data Pkts", "Connection Flow Time"))
    return False


def turned_round(flow):
    def other(column):
        ways = {"Fwd": "Bwd", "Bwd": "Fwd", "Src": "Dst", "Dst": "Src"}
        return IRREGULAR.get(column) or " ".join(ways.get(word, word) for word in column.split())

    turned = {other(column): value for column, value in flow.items()}
    turned["Flow ID"] = "-".join(str(turned[name]) for name in ("Src IP", "Dst IP", "Src Port", "Dst Port", "Protocol"))
    return turned | {"Down/Up Ratio": turned["Total Bwd packets"] / turned["Total Fwd Packet"]}


IRREGULAR = {"Total Fwd Packet": "Total Bwd packets", "FWD Init Win Bytes": "Bwd Init Win Bytes"}
IRREGULAR |= {backward: forward for forward, backward in IRREGULAR.items()}


def test_every_column_agrees_with_the_fork(shared):
    compared = turned = 0
    for path in sorted((shared / "captures" / "golden" / "pcaps").iterdir()):
        ours = wirelex.flows(path, columns="cicflowmeter")
        theirs = pl.read_csv(path.parents[1] / "fixed" / f"{path.name}_Flow.csv", infer_schema_length=None)
        assert (ours.columns, ours.height) == (theirs.columns, theirs.height)
        golden = {(flow["Flow ID"], flow["Timestamp"]): flow for flow in theirs.to_dicts()}
        for flow in ours.to_dicts():
            if (flow["Flow ID"], flow["Timestamp"]) not in golden:
                assert flow["SYN Flag Count"] == 0
                flow, turned = turned_round(flow), turned + 1
            for column, value in golden.pop((flow["Flow ID"], flow["Timestamp"])).items():
                same = flow[column] == value or math.isclose(flow[column], value, rel_tol=1e-9, abs_tol=1e-6)
                assert same or differs_on_purpose(column, flow), (path.name, flow["Flow ID"], column)
            compared += 1
    assert (compared, turned) == (128, 5)
