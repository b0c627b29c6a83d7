import pytest

import synth
import wirelex
from benchmarks.rates import DESK, NEIGHBOURS, OUTSIDER, SCENARIOS, SERVER
from synth.traffic import UDP, Claim, mac_of


def told(incidents):
    return [(str(each.severity), str(each.kind), each.source, each.target) for each in incidents]


@pytest.mark.parametrize("pace", [0, 1])
@pytest.mark.parametrize("name", SCENARIOS)
def test_each_attack_is_found_fast_and_slower_as_its_own_kind(name, pace, behaviours_on):
    scenario = SCENARIOS[name]
    incidents = behaviours_on(scenario.traffic(scenario.rates[pace], seed=pace), min_severity="medium")
    assert scenario.is_found_in(incidents)
    assert {incident.kind for incident in incidents} == {scenario.kind}
    assert len(incidents) == (2 if scenario.kind == "spoofing" else 1)  # a spoofer poisons both ends


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name not in ("ARP spoofing", "xmas port scan")])
def test_a_zeek_log_tells_what_the_capture_tells(name, behaviours_on, tmp_path):
    traffic = SCENARIOS[name].traffic(SCENARIOS[name].rates[1], seed=2)
    logs = synth.write_zeek(traffic, tmp_path / "zeek")
    assert told(wirelex.detect(logs, disable=["model"]).incidents) == told(behaviours_on(traffic))


def test_hours_of_everyday_traffic_are_quiet(behaviours_on):
    traffic = synth.Traffic(3)
    synth.everyday(traffic, hosts=4, duration=3 * 3600, pace=0.3)
    assert behaviours_on(traffic) == []


def test_a_scan_says_how_many_ports_it_tried_and_found_open(office, behaviours_on):
    synth.port_scan(office, OUTSIDER, SERVER, start=30, count=500, rate=100)
    (scan,) = behaviours_on(office)
    assert (scan.count, scan.severity, scan.technique) == (500, "medium", "T1046")
    assert scan.summary == f"{OUTSIDER} probed 500 ports of {SERVER} in 5 s; 3 answered as open."
    assert scan.evidence.wireshark_filter == f"ip.addr == {OUTSIDER} && ip.addr == {SERVER}"


@pytest.mark.parametrize("service", ["ssh", "ftp", "rdp", "smb"])
@pytest.mark.parametrize(("success", "severity"), [(False, "medium"), (True, "high")])
def test_a_guesser_who_gets_in_is_high(service, success, severity, office, behaviours_on):
    synth.password_guessing(office, OUTSIDER, SERVER, service=service, success=success, count=60)
    assert told(behaviours_on(office)) == [(severity, "brute-force", OUTSIDER, SERVER)]


def test_resent_segments_are_no_sign_of_getting_in(office, tmp_path):
    synth.password_guessing(office, OUTSIDER, SERVER, count=30)
    table = wirelex.flows(synth.write_pcap(office, tmp_path / "a.pcap"))
    last = table.filter(src_ip=OUTSIDER).tail(1)
    resent = last.with_columns(bwd_bytes=4800, bwd_ip_bytes=6000, bwd_retransmissions=2).cast(table.schema)
    table = table.filter(table["row"] != last["row"][0]).vstack(resent)
    assert told(wirelex.detect(table, disable=["model"]).incidents) == [("medium", "brute-force", OUTSIDER, SERVER)]


def test_a_few_mistyped_passwords_are_quiet(office, behaviours_on):
    synth.password_guessing(office, DESK, SERVER, count=4, rate=0.1, success=True)
    assert behaviours_on(office) == []


def test_a_traceroute_and_a_video_stream_are_quiet(office, behaviours_on):
    for hop in range(100):
        office.connect(DESK, OUTSIDER, 33434 + hop, 10 + hop / 10, UDP).send(size=32)
    synth.udp_flood(office, OUTSIDER, DESK, rate=1500, count=6000, port=5004, size=1200, src_port=5004)
    assert behaviours_on(office) == []


def test_calls_at_random_times_are_no_beacon(office, behaviours_on):
    for time in office.arrivals(0, 20_000, 30):
        synth.beacon(office, DESK, OUTSIDER, start=time, count=1)
    assert behaviours_on(office) == []


def test_a_short_series_of_calls_to_a_web_server_is_unconfirmed(office, behaviours_on):
    synth.beacon(office, DESK, OUTSIDER, count=15)
    assert told(behaviours_on(office)) == [("low", "beacon", DESK, OUTSIDER)]


def test_a_standby_that_takes_over_an_address_is_no_spoofer(office, behaviours_on):
    office.claims.append(Claim(10, mac_of("192.168.1.2"), synth.GATEWAY, DESK, reply=True))
    office.claims += [Claim(20 + n / 9, mac_of("192.168.1.3"), synth.GATEWAY, synth.GATEWAY, True) for n in range(10)]
    assert behaviours_on(office) == []


def test_a_host_that_floods_many_outsiders_is_one_incident(office, behaviours_on):
    for hour in range(4):
        synth.syn_flood(office, DESK, f"203.0.113.{hour + 1}", start=hour * 7200, count=1000)
    (flood,) = behaviours_on(office)
    assert (*told([flood])[0], flood.count) == ("high", "flood", DESK, None, 4000)


def test_a_scan_and_the_guessing_that_follows_are_two_incidents(office, behaviours_on):
    synth.host_sweep(office, DESK, NEIGHBOURS, port=22, count=200)
    synth.password_guessing(office, DESK, "192.168.7.9", start=5, count=40)
    assert sorted(str(incident.kind) for incident in behaviours_on(office)) == ["brute-force", "scan"]


def test_the_internets_background_is_one_low_incident_a_day_and_hides_no_break_in(behaviours_on):
    traffic, server = synth.Traffic(4), "198.51.100.250"
    for number in range(40):
        outsider, start = f"203.0.113.{number + 1}", number * 1800
        synth.port_scan(traffic, outsider, server, start=start, count=30)
        synth.password_guessing(traffic, outsider, server, start=start + 60, count=12, success=number == 20)
    assert sorted(told(behaviours_on(traffic))) == [
        ("high", "brute-force", "203.0.113.21", server),
        *[("low", "brute-force", None, server)] * 2,
        *[("low", "scan", None, server)] * 2,
    ]


def test_a_spoofed_flood_hides_no_scan_beside_it(office, tmp_path):
    synth.syn_flood(office, "2001:db8::/32", "2001:db8::1", rate=5000, count=20_000, answered=0)
    synth.port_scan(office, OUTSIDER, SERVER, rate=20, count=80)
    detection = wirelex.detect(synth.write_pcap(office, tmp_path / "a.pcap"), disable=["model"])
    assert sorted((str(each.kind), each.count) for each in detection.incidents) == [("flood", 20_000), ("scan", 80)]


def test_a_tunnel_does_not_hide_generated_domains_from_the_same_client(office, behaviours_on):
    synth.dns_tunnel(office, DESK)
    synth.dga(office, DESK)
    assert sorted(str(incident.kind) for incident in behaviours_on(office)) == ["dga", "tunnel"]
