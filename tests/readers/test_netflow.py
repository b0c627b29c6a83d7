import random
import shutil
import struct
import subprocess

import pytest

from tests.readers.logs import (
    CLIENT,
    SERVER,
    T0,
    Read,
    address,
    capture_of,
    columns,
    data,
    flow_set,
    message,
    options_template,
    template,
)
from tests.readers.tables import saved
from wirelex.readers import netflow_collector
from wirelex.readers.netflow_collector import MALFORMED, NO_TEMPLATE, Collector, Message
from wirelex.schema.ledger import InputRecord

START = T0 * 10**6
FIELDS = [(8, 4), (12, 4), (7, 2), (11, 2), (4, 1), (6, 1), (2, 3), (1, 8)]
ASKED, ANSWERED = (CLIENT, SERVER, 40000, 80, 6, 0x1B, 5, 500), (SERVER, CLIENT, 80, 40000, 6, 0x1B, 4, 1000)
ATTEMPT = (CLIENT, SERVER, 40000, 81, 6, 0x02, 1, 60)
TOTALS = ("fwd_packets", "bwd_packets", "fwd_ip_bytes", "bwd_ip_bytes")
REVERSE, VARIABLE = 29305, 0xFFFF
NTP = (T0 + 2_208_988_800) << 32


def export(version, more_fields, *records, **header):
    fields = FIELDS + more_fields
    return message(version, template(version, 256, fields), data(256, fields, *records), **header)


def v5(*records, sampling=0):
    header = struct.pack("!HHIIIIHH", 5, len(records), 100_000, T0, 500_000_000, 0, 0, sampling)
    return header + b"".join(
        address(src)
        + address(dst)
        + struct.pack("!8xIIIIHHxBB9x", packets, size, 90_000, 92_000, *ports, flags, protocol)
        for src, dst, *ports, protocol, flags, packets, size in records
    )


def sampler(version, identity, fields, *values, **header):
    listed = [(1, 4) if version == 9 else (144, 4), (48, 1), *fields]
    return message(
        version,
        options_template(version, 300, listed[:1], listed[1:]),
        data(300, listed, (0, identity, *values)),
        **header,
    )


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (capture_of(v5(ANSWERED, ASKED)), "capture of NetFlow v5"),
        (capture_of(export(9, [], ANSWERED, ASKED)), "capture of NetFlow v9"),
        (capture_of(export(10, [], ANSWERED), export(10, [], ASKED)), "capture of IPFIX"),
        (export(10, [], ANSWERED) + export(10, [], ASKED), "IPFIX file"),
    ],
)
def test_two_records_make_a_flow(tmp_path, content, name):
    read = Read.of(tmp_path, content)
    assert columns(read.flows, "src_ip", "dst_port", *TOTALS, "fwd_bytes", "state") == [
        (CLIENT, 80, 5, 4, 500, 1000, None, "closed")
    ]
    assert (read.record.format, read.record.dialect, read.record.read, read.record.used) == (name, "netflow", 2, 2)


@pytest.mark.parametrize(
    ("version", "fields", "values", "start", "duration"),
    [
        (9, [(22, 4), (21, 4)], (90_000, 92_000), -10, 2),
        (9, [(22, 4), (21, 4)], (2**32 - 1000, 1000), -101, 2),
        (10, [(150, 4), (151, 4)], (T0 - 9, T0 - 7), -9, 2),
        (10, [(152, 8), (153, 8)], (T0 * 1000 - 250, T0 * 1000), -0.25, 0.25),
        (10, [(154, 8), (155, 8)], (NTP - (1 << 31), NTP), -0.5, 0.5),
        (10, [(156, 8), (157, 8)], (NTP, NTP + (1 << 30)), 0, 0.25),
        (10, [(158, 4), (159, 4)], (3_000_000, 1_000_000), -3, 2),
        (10, [(152, 8), (161, 4)], (T0 * 1000, 1500), 0, 1.5),
        (10, [(153, 8), (162, 4)], (T0 * 1000, 1_500_000), -1.5, 1.5),
        (10, [(22, 4), (21, 4), (160, 8)], (5000, 7000, (T0 - 100) * 1000), -95, 2),
        (10, [(22, 4), (21, 4)], (5000, 7000), -2, 2),
        (9, [(323, 8)], (T0 * 1000 - 4000,), -4, None),
    ],
)
def test_every_way_to_tell_the_time(tmp_path, version, fields, values, start, duration):
    flows = Read.of(tmp_path, capture_of(export(version, fields, ASKED + values))).flows
    assert columns(flows, "start", "duration") == [(START + start * 10**6, duration and duration * 10**6)]


def test_uptimes_count_from_the_header_or_from_an_options_record(tmp_path):
    assert columns(Read.of(tmp_path, capture_of(v5(ASKED))).flows, "start", "duration") == [
        (START - 9_500_000, 2_000_000)
    ]
    content = export(10, [(22, 4), (21, 4)], (*ASKED, 5000, 7000)) + sampler(10, 0, [(160, 8)], (T0 - 100) * 1000)
    assert columns(Read.of(tmp_path, content).flows, "start") == [START - 95_000_000]


def test_variable_and_enterprise_fields_and_a_biflow_over_ipv6(tmp_path):
    fields = [
        (82, VARIABLE),
        (1, 4, 9),
        (27, 16),
        (28, 16),
        *FIELDS,
        (96, VARIABLE),
        (2, 4, REVERSE),
        (1, 4, REVERSE),
        (6, 2, REVERSE),
    ]
    record = ("0.0.0.0", "0.0.0.0", *ASKED[2:])
    records = [
        (name, 77, "2001:db8::1", host, *record, b"\0", 4, 1000, 0x1B)
        for name, host in ((b"\x03eth", "2001:db8::2"), (b"\xff\x01\x2c" + bytes(300), "2001:db8::3"))
    ]
    padded = flow_set(256, data(256, fields, *records)[4:] + bytes(3))
    read = Read.of(tmp_path, message(10, template(10, 256, fields), padded))
    assert sorted(columns(read.flows, "dst_ip", *TOTALS, "state")) == [
        (f"2001:db8::{host}", 5, 4, 500, 1000, "closed") for host in (2, 3)
    ]
    assert not read.record.skipped


@pytest.mark.parametrize(
    ("fields", "port", "more"), [([], 0x030D, ()), ([(32, 2)], 0, (0x030D,)), ([(176, 1), (177, 1)], 0, (3, 13))]
)
def test_icmp(tmp_path, fields, port, more):
    flows = Read.of(tmp_path, export(10, fields, (CLIENT, SERVER, 0, port, 1, 0, 1, 56, *more))).flows
    assert columns(flows, "icmp_type", "icmp_code", "dst_port") == [(3, 13, 0)]


@pytest.mark.parametrize(
    "messages",
    [
        [v5(ATTEMPT, sampling=0x4000 | 100)],
        [export(9, [(34, 4)], (*ATTEMPT, 100))],
        [sampler(9, 2, [(50, 4)], 100), sampler(9, 3, [(50, 4)], 7), export(9, [(48, 1)], (*ATTEMPT, 2))],
        [
            export(9, [(48, 1)], (*ATTEMPT, 2)),
            sampler(9, 2, [(50, 4)], 100, domain=0),
            sampler(9, 2, [(50, 4)], 7, domain=0),
        ],
        [
            sampler(10, 1, [(305, 4), (306, 4)], 1, 9),
            sampler(10, 1, [(305, 4), (306, 4)], 1, 99),
            export(10, [], ATTEMPT),
        ],
        [
            sampler(10, 1, [(309, 4), (310, 4)], 2, 200),
            (sampler(10, 1, [(34, 4)], 5), "192.0.2.2"),
            export(10, [], ATTEMPT),
        ],
    ],
)
@pytest.mark.parametrize("pending", [1, 1 << 20])
def test_sampled_counts_are_scaled_and_a_missing_answer_is_unknown(tmp_path, monkeypatch, messages, pending):
    monkeypatch.setattr(netflow_collector, "PENDING_BYTES", pending)
    assert columns(Read.of(tmp_path, capture_of(*messages)).flows, *TOTALS, "state") == [(100, None, 6000, None, None)]


def test_without_sampling_a_missing_answer_is_none(tmp_path):
    messages = sampler(9, 2, [(50, 4)], 100), export(9, [(48, 1)], (*ATTEMPT, 0))
    assert columns(Read.of(tmp_path, capture_of(*messages)).flows, *TOTALS, "state") == [(1, 0, 60, 0, "unanswered")]


def test_templates_belong_to_an_exporter_and_domain_and_hold_into_the_next_file(tmp_path):
    rows, defined = data(256, FIELDS, ATTEMPT), message(9, template(9, 256, FIELDS))
    saved(
        tmp_path / "1.pcap",
        capture_of(message(9, rows), defined, message(9, rows, domain=2), (message(9, rows), "192.0.2.2")),
    )
    saved(tmp_path / "2.pcap", capture_of(message(9, rows)))
    read = Read(tmp_path)
    assert (columns(read.flows, "file"), read.record.skipped) == ([str(tmp_path / "2.pcap")], {NO_TEMPLATE: 3})
    assert "templates are missing" in read.record.warnings[0]


def test_a_template_can_be_replaced_withdrawn_or_pushed_out(tmp_path, monkeypatch):
    monkeypatch.setattr(netflow_collector, "MAX_REMEMBERED", 2)
    backwards, rows = FIELDS[::-1], data(256, FIELDS, ATTEMPT)
    first = [template(10, 256, FIELDS), rows, template(10, 256, backwards), data(256, backwards, ASKED[::-1])]
    later = [template(10, 256, []), rows, *(template(10, number, FIELDS) for number in (256, 257, 258)), rows]
    read = Read.of(tmp_path, message(10, *first, *later))
    assert (sorted(columns(read.flows, "dst_port")), read.record.skipped) == ([80, 81], {NO_TEMPLATE: 2})


def test_a_capture_with_a_few_exports_stays_a_capture(tmp_path):
    assert Read.of(tmp_path, capture_of(v5(ASKED), b"hello" * 9, b"again" * 9)).record.dialect == "wirelex"
    burst = [v5(*[ASKED] * 30)] * 50
    assert Read.of(tmp_path, capture_of(*burst, *[b"hello" * 9] * 50)).record.dialect == "wirelex"
    assert Read.of(tmp_path, capture_of(*burst, b"hello" * 9)).record.skipped == {"packets that are no export": 1}


def test_damage_loses_only_what_it_touches(tmp_path):
    good, overlong = export(10, [], ATTEMPT), message(10, struct.pack("!HH", 256, 99))
    cut, broken = Read.of(tmp_path, good + overlong + good[:-3]), Read.of(tmp_path, good + good + b"x" * 40)
    assert (len(cut.flows), cut.record.skipped, cut.record.warnings) == (
        1,
        {MALFORMED: 2},
        ["it is cut short in message 3"],
    )
    assert (len(broken.flows), broken.record.error[:22]) == (2, "is damaged: message 3 ")


def mutated(chance, content):
    changed = bytearray(content)
    for _ in range(chance.randrange(1, 6)):
        at = chance.randrange(2, len(changed))
        changed[at : at + 2] = chance.choice(
            [b"\xff\xff", b"\0\0", b"\x80\x01", chance.randbytes(2), chance.randbytes(1), b"\0\x08"]
        )
    return bytes(changed)


def test_fuzzed_exports_never_crash(tmp_path):
    chance = random.Random(1)
    wide = [
        (82, VARIABLE),
        (27, 16),
        (28, 16),
        (154, 8),
        (153, 8),
        (22, 4),
        (160, 8),
        (2, 8, REVERSE),
        (34, 8),
        (32, 8),
        (158, 8),
    ]
    seeds = [
        v5(ASKED, ANSWERED),
        export(9, [(22, 8), (21, 8), (48, 8)], (*ASKED, 1, 2, 1)),
        sampler(9, 1, [(50, 4)], 9),
    ]
    seeds += [
        export(10, wide, *[(*ASKED, b"\x02ab", "::1", "::2", NTP, T0 * 1000, 5, 6, 7, 8, 9, 1)] * 2),
        sampler(10, 1, [(305, 8), (306, 8), (160, 8)], 1, 9, 5),
    ]
    messages = [mutated(chance, chance.choice(seeds)) for _ in range(6000)]
    read = Read.of(tmp_path, capture_of(*seeds * 300, *messages[:150]))
    assert read.record.error is None
    assert read.record.used > 1000
    account = InputRecord("")
    frames = list(Collector().records((Message(each, 1, 0, 0) for each in messages if len(each) >= 24), account))
    assert sum(frame.height for frame in frames) == account.used > 1000
    assert account.skipped[MALFORMED] > 100
    whole = [each for each in messages if each[1] == 10 and int.from_bytes(each[2:4]) == len(each)]
    assert Read.of(tmp_path, b"".join([seeds[3], *whole])).record.used > 500


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is the oracle")
@pytest.mark.parametrize(
    ("name", "rate"),
    [
        *[("akvorado/nfv5.pcap", 1), ("akvorado/data+templates.pcap", 100), ("akvorado/mpls.pcap", 10)],
        *[
            ("pmacct/101-NFv9-CISCO-cust_primitives/traffic-00.pcap", 1),
            ("pmacct/100-IPFIXv10-CISCO/traffic-00.pcap", 1),
        ],
        *[
            ("pmacct/104-IPFIXv10-IPv6-CISCO-sampling_option/traffic-00.pcap", 256),
            ("ipfixcol2/example_flows.ipfix", 1),
        ],
    ],
)
def test_public_exports_agree_with_tshark(shared, name, rate):
    path, fields = shared / "logs/netflow" / name, ("packets", "octets", "srcaddr", "dstaddr", "srcaddrv6", "dstaddrv6")
    command = [
        "tshark",
        "-n",
        "-r",
        path,
        "-d",
        "udp.port==1-65535,cflow",
        "-T",
        "fields",
        *(f"-ecflow.{field}" for field in fields),
    ]
    lines = [
        line.split("\t")
        for line in subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    ]
    packets, octets, *hosts = (
        [value for cell in cells for value in cell.split(",") if value] for cells in zip(*lines, strict=True)
    )
    flows = Read(path).flows
    for theirs, what in ((packets, "packets"), (octets, "ip_bytes")):
        assert sum((flow[f"fwd_{what}"] or 0) + (flow[f"bwd_{what}"] or 0) for flow in flows) == rate * sum(
            map(int, theirs)
        )
    assert {flow[side] for flow in flows for side in ("src_ip", "dst_ip")} == {
        host for each in hosts for host in each
    } - {"::"}
