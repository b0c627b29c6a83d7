"""Sensors leave columns out and damaged files hold absurd numbers. Neither may stop the detectors."""

import random

import polars as pl
import pytest

import synth
import wirelex
from benchmarks.rates import SCENARIOS

DAMAGED = (
    *("start", "end", "src_ip", "dst_ip", "src_port", "dst_port", "protocol", "state", "continued", "icmp_type"),
    *("fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes", "fwd_ip_bytes", "bwd_ip_bytes"),
)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    traffic = synth.Traffic(0)
    for name in ("syn port scan", "ssh guessing", "ICMP flood", "slowloris", "steady beacon", "lateral movement"):
        scenario = SCENARIOS[name]
        scenario.attack(traffic, scenario.source, scenario.target, rate=scenario.rates[0])
    synth.reflected_flood(traffic, synth.INTERNET, "192.168.1.9", count=400)
    synth.syn_flood(traffic, "203.0.113.7", "192.168.1.8", count=600)
    synth.icmp_tunnel(traffic, "192.168.1.7", "203.0.113.8")
    synth.exfiltration(traffic, "192.168.1.6", "203.0.113.9", count=30, size=2_000_000, port=2121)
    return wirelex.flows(synth.write_pcap(traffic, tmp_path_factory.mktemp("odd") / "a.pcap", snap=96))


def check(rows):
    ledger = wirelex.Ledger()
    detection = wirelex.detect(rows, ledger=ledger)
    assert ledger.flows == len(rows) or ledger.failed
    assert len({incident.id for incident in detection.incidents}) == len(detection.incidents)
    assert not any("None " in incident.summary.replace("None seems", "") for incident in detection.incidents)
    assert wirelex.to_html(detection)


@pytest.mark.parametrize("column", DAMAGED)
def test_a_column_may_be_empty(table, column):
    check(table.with_columns(pl.lit(None, table[column].dtype).alias(column)))


@pytest.mark.parametrize("seed", range(6))
def test_cells_may_be_empty_or_absurd(table, seed):
    chance = random.Random(seed)

    def damaged(name):
        dtype = table[name].dtype
        odd = chance.choice([None, 0, 2**62]) if dtype == pl.Int64 else None
        hit = pl.int_range(pl.len()).shuffle(chance.getrandbits(32)) % chance.choice([2, 10]) == 0
        return pl.when(hit).then(pl.lit(odd, dtype)).otherwise(name).alias(name)

    check(table.with_columns(damaged(name) for name in chance.sample(DAMAGED, 5)))


def test_an_attack_is_found_on_each_side_of_a_step_back_in_time(tmp_path):
    captures = []
    for start, target in ((5000, "192.168.1.10"), (0, "192.168.1.11")):
        traffic = synth.Traffic(0)
        synth.syn_flood(traffic, "203.0.113.7", target, start=start, count=40_000, rate=5000, answered=0)
        captures.append(synth.write_pcap(traffic, tmp_path / "a.pcap").read_bytes())
    (joined := tmp_path / "joined.pcap").write_bytes(captures[0] + captures[1][24:])
    incidents = wirelex.detect(joined, disable=["model"]).incidents
    flows = wirelex.flows(joined)["dst_ip"].value_counts()
    assert sorted((each.target, each.count) for each in incidents) == sorted(flows.rows())
