"""Labelled tables that hold no flows of ours: KDD'99, NSL-KDD, UNSW-NB15, and any other table with a header."""

from collections.abc import Iterator

import polars as pl

from wirelex.readers.extras import Extras
from wirelex.readers.fields import label_text
from wirelex.readers.format import Format, Part, Request
from wirelex.readers.lines import head_lines
from wirelex.readers.table import Table, delimited_table, table_of
from wirelex.readers.times import Clock
from wirelex.readers.values import LINE, is_number
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source

_KDD = (
    *("duration", "protocol_type", "service", "flag", "src_bytes", "dst_bytes", "land", "wrong_fragment", "urgent"),
    *("hot", "num_failed_logins", "logged_in", "num_compromised", "root_shell", "su_attempted", "num_root"),
    *("num_file_creations", "num_shells", "num_access_files", "num_outbound_cmds", "is_host_login", "is_guest_login"),
    *("count", "srv_count", "serror_rate", "srv_serror_rate", "rerror_rate", "srv_rerror_rate", "same_srv_rate"),
    *("diff_srv_rate", "srv_diff_host_rate", "dst_host_count", "dst_host_srv_count", "dst_host_same_srv_rate"),
    *("dst_host_diff_srv_rate", "dst_host_same_src_port_rate", "dst_host_srv_diff_host_rate", "dst_host_serror_rate"),
    *("dst_host_srv_serror_rate", "dst_host_rerror_rate", "dst_host_srv_rerror_rate", "label", "difficulty"),
)
_UNSW = (
    *("srcip", "sport", "dstip", "dsport", "proto", "state", "dur", "sbytes", "dbytes", "sttl", "dttl", "sloss"),
    *("dloss", "service", "sload", "dload", "spkts", "dpkts", "swin", "dwin", "stcpb", "dtcpb", "smeansz", "dmeansz"),
    *("trans_depth", "res_bdy_len", "sjit", "djit", "stime", "ltime", "sintpkt", "dintpkt", "tcprtt", "synack"),
    *("ackdat", "is_sm_ips_ports", "ct_state_ttl", "ct_flw_http_mthd", "is_ftp_login", "ct_ftp_cmd", "ct_srv_src"),
    *("ct_srv_dst", "ct_dst_ltm", "ct_src_ltm", "ct_src_dport_ltm", "ct_dst_sport_ltm", "ct_dst_src_ltm"),
    *("attack_cat", "label"),
)
_TIME_NAMES = ("timestamp", "start", "start_time", "stime", "datetime", "time", "ts")


def _headerless(source: Source) -> Table | None:
    table = table_of(source)
    return table if table and table.layout and not table.layout.has_header else None


def _kdd_table(source: Source) -> Table | None:
    """41 features, then a label but in KDD'99's unlabelled files, then NSL-KDD's difficulty."""
    table = _headerless(source)
    if (
        table
        and table.layout
        and len(table.columns) in (41, 42, 43)
        and {"tcp", "udp", "icmp"} & {row[1].lower() for row in table.sample}
    ):
        return delimited_table(table.layout, _KDD[: len(table.columns)])
    return None


def _unsw_table(source: Source) -> Table | None:
    table = _headerless(source)
    if table and table.layout and len(table.columns) == len(_UNSW) and table.sample[0][0].count(".") == 3:
        return delimited_table(table.layout, _UNSW)
    table = table_of(source)
    return (
        table if table and all(table.find(name) for name in ("attack_cat", "label", "sttl", "ct_state_ttl")) else None
    )


def _is_table(source: Source) -> bool:
    """Prose with commas and a stray JSON object are not tables."""
    table = table_of(source)
    if table is None or not table.sample or len(table.columns) < 2:
        return False
    if not "".join(table.sample[0]).strip("-: "):  # the rule under a heading in Markdown
        return False
    most_lines_fit = len(table.sample) * 2 >= sum(any(line.strip(",;| \t")) for line in head_lines(source.head))
    return table.layout is None or most_lines_fit or any(map(is_number, table.sample[0]))


def _read_kdd(source: Source, request: Request) -> Iterator[Part]:
    table = _kdd_table(source)
    assert table is not None
    source.record.format = "NSL-KDD table" if "difficulty" in table.columns else "KDD'99 table"
    return _rows(source, table, table.label_column(request.label))


def _read_unsw(source: Source, request: Request) -> Iterator[Part]:
    table = _unsw_table(source)
    assert table is not None
    label, flag = table.label_column(request.label, "attack_cat"), str(table.find("label"))
    for _, rows in _rows(source, table, label):
        rows = rows.rename(
            {"table_label": "is_attack", **({} if flag == "label" else {flag: "is_attack"})}, strict=False
        )
        if label == table.find("attack_cat"):
            # The raw files leave the category of normal rows empty, and spell one category in two ways.
            normal = pl.when(pl.col("is_attack") == 0).then(pl.lit("Normal"))
            rows = rows.with_columns(pl.col("label").replace("Backdoors", "Backdoor").fill_null(normal))
        yield Part("rows", rows)


def _read_any(source: Source, request: Request) -> Iterator[Part]:
    table = table_of(source)
    assert table is not None
    return _rows(source, table, table.label_column(request.label))


def _rows(source: Source, table: Table, label: str | None) -> Iterator[Part]:
    source.record.dialect = "other"
    time = _time_column(table, label)
    extras = Extras(table, {*table.columns} - {label, time}, source.record)
    dtypes = extras.dtypes | {name: pl.String for name in (label, time) if name}
    clock = Clock(source.record)
    for frame in table.read(source, dtypes):
        columns = extras.columns(frame)
        columns += [clock.read(frame[time], frame[LINE]).alias("start")] if time else []
        columns += [pl.select(label_text(pl.lit(frame[label]))).to_series()] if label else []
        yield Part("rows", pl.DataFrame([*columns, frame[LINE].alias("row")]))


def _time_column(table: Table, label: str | None) -> str | None:
    """A column that is called a time and whose first values are times."""
    name = table.find(*_TIME_NAMES)
    if name is None or name == label:
        return None
    text = pl.Series(table.values(name))
    return name if Clock(InputRecord("")).read(text, text).count() * 2 > text.len() else None


KDD = Format("KDD table", lambda source: _kdd_table(source) is not None, _read_kdd, traffic=False)
UNSW_NB15 = Format("UNSW-NB15 table", lambda source: _unsw_table(source) is not None, _read_unsw, traffic=False)
ANY_TABLE = Format("table", _is_table, _read_any, traffic=False)
