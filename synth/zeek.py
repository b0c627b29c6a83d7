"""Traffic as the tab-separated logs that Zeek would write for it."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from synth.traffic import ACK, ECHO, ECHO_REPLY, FIN, ICMP, RST, SYN, TCP, UDP, Connection, Traffic, packed

_KEY = "ts:time uid:string id.orig_h:addr id.orig_p:port id.resp_h:addr id.resp_p:port"
_FIELDS = {
    "conn": "proto:enum service:string duration:interval orig_bytes:count resp_bytes:count conn_state:string "
    "missed_bytes:count history:string orig_pkts:count orig_ip_bytes:count resp_pkts:count resp_ip_bytes:count",
    "dns": "proto:enum trans_id:count query:string qtype:count qtype_name:string rcode:count rcode_name:string "
    "answers:vector[string]",
    "http": "method:string host:string uri:string request_body_len:count response_body_len:count status_code:count",
    "ssl": "version:string cipher:string server_name:string",
}
_PROTOCOLS = {TCP: "tcp", UDP: "udp", ICMP: "icmp"}
_QUESTION_TYPES: Mapping[object, str] = {1: "A", 12: "PTR", 16: "TXT", 28: "AAAA"}
_RESULTS: Mapping[object, str] = {0: "NOERROR", 3: "NXDOMAIN"}

Row = dict[str, object]


def write_zeek(traffic: Traffic, folder: Path) -> Path:
    """Write conn.log, and dns.log, http.log and ssl.log where they have rows. As in Zeek, rows come as they end."""
    logs: dict[str, list[tuple[float, Row]]] = {name: [] for name in _FIELDS}
    for number, connection in enumerate(traffic.connections):
        key = _key(connection) | {"uid": f"C{number:017x}"}
        first, last = connection.packets[0].time, connection.packets[-1].time
        logs["conn"].append((last, key | _totals(connection) | {"ts": _seconds(traffic.microseconds(first))}))
        for name, time, fields in connection.events:
            names = {
                "qtype_name": _QUESTION_TYPES.get(fields.get("qtype")),
                "rcode_name": _RESULTS.get(fields.get("rcode")),
            }
            logs[name].append((time, key | fields | names | {"ts": _seconds(traffic.microseconds(time))}))
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in logs.items():
        if rows:
            _write_log(folder / f"{name}.log", (row for _, row in sorted(rows, key=lambda timed: timed[0])))
    return folder


def _write_log(path: Path, rows: Iterable[Row]) -> None:
    fields = dict(field.split(":") for field in f"{_KEY} {_FIELDS[path.stem]}".split())
    with path.open("w") as file:
        file.write(f"#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\t{path.stem}\n")
        print("#fields", *fields, sep="\t", file=file)
        print("#types", *fields.values(), sep="\t", file=file)
        for row in rows:
            file.write("\t".join("-" if row.get(field) is None else str(row[field]) for field in fields) + "\n")


def _key(connection: Connection) -> Row:
    ports = (connection.src_port, connection.dst_port)
    if connection.protocol == ICMP:
        ports = (128, 129) if ":" in connection.src else (ECHO, ECHO_REPLY)
    return {
        "id.orig_h": connection.src,
        "id.orig_p": ports[0],
        "id.resp_h": connection.dst,
        "id.resp_p": ports[1],
        "proto": _PROTOCOLS[connection.protocol],
    }


def _totals(connection: Connection) -> Row:
    is_tcp = connection.protocol == TCP
    headers = (20 if len(packed(connection.src)) == 4 else 40) + (20 if is_tcp else 8)
    history = _history(connection)
    row: Row = {"service": connection.service, "missed_bytes": 0, "history": history or None}
    row["conn_state"] = _state(connection.protocol, history)
    for side, forward in (("orig", True), ("resp", False)):
        packets = [packet for packet in connection.packets if packet.forward == forward]
        payload = sum(packet.size for packet in packets)
        options = 12 * sum(1 for packet in packets if is_tcp and packet.flags & SYN)
        row |= {f"{side}_pkts": len(packets), f"{side}_ip_bytes": payload + options + headers * len(packets)}
        # Zeek leaves these unset for a connection of no duration.
        if len(connection.packets) > 1:
            row |= {
                f"{side}_bytes": payload,
                "duration": f"{connection.packets[-1].time - connection.packets[0].time:.6f}",
            }
    return row


def _history(connection: Connection) -> str:
    """The first of each kind of packet in each direction; the client's in capitals."""
    if connection.protocol == ICMP:
        return ""
    letters = []
    for packet in connection.packets:
        if packet.flags & SYN:
            letter = "h" if packet.flags & ACK else "s"
        elif packet.flags & (RST | FIN):
            letter = "r" if packet.flags & RST else "f"
        else:
            letter = "d" if packet.size or connection.protocol == UDP else "a"
        letters.append(letter.upper() if packet.forward else letter)
    return "".join(dict.fromkeys(letters))


def _state(protocol: int, history: str) -> str:
    if protocol != TCP:
        return {"": "OTH", "D": "S0"}.get(history, "SF")
    if "S" not in history:
        return "RSTRH" if "r" in history else "SH" if "F" in history else "OTH"
    if "h" not in history:
        return "REJ" if "r" in history else "S0"
    return "RSTO" if "R" in history else "SF" if "F" in history else "S1"


def _seconds(microseconds: int) -> str:
    return "{}.{:06}".format(*divmod(microseconds, 10**6))
