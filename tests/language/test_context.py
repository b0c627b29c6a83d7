import polars as pl
import pytest
from polars.testing import assert_frame_equal

import synth
from wirelex.language.context import CONTEXT_COLUMNS, add_context, with_context
from wirelex.readers.traffic import read_traffic
from wirelex.schema.ledger import Ledger


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    traffic = synth.Traffic(1)
    synth.everyday(traffic, hosts=2, duration=300)
    synth.port_scan(traffic, "203.0.113.66", synth.WEB_SERVER, start=100, rate=100, count=100, open_ports=())
    return synth.write_pcap(traffic, tmp_path_factory.mktemp("context") / "a.pcap")


def streamed(capture, batch_size):
    ledger = Ledger()
    batches = with_context(read_traffic([capture], ledger, columns=(), batch_size=batch_size), ledger)
    return pl.concat(batch.flows for batch in batches if len(batch.flows))


def test_a_scanner_has_many_ports_one_host_and_only_failures(capture):
    last = streamed(capture, 1000).sort("src_ports", nulls_last=False).row(-1, named=True)
    assert last["src_ports"] == pytest.approx(100, rel=0.02)
    assert last["src_hosts"] == pytest.approx(1, rel=0.02)
    assert last["src_failed_share"] == pytest.approx(1)
    assert (last["pair_flows"], last["pair_gap"]) == (1, None)


def test_a_whole_table_in_any_order_gets_the_streams_context(capture):
    flows = streamed(capture, 16)
    shuffled = flows.drop(CONTEXT_COLUMNS).sample(fraction=1, shuffle=True, seed=0)
    assert_frame_equal(add_context(shuffled).sort("row"), flows.sort("row"))


def test_context_comes_from_the_past_only(capture):
    flows = streamed(capture, 1000)
    assert_frame_equal(add_context(flows.drop(CONTEXT_COLUMNS).head(150)), flows.head(150))


def test_a_table_without_addresses_has_no_context():
    assert add_context(pl.DataFrame({"fwd_packets": [1, 2]})).select(CONTEXT_COLUMNS).rows() == [(None,) * 10] * 2
