import gzip

import polars as pl
import pytest

import synth
from tests.readers.logs import CLIENT, CONN, KEY, SERVER, T0, Read, columns, json_text, zeek_text
from tests.readers.tables import rows_of, saved
from wirelex.schema import labels

DNS = KEY | {
    "id.resp_p": 53,
    "proto": "udp",
    "trans_id": 7,
    "rtt": 0.5,
    "query": "WWW.Example.org",
    "qtype": 1,
    "rcode": 3,
}
HTTP = KEY | {"method": "GET", "host": "Example.org:8080", "uri": '"/a?b', "status_code": 404}
START = T0 * 10**6 + 250_000


def conn(tmp_path, **changes):
    (flow,) = Read.of(tmp_path, zeek_text("conn", CONN | changes)).flows
    return flow


def test_a_connection_has_its_totals_and_what_follows_from_them(tmp_path):
    flow = conn(tmp_path)
    expected = {
        **{"start": START, "end": START + 2_000_000, "src_ip": CLIENT, "dst_ip": SERVER, "dst_port": 80, "protocol": 6},
        **{"fwd_packets": 6, "bwd_packets": 4, "fwd_bytes": 100, "bwd_bytes": 900, "bwd_ip_bytes": 1116},
        **{
            "duration": 2_000_000,
            "bytes_per_s": 500,
            "fwd_packets_per_s": 3,
            "bwd_length_mean": 225,
            "icmp_type": None,
        },
        **{"state": "closed", "continued": False, "uid": "C1", "row": 5, "dialect": "zeek"},
    }
    assert {name: flow[name] for name in expected} == expected


@pytest.mark.parametrize(
    "text",
    [
        json_text(CONN),
        json_text(CONN | {"ts": "2023-11-14T22:13:20.250000Z"}),
        json_text(CONN | {"ts": T0 * 1000 + 250}),
        json_text({name.replace(".", "_"): value for name, value in CONN.items()}),
        json_text({name: float(value) if isinstance(value, int) else value for name, value in CONN.items()}),
        json_text({name: str(value) for name, value in CONN.items()}),
        zeek_text("conn", CONN | {"ts": "2023-11-14T23:13:20.25+0100"}),
        zeek_text("conn", {"_node_name": "worker", **dict(reversed(CONN.items()))}),
        zeek_text("conn", CONN | {"ts": f"{T0},25", "duration": "2,0"}),
        zeek_text("conn", {name: f'"{value}"' for name, value in CONN.items()}),
        "\ufeffOur firewall\n\n" + zeek_text("conn", CONN).replace("\n", "\r\n"),
        zeek_text("conn", CONN).replace("\t", ";"),
        "|".join(CONN) + "\n" + "|".join(map(str, CONN.values())),
        gzip.compress(zeek_text("conn", CONN).encode()),
    ],
)
def test_every_form_gives_the_same_flow(tmp_path, text):
    expected, read = conn(tmp_path), Read.of(tmp_path, text)
    assert [flow | {"row": 5} for flow in read.flows] == [expected]
    assert not read.record.warnings


@pytest.mark.parametrize(
    ("history", "conn_state", "answers", "state"),
    [
        *[("S", "S0", 0, "unanswered"), ("Sr", "REJ", 1, "refused"), ("ShR", "RSTO", 1, "half-open")],
        *[("ShADad", "S1", 2, "open"), ("ShADadr", "RSTR", 2, "reset"), ("Dd", "OTH", 1, "midstream")],
        *[("^hADFf", "SF", 2, "closed"), ("F", "SH", 0, "midstream"), ("SADF", "SH", 0, "closed")],
        *[(None, "REJ", 1, "refused"), (None, "SF", 3, "closed"), (None, "S0", 0, "unanswered")],
    ],
)
def test_the_state_comes_from_the_history_or_else_from_zeeks_own(tmp_path, history, conn_state, answers, state):
    assert conn(tmp_path, history=history, conn_state=conn_state, resp_pkts=answers)["state"] == state


@pytest.mark.parametrize(
    ("hosts", "ports", "expected"),
    [
        ((CLIENT, SERVER), (3, 13), (1, 3, 13)),
        ((CLIENT, SERVER), (8, 0), (1, 8, None)),
        (("fe80::1", "ff02::1"), (135, 136), (58, 135, None)),
    ],
)
def test_icmp_has_its_type_and_code_in_the_ports(tmp_path, hosts, ports, expected):
    ends = dict(zip(("id.orig_h", "id.resp_h", "id.orig_p", "id.resp_p"), hosts + ports, strict=True))
    flow = conn(tmp_path, proto="icmp", history=None, conn_state="OTH", **ends)
    assert columns([flow], "protocol", "icmp_type", "icmp_code", "src_port", "dst_port", "state") == [
        (*expected, 0, 0, "answered")
    ]


def test_payload_is_null_where_it_is_absurd_and_worked_out_where_it_is_certain(tmp_path):
    assert conn(tmp_path, orig_bytes=3_000_000_000)["fwd_bytes"] is None
    assert conn(tmp_path, orig_bytes=3_000_000_000, history="SR")["fwd_bytes"] == 0
    unset = {"duration": None, "orig_bytes": None, "resp_bytes": None, "resp_pkts": 0, "resp_ip_bytes": 0}
    lone = conn(tmp_path, proto="udp", history="D", orig_pkts=1, orig_ip_bytes=76, **unset)
    assert columns([lone], "fwd_bytes", "bwd_bytes", "duration", "bytes_per_s") == [(48, 0, 0, None)]


def test_other_protocols_have_their_number_in_recent_logs(tmp_path):
    assert columns([conn(tmp_path, proto="unknown_transport", ip_proto=47)], "protocol", "dst_port") == [(47, 0)]


@pytest.mark.parametrize(
    ("more", "label", "kind"),
    [
        ({"label": "Malicious", "detailedlabel": "CC"}, "CC", "beacon"),
        ({"label": "Malicious   C&C", "detailed-label": "Torii"}, "C&C-Torii", "beacon"),
        ({"label": "Malicious", "detailed-label": None}, "Malicious", "anomaly"),
        (
            {"tunnel_parents   label   detailed-label": "-   Malicious   PartOfAHorizontalPortScan"},
            "PartOfAHorizontalPortScan",
            "scan",
        ),
        ({"tunnel_parents   label   detailed-label": "(empty)   Benign   -"}, "Benign", None),
        ({"label": "Benign", "detailedlabel": "Dropbox"}, "Benign", None),
    ],
)
def test_an_attack_gets_its_detailed_label(tmp_path, more, label, kind):
    path = saved(tmp_path / "conn.log.labeled", zeek_text("conn", CONN | more))
    assert rows_of(path)[0]["label"].to_list() == [label]
    assert (None if labels.is_normal(label) else labels.kind(label)) == kind
    assert rows_of(path, label="label")[0]["label"][0].startswith(("Malicious", "Benign"))


@pytest.mark.parametrize("write", [zeek_text, lambda _, *rows: json_text(*rows)])
def test_names(tmp_path, write):
    unanswered, unasked = {"rcode": None, "rtt": None, "ts": T0 + 1}, {"qtype": None, "rtt": None, "ts": T0 + 2}
    read = Read.of(tmp_path, write("dns", DNS, DNS | unanswered, DNS | unasked, DNS | {"id.resp_p": 5353}))
    assert columns(read.names, "start", "kind", "type", "result") == [
        *[(START, "dns-question", 1, None), (START + 500_000, "dns-answer", 1, 3)],
        *[(START + 750_000, "dns-question", 1, None), (START + 1_750_000, "dns-answer", None, 3)],
    ]
    assert set(columns(read.names, "name", "src_ip", "protocol", "size")) == {("www.example.org", CLIENT, 17, None)}
    read = Read.of(tmp_path, write("http", HTTP, HTTP | {"host": "[::1]:80"}, HTTP | {"host": None}))
    assert columns(read.names, "name") == ["example.org", "::1", None]
    assert columns(read.names, "kind", "request", "result")[0] == ("http", 'GET "/a?b', 404)
    read = Read.of(tmp_path, write("ssl", *(KEY | {"resumed": "F", "server_name": name} for name in ("A.org", None))))
    assert columns(read.names, "kind", "name") == [("tls", "a.org")]
    logins = (KEY | {"auth_success": outcome, "auth_attempts": 1} for outcome in (True, "F", None))
    assert columns(Read.of(tmp_path, write("ssh", *logins)).names, "kind", "result") == [
        ("ssh", 1),
        ("ssh", 0),
        ("ssh", None),
    ]


@pytest.mark.parametrize("write", [zeek_text, lambda _, *rows: json_text(*rows)])
def test_joined_logs_may_differ_in_kind_and_fields(tmp_path, write):
    later = dict(reversed((CONN | {"uid": "C2"}).items()))
    text = write("weird", KEY | {"name": "bad"}) + write("conn", CONN) + write("dns", DNS) + write("conn", later)
    read = Read.of(tmp_path, text)
    assert columns(read.flows, "uid", "bwd_bytes") == [("C1", 900), ("C2", 900)]
    assert "C2" in text.splitlines()[read.flows[1]["row"] - 1]
    assert (len(read.names), read.record.read, read.record.skipped) == (2, 4, {"of other Zeek logs": 1})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("weird.log", zeek_text("weird", KEY | {"name": "bad"})),
        ("renamed.log", zeek_text("weird", KEY | {"name": "bad"})),
        ("weird.log", json_text(KEY | {"name": "bad"})),
        ("sip.log", zeek_text("sip", HTTP | {"call_id": "x"})),
        ("open_conn.log", zeek_text("open_conn", CONN)),
        ("loaded_scripts.log", zeek_text("loaded_scripts", {"name": "init.zeek"})),
    ],
)
def test_another_log_is_skipped_in_a_folder_and_an_error_alone(tmp_path, name, text):
    assert "Zeek log of a kind that wirelex does not use" in Read.of(tmp_path, text, name).record.error
    saved(tmp_path / "conn.log", zeek_text("conn", CONN))
    read = Read(tmp_path)
    assert (len(read.flows), read.ledger.failed) == (1, [])
    assert [record.name for record in read.ledger.inputs if record.ignored] == [str(tmp_path / name)]


def test_unreadable_lines_are_counted_and_the_first_is_shown(tmp_path):
    rows = [CONN, CONN | {"id.orig_h": "10.0.0"}, CONN | {"orig_pkts": "x"}, CONN | {"ts": None}, CONN]
    read = Read.of(tmp_path, zeek_text("conn", *rows) + "1700000000.1\tC")
    assert (columns(read.flows, "row"), read.record.read, read.record.skipped) == ([5, 9], 6, {"unreadable": 4})
    assert read.record.warnings == ["line 6 is the first that cannot be read (it lacks an IP address): '10.0.0'"]


@pytest.mark.parametrize("flaw", [b"", b"broken line\n", None])
def test_a_rotated_folder_gives_what_its_files_give_alone(tmp_path, flaw):
    for hour in range(4):
        for name, row in (("conn", CONN), ("dns", DNS)):
            text = zeek_text(name, *(row | {"ts": T0 + hour * 3600 + second} for second in range(hour + 1))).encode()
            packed = gzip.compress(text + (flaw or b"") * (hour == 2))
            saved(tmp_path / f"{name}.{hour}.log.gz", packed[:-6] if flaw is None and hour == 2 else packed)
    together, alone = Read(tmp_path), [Read(path) for path in sorted(tmp_path.iterdir())]
    assert together.flows == [flow for each in alone for flow in each.flows]
    assert together.names == [name for each in alone for name in each.names]
    assert together.ledger.inputs == [each.record for each in alone]
    assert len(together.flows) >= 7


def test_a_capture_and_its_logs_give_the_same_flows_and_names_and_count_once(tmp_path):
    traffic = synth.Traffic(3)
    synth.everyday(traffic, hosts=3, duration=60)
    synth.port_scan(traffic, "2001:db8::7", "2001:db8::10", count=30)
    synth.web_attack(traffic, "203.0.113.7", "192.168.1.10", count=5)
    paths = synth.write_pcap(traffic, tmp_path / "a.pcap"), synth.write_zeek(traffic, tmp_path / "logs")
    capture, logs, both = Read(paths[0]), Read(paths[1]), Read(paths)
    ends = ("src_ip", "src_port", "dst_ip", "dst_port", "protocol")
    totals = [f"{way}_{what}" for way in ("fwd", "bwd") for what in ("packets", "bytes", "ip_bytes")]

    def connections(read):
        # The meter cuts long connections, and Zeek does not.
        flows = pl.DataFrame(read.flows, infer_schema_length=None).group_by(ends)
        return sorted(flows.agg(pl.col("start").min(), pl.col("state").last(), pl.col(totals).sum()).rows())

    assert connections(logs) == connections(capture)
    said = (*ends, "kind", "name", "type", "request")
    assert sorted(columns(logs.names, *said)) == sorted(columns(capture.names, *said))
    assert len(logs.names) > 10
    assert (columns(both.flows, "start", *ends), both.names) == (columns(capture.flows, "start", *ends), capture.names)


def test_every_public_labelled_log_is_read_whole(shared):
    rows, ledger = rows_of(shared / "flows/zeek-labelled")
    assert (rows.height, rows["label"].null_count()) == (60_309, 0)
    assert not any(record.skipped or record.warnings or record.error for record in ledger.inputs)


@pytest.mark.parametrize(
    "text", [zeek_text("dns", DNS | {"answers": "x" * 200}), json_text(DNS | {"answers": ["x" * 196]})]
)
def test_an_answers_size_is_estimated_from_its_text(tmp_path, text):
    assert columns(Read.of(tmp_path, text).names, "size") == [None, 30 + len(DNS["query"]) + 200]
