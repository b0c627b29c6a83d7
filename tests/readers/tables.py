"""Made-up CICFlowMeter tables, and shortcuts for reading."""

import polars as pl

from wirelex.readers.rows import read_rows
from wirelex.readers.traffic import read_traffic
from wirelex.schema.ledger import Ledger
from wirelex.schema.public import to_public

# One closed connection to a web server, in the corrected release's spelling.
CORRECTED = {
    **{"id": 1, "Flow ID": "x", "Src IP": "10.0.0.1", "Src Port": 40000, "Dst IP": "10.0.0.2", "Dst Port": 80},
    **{"Protocol": 6, "Timestamp": "2017-07-04 12:00:00.250000", "Flow Duration": 2000000},
    **{"Total Fwd Packet": 6, "Total Bwd packets": 4, "Total Length of Fwd Packet": 1200},
    **{"Total Length of Bwd Packet": 4000, "Fwd Packet Length Mean": 200.5, "Flow Packets/s": 5.0},
    **{"Fwd RST Flags": 0, "Bwd RST Flags": 0, "FIN Flag Count": 2, "SYN Flag Count": 2, "RST Flag Count": 0},
    **{"ACK Flag Count": 9, "Subflow Fwd Bytes": 120, "Bwd Init Win Bytes": 235, "ICMP Type": -1},
    **{"Total TCP Flow Time": 2000000, "Label": "BENIGN", "Attempted Category": -1},
}
IDENTIFIERS_2017 = {
    **{"Flow ID": "x", " Source IP": "10.0.0.1", " Source Port": 40000, " Destination IP": "10.0.0.2"},
    **{" Protocol": 6, " Timestamp": "6/7/2017 3:15"},
}
# A SYN and its RST, as the 2017 files have them: the SYN under PSH, and padding as payload.
ORIGINAL_2017 = {
    **{" Destination Port": 81, " Flow Duration": 50, " Total Fwd Packets": 1, " Total Backward Packets": 1},
    **{"Total Length of Fwd Packets": 0, " Total Length of Bwd Packets": 6},
    **{" Fwd Packet Length Max": 0, " Fwd Packet Length Mean": 0, " Fwd Packet Length Std": 0},
    **{"Bwd Packet Length Max": 6, " Bwd Packet Length Mean": 6, " Bwd Packet Length Std": 0},
    **{"Flow Bytes/s": "Infinity", " Flow Packets/s": "NaN", " Fwd Header Length": 40, " Packet Length Mean": 2},
    **{" SYN Flag Count": 0, " PSH Flag Count": 1, " ACK Flag Count": 0, "  Fwd Header Length": 40},
    **{"Fwd Avg Bytes/Bulk": 0, "Init_Win_bytes_forward": 1024, " Init_Win_bytes_backward": 0, " Label": "PortScan"},
}


def csv_text(base, *changes):
    """One row for each set of changes to the base row."""
    rows = [base | change for change in changes or [{}]]
    return "".join(",".join(map(str, fields)) + "\n" for fields in [rows[0], *(row.values() for row in rows)])


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def rows_of(inputs, **options):
    ledger = Ledger()
    frames = list(read_rows(inputs, ledger, **options))
    return (pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame()), ledger


def flow_of(path):
    """The only flow of a file, as users see it."""
    return to_public(rows_of(path)[0]).row(named=True)


def traffic_of(inputs, **options):
    """The openings, flows and names of all batches, and the ledger."""
    ledger = Ledger()
    batches = list(read_traffic(inputs, ledger, **options))
    streams = [[getattr(batch, name) for batch in batches] for name in ("openings", "flows", "names")]
    return *(pl.concat(frames or [pl.DataFrame()], how="diagonal") for frames in streams), ledger
