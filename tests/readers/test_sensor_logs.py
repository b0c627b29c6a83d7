"""Suricata, Argus, nfdump and NFStream."""

import pytest

from tests.readers.logs import CLIENT, SERVER, T0, Read, columns, json_text
from tests.readers.tables import csv_text, rows_of, saved

START = T0 * 10**6
TOTALS = ("fwd_packets", "bwd_packets", "fwd_ip_bytes", "bwd_ip_bytes")

TIMES = {"start": "2023-11-15T00:13:20.000000+0200", "end": "2023-11-15T00:13:21.500000+0200"}
EVENT = {"timestamp": TIMES["end"], "flow_id": 2**50 + 1, "src_ip": CLIENT, "src_port": 40000, "dest_ip": SERVER}
EVENT |= {"dest_port": 80, "proto": "TCP"}
REPLY = EVENT | {"src_ip": SERVER, "src_port": 80, "dest_ip": CLIENT, "dest_port": 40000}
COUNTS = {"pkts_toserver": 5, "pkts_toclient": 4, "bytes_toserver": 570, "bytes_toclient": 1056}
FLOW = EVENT | {"event_type": "flow", "flow": TIMES | COUNTS, "tcp": {"tcp_flags_ts": "1b", "tcp_flags_tc": "1b"}}
HALVES = [
    ends | {"event_type": "netflow", "netflow": TIMES | {"pkts": packets, "bytes": size}, "tcp": {"tcp_flags": "1b"}}
    for ends, packets, size in ((EVENT, 5, 570), (REPLY, 4, 1056))
]


@pytest.mark.parametrize("events", [[FLOW], HALVES, HALVES[::-1], [*HALVES, FLOW]])
def test_eve_flows_come_once_and_without_link_headers(tmp_path, events):
    flows = Read.of(tmp_path, json_text(*events)).flows
    assert columns(flows, *TOTALS, "fwd_bytes") == [(5, 4, 500, 1000, None)]
    assert columns(flows, "start", "duration", "src_ip", "state", "uid") == [
        (START, 1_500_000, CLIENT, "closed", str(2**50 + 1))
    ]


def test_eve_link_headers_follow_the_link(tmp_path):
    assert columns(Read.of(tmp_path, json_text(FLOW | {"vlan": [7]})).flows, "fwd_ip_bytes") == [480]
    bare = FLOW | {"src_port": 1, "flow": TIMES | COUNTS | {"bytes_toserver": 5 * 40}}
    assert sorted(columns(Read.of(tmp_path, json_text(FLOW, bare)).flows, "fwd_ip_bytes")) == [200, 570]


def test_eve_numbers_may_be_respelt(tmp_path):
    respelt = FLOW | {"dest_port": "80", "flow": TIMES | {name: float(count) for name, count in COUNTS.items()}}
    assert Read.of(tmp_path, json_text(respelt)).flows == Read.of(tmp_path, json_text(FLOW)).flows


def test_eve_names(tmp_path):
    asking, answering = EVENT | {"dest_port": 53, "event_type": "dns"}, REPLY | {"src_port": 53, "event_type": "dns"}
    question = {"rrname": "A.Example.org", "rrtype": "TXT"}
    events = [
        asking | {"dns": {"type": "query", **question}},
        asking | {"dns": {"version": 2, "type": "answer", "rcode": "NXDOMAIN", **question}},
        asking | {"dns": {"version": 3, "type": "request", "rcode": "NOERROR", "queries": [question]}},
        answering | {"dns": {"version": 3, "type": "response", "rcode": "NXDOMAIN", "queries": [question]}},
        asking | {"dest_port": 5353, "dns": {"type": "query", **question}},
        EVENT
        | {
            "event_type": "http",
            "http": {"hostname": "a.example.org", "url": "/x", "http_method": "PUT", "status": 200},
        },
        EVENT | {"event_type": "tls", "tls": {"sni": "a.example.org"}},
        EVENT | {"event_type": "tls", "tls": {"version": "TLS 1.2"}},
    ]
    events[1]["dns"]["answers"] = [{"rdata": "x" * 100}, {"rdata": "y" * 50}]
    names = Read.of(tmp_path, json_text(*events)).names
    assert columns(names, "size") == [None, 30 + 13 + 150, None, None, None, None]
    assert columns(names, "kind", "type", "result", "request") == [
        *[("dns-question", 16, None, None), ("dns-answer", 16, 3, None)] * 2,
        *[("http", None, 200, "PUT /x"), ("tls", None, None, None)],
    ]
    assert set(columns(names, "name", "src_ip", "src_port")) == {("a.example.org", CLIENT, 40000)}


def test_other_eve_events_are_counted_by_type(tmp_path):
    alert = FLOW | {"event_type": "alert"}
    read = Read.of(tmp_path, json_text(alert, {"timestamp": "x", "event_type": "stats"}, FLOW, alert) + '{"timest')
    assert (len(read.flows), read.record.skipped) == (1, {"alert events": 2, "stats events": 1, "unreadable": 1})
    assert "Turn them on" in Read.of(tmp_path, json_text(alert)).record.error
    many = Read.of(tmp_path, json_text(FLOW, *(FLOW | {"event_type": str(kind)} for kind in range(200)))).record
    assert (len(many.skipped), many.used) == (61, 1)


ARGUS = {"StartTime": "2023/11/14 22:13:20.000000", "Dur": 1.5, "Proto": "tcp", "SrcAddr": CLIENT, "Sport": 40000}
ARGUS |= {"Dir": "   ->", "DstAddr": SERVER, "Dport": 80, "State": "FSPA_FSPA", "TotPkts": 9, "TotBytes": 1626}
ARGUS |= {"SrcBytes": 570, "SrcPkts": 5, "Label": "flow=From-Botnet-V42-TCP-CC"}


def test_argus_flows_keep_their_order_and_labels(tmp_path):
    earlier = {"StartTime": "2023/11/14 22:00:00", "Dport": "0x01bb", "Label": ""}
    rows, ledger = rows_of(saved(tmp_path / "a", csv_text(ARGUS, {}, {"Proto": "arp"}, earlier)))
    assert rows.select("row", "dst_port", "label").rows() == [(2, 80, ARGUS["Label"]), (4, 443, None)]
    assert rows.select("start", "duration", *TOTALS, "state").row(0) == (START, 1_500_000, 5, 4, 500, 1000, "closed")
    assert ledger.inputs[0].skipped == {"not IP": 1}


@pytest.mark.parametrize(
    ("way", "word", "packets", "state", "continued"),
    [
        *[
            ("->", "S_", 5, "unanswered", False),
            ("->", "S_RA", 9, "refused", False),
            ("->", "SR_SA", 9, "half-open", False),
        ],
        *[
            ("<?>", "PA_PA", 9, "midstream", False),
            ("->", "PA_PA", 9, "open", True),
            ("->", "REQ", 5, "unanswered", False),
        ],
        *[("->", "CON", 9, "open", False), ("<?>", "CON", 9, "midstream", False), ("->", "FIN", 9, "closed", False)],
        *[("->", "RST", 9, "reset", False), ("->", "sSEfF", 9, "closed", False), ("->", "sR", 9, "refused", False)],
    ],
)
def test_argus_states(tmp_path, way, word, packets, state, continued):
    text = csv_text(ARGUS | {"Dir": way, "State": word, "TotPkts": packets})
    assert columns(Read.of(tmp_path, text).flows, "state", "continued") == [(state, continued)]


def test_argus_icmp_has_its_type_and_code_in_the_source_port(tmp_path):
    text = csv_text(ARGUS | {"Proto": "icmp", "Sport": "0x0d03", "Dport": "0x97af", "State": "URFIL"})
    assert columns(Read.of(tmp_path, text).flows, "icmp_type", "icmp_code", "src_port", "dst_port") == [(3, 13, 0, 0)]


def test_argus_packets_each_way_are_estimated_only_with_a_warning(tmp_path):
    short = {name: value for name, value in ARGUS.items() if name != "SrcPkts"}
    certain = Read.of(tmp_path, csv_text(short, {"TotPkts": 2}, {"TotBytes": 570, "Sport": 1}))
    assert (sorted(columns(certain.flows, *TOTALS[:2])), certain.record.warnings) == ([(1, 1), (9, 0)], [])
    guessed = Read.of(tmp_path, csv_text(short | {"TotBytes": 570 + 6 * 1514}))
    assert columns(guessed.flows, *TOTALS[:2]) == [(3, 6)]
    assert "estimated" in guessed.record.warnings[0]


NFDUMP = {"ts": "2023-11-14 22:13:20", "te": "2023-11-14 22:13:21", "td": 1.5, "sa": CLIENT, "da": SERVER, "sp": 40000}
NFDUMP |= {"dp": 80, "pr": "TCP", "flg": "...AP.SF", "ipkt": 5, "ibyt": 500, "opkt": 0, "obyt": 0}
NFDUMP_REPLY = {"sa": SERVER, "da": CLIENT, "sp": 80, "dp": 40000, "ipkt": 4, "ibyt": 1000}
FOOTER = "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n2,1500,9,8000,6,166\n"


@pytest.mark.parametrize("rows", [({}, NFDUMP_REPLY), (NFDUMP_REPLY, {}), ({"opkt": 4, "obyt": 1000},)])
def test_nfdump_rows_are_paired_and_its_summary_is_no_row(tmp_path, rows):
    read = Read.of(tmp_path, csv_text(NFDUMP, *rows) + FOOTER)
    assert columns(read.flows, "src_ip", "duration", *TOTALS, "state") == [
        (CLIENT, 1_500_000, 5, 4, 500, 1000, "closed")
    ]
    assert (read.record.read, read.record.warnings) == (len(rows), [])


def test_nfdumps_short_form_has_no_flags_but_shows_failed_attempts(tmp_path):
    header = "firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows\n"
    rows = [
        (6, CLIENT, 40000, SERVER, 1, 1, 60),
        (6, SERVER, 1, CLIENT, 40000, 1, 40),
        (6, CLIENT, 40000, SERVER, 2, 2, 120),
    ]
    rows += [(6, CLIENT, 40000, SERVER, 3, 9, 900), (1, CLIENT, 0, SERVER, 3.10, 1, 56)]
    text = header + "".join(
        f"2023-11-14 22:13:20.00{at},0,{','.join(map(str, row))},1\n" for at, row in enumerate(rows)
    )
    assert columns(Read.of(tmp_path, text).flows, "dst_port", "state", "icmp_type", "icmp_code") == [
        *[(1, "refused", None, None), (2, "unanswered", None, None), (3, None, None, None), (0, "unanswered", 3, 1)]
    ]


def test_nfdumps_own_files_get_the_command_that_converts_them(tmp_path):
    assert "nfdump -r FILE -o csv" in Read.of(tmp_path, b"\x0c\xa5\x02\x00" + bytes(60)).record.error


NFSTREAM = {"expiration_id": 1, "src_ip": CLIENT, "src_port": 40000, "dst_ip": SERVER, "dst_port": 80, "protocol": 6}
NFSTREAM |= {"bidirectional_first_seen_ms": T0 * 1000, "bidirectional_duration_ms": 1500, "src2dst_packets": 5}
NFSTREAM |= {"src2dst_bytes": 570, "dst2src_packets": 1, "dst2src_bytes": 54, "src2dst_max_piat_ms": 700}
NFSTREAM |= {f"{way}_{flag}_packets": 1 for way in ("src2dst", "dst2src", "bidirectional") for flag in ("syn", "ack")}


@pytest.mark.parametrize(
    ("sent", "received", "expected"),
    [(570, 54, (500, 40, None)), (500, 40, (500, 40, None)), (400, 20, (500, 40, None)), (300, 0, (None, None, 300))],
)
def test_nfstreams_accounting_mode_is_told_from_its_sizes(tmp_path, sent, received, expected):
    flows = Read.of(tmp_path, csv_text(NFSTREAM | {"src2dst_bytes": sent, "dst2src_bytes": received})).flows
    assert columns(flows, "fwd_ip_bytes", "bwd_ip_bytes", "fwd_bytes") == [expected]
    assert columns(flows, "start", "fwd_iat_max", "syn_count", "state") == [(START, 700_000, 1, "open")]


def test_an_nfstream_flow_after_an_active_timeout_keeps_its_direction(tmp_path):
    later = {"bidirectional_first_seen_ms": T0 * 1000 + 100_000, "src_ip": SERVER, "src_port": 80, "dst_ip": CLIENT}
    later |= {"dst_port": 40000, "src2dst_syn_packets": 0, "dst2src_syn_packets": 0}
    flows = Read.of(tmp_path, csv_text(NFSTREAM, {}, later)).flows
    assert columns(flows, "src_ip", "continued", "fwd_packets", "bwd_iat_max") == [
        (CLIENT, False, 5, None),
        (CLIENT, True, 1, 700_000),
    ]


@pytest.mark.parametrize(
    ("folder", "flows"), [("argus", 17_029), ("suricata", 3512), ("nfdump", 2398), ("zeek", 114_545)]
)
def test_the_public_logs_have_no_unreadable_line(shared, folder, flows):
    rows, ledger = rows_of(shared / "logs" / folder)
    assert rows.height == flows
    assert not any(record.error or record.skipped["unreadable"] for record in ledger.inputs)
