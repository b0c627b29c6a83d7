"""Made-up logs and exports, and shortcuts for reading them."""

import ipaddress
import json
import struct

from tests.readers.tables import saved, traffic_of
from wirelex.schema.public import with_address_text

T0 = 1_700_000_000
CLIENT, SERVER = "10.0.0.1", "10.0.0.2"
KEY = {"ts": T0 + 0.25, "uid": "C1", "id.orig_h": CLIENT, "id.orig_p": 40000, "id.resp_h": SERVER, "id.resp_p": 80}
CONN = KEY | {"proto": "tcp", "duration": 2.0, "orig_bytes": 100, "resp_bytes": 900, "conn_state": "SF"}
CONN |= {"history": "ShADadFf", "orig_pkts": 6, "orig_ip_bytes": 420, "resp_pkts": 4, "resp_ip_bytes": 1116}


def zeek_text(path, *rows):
    header = f"#separator \\x09\n#unset_field\t-\n#path\t{path}\n#fields\t" + "\t".join(rows[0]) + "\n"
    lines = ("\t".join("-" if value is None else str(value) for value in row.values()) + "\n" for row in rows)
    return header + "".join(lines) + "#close\t2023-11-14-23-00-00\n"


def json_text(*rows):
    return "".join(json.dumps({key: value for key, value in row.items() if value is not None}) + "\n" for row in rows)


class Read:
    """What `read_traffic` makes of some inputs, as lists of rows with addresses as text."""

    def __init__(self, inputs, **options):
        _, flows, names, self.ledger = traffic_of(inputs, **options)
        self.flows, self.names = (with_address_text(rows).to_dicts() for rows in (flows, names))
        self.record = self.ledger.inputs[0]

    @classmethod
    def of(cls, folder, content, name="log"):
        return cls(saved(folder / name, content))


def columns(rows, *names):
    return [tuple(row[name] for name in names) if names[1:] else row[names[0]] for row in rows]


def address(text):
    return ipaddress.ip_address(text).packed


def flow_set(number, body):
    return struct.pack("!HH", number, 4 + len(body)) + body


def specifiers(fields):
    """A field is an element and a length, and may have an enterprise number after them."""
    return b"".join(
        struct.pack("!HHI", element | 0x8000, length, *more) if more else struct.pack("!HH", element, length)
        for element, length, *more in fields
    )


def template(version, number, fields):
    return flow_set(0 if version == 9 else 2, struct.pack("!HH", number, len(fields)) + specifiers(fields))


def options_template(version, number, scopes, fields):
    sizes = (4 * len(scopes), 4 * len(fields)) if version == 9 else (len(scopes + fields), len(scopes))
    return flow_set(1 if version == 9 else 3, struct.pack("!HHH", number, *sizes) + specifiers(scopes + fields))


def data(number, fields, *records):
    """A value is a number, an address, or its own bytes."""
    values = (
        value if isinstance(value, bytes) else address(value) if isinstance(value, str) else value.to_bytes(field[1])
        for record in records
        for field, value in zip(fields, record, strict=True)
    )
    return flow_set(number, b"".join(values))


def message(version, *sets, time=T0, uptime=100_000, domain=1):
    body = b"".join(sets)
    if version == 9:
        return struct.pack("!HHIIII", 9, len(sets), uptime, time, 0, domain) + body
    return struct.pack("!HHIII", 10, 16 + len(body), time, 0, domain) + body


def capture_of(*payloads, exporter="192.0.2.1"):
    """A pcap of UDP datagrams on a raw IP link. A payload may be paired with its own exporter."""
    packets = [struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)]
    for payload, source in (each if isinstance(each, tuple) else (each, exporter) for each in payloads):
        ip = struct.pack("!BxHHHBBH", 0x45, 28 + len(payload), 0, 0, 64, 17, 0) + address(source) + address("192.0.2.9")
        packet = ip + struct.pack("!HHHH", 50000, 2055, 8 + len(payload), 0) + payload
        packets.append(struct.pack("<IIII", T0, 0, len(packet), len(packet)) + packet)
    return b"".join(packets)
