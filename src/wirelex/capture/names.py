"""The names in single packets: DNS questions and answers, TLS server names and HTTP requests.

Each name gives a record and two lines of text: the name, then the request. A byte that is not printable ASCII is
written as `\\xNN`, and so is a backslash, or a dot inside a DNS label.
"""

import numpy as np

from wirelex.capture.octets import be16, be32, u8
from wirelex.capture.records import NAME_RECORD, Record, turn_round
from wirelex.kernels import inline, kernel, wide
from wirelex.schema.batch import NAME_KIND
from wirelex.schema.flows import TCP, UDP

MAX_NAME_BYTES = 255
MAX_REQUEST_BYTES = 2048

_QUESTION, _ANSWER, _TLS, _HTTP = (
    NAME_KIND.categories.to_list().index(kind) for kind in ("dns-question", "dns-answer", "tls", "http")
)
_NOTHING = -1
_DNS_PORT = 53
_ESCAPED_BYTES = 4
_LONGEST_METHOD = 16
_NEWLINE, _RETURN, _SPACE, _DOT, _COLON, _BACKSLASH, _X, _A, _Z, _SLASH, _OPEN, _CLOSE = b"\n\r .:\\xAZ/[]"
_LOWER_CASE = 0x20
_HOST, _HTTP_WORD = int.from_bytes(b"host"), int.from_bytes(b"HTTP")
_COMMON_METHODS = tuple(int.from_bytes(start) for start in (b"GET ", b"POST", b"HEAD", b"PUT "))


def find_names(data: np.ndarray, packets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the records, and for each a row of two strings."""
    names = np.empty(len(packets), NAME_RECORD)
    # A packet's two texts are parts of its payload that do not overlap.
    text = np.empty(_ESCAPED_BYTES * len(data) + 2 * len(packets), np.uint8)
    count, size = _find_names(data, packets, names, text)
    lines = str(text.data[:size], "ascii").split("\n")[:-1]
    return names[:count].copy(), np.array(lines, object).reshape(count, 2)


@kernel
def _find_names(data: np.ndarray, packets: np.ndarray, names: np.ndarray, text: np.ndarray) -> tuple[int, int]:
    count = size = 0
    for index in range(len(packets)):
        packet, name = packets[index], names[count]
        ends = packet.ends
        if packet.payload_seen < 12 or ends.protocol not in (TCP, UDP):
            continue
        at = wide(packet.payload_at)
        end = at + packet.payload_seen
        name.type, name.result, name.size = 0, 0, packet.segment.payload
        written = _NOTHING
        if _DNS_PORT in (ends.src_port, ends.dst_port):
            written = _dns(data, at, end, ends, name, text, size)
        if written == _NOTHING and ends.protocol == TCP:
            if be16(data, at) == 0x1603 and u8(data, at + 5) == 1:
                name.kind, written = _TLS, _client_hello(data, at, end, text, size)
            elif _is_capital(u8(data, at)):
                name.kind, written = _HTTP, _http_request(data, at, end, text, size)
        if written != _NOTHING:
            name.time, name.row, name.file = packet.time, packet.row, packet.file
            name.ends = ends
            if name.kind == _ANSWER:
                turn_round(name.ends)
            count, size = count + 1, written
    return count, size


@inline
def _is_capital(byte: int) -> bool:
    return _A <= byte <= _Z


@inline
def _write(data: np.ndarray, at: int, end: int, text: np.ndarray, size: int, lower: bool, is_label: bool) -> int:
    for index in range(at, end):
        byte = u8(data, index)
        if _SPACE <= byte < 0x7F and byte != _BACKSLASH and not (is_label and byte == _DOT):
            text[size] = byte | _LOWER_CASE if lower and _is_capital(byte) else byte
            size += 1
        else:
            text[size], text[size + 1] = _BACKSLASH, _X
            text[size + 2], text[size + 3] = _hex_digit(byte >> 4), _hex_digit(byte & 15)
            size += _ESCAPED_BYTES
    return size


@inline
def _hex_digit(value: int) -> int:
    return value + (0x30 if value < 10 else 0x57)


@inline
def _put(text: np.ndarray, size: int, byte: int) -> int:
    text[size] = byte
    return size + 1


@inline
def _write_host(data: np.ndarray, at: int, end: int, text: np.ndarray, size: int) -> int:
    if end > at and u8(data, end - 1) == _DOT:
        end -= 1
    return _put(text, _write(data, at, min(end, at + MAX_NAME_BYTES), text, size, True, False), _NEWLINE)


@inline
def _dns(data: np.ndarray, at: int, end: int, ends: Record, name: Record, text: np.ndarray, size: int) -> int:
    """Read the question of a standard query or of its answer."""
    if ends.protocol == TCP:
        name.size = be16(data, at)
        at += 2
        end = min(end, at + name.size)
    if at + 12 > end:
        return _NOTHING
    flags = be16(data, at + 2)
    is_answer = flags >> 15
    if flags >> 11 & 15 or be16(data, at + 4) != 1 or (ends.src_port if is_answer else ends.dst_port) != _DNS_PORT:
        return _NOTHING
    first = at = at + 12
    while at < end and u8(data, at):
        length = u8(data, at)
        # A longer label would be a pointer, and a first name has nothing before it to point to.
        if length > 63 or at + 1 + length > min(end, first + MAX_NAME_BYTES):
            return _NOTHING
        if at > first:
            size = _put(text, size, _DOT)
        size = _write(data, at + 1, at + 1 + length, text, size, True, True)
        at += 1 + length
    if at + 5 > end:
        return _NOTHING
    name.kind, name.type, name.result = (_ANSWER if is_answer else _QUESTION), be16(data, at + 1), flags & 15
    return _put(text, _put(text, size, _NEWLINE), _NEWLINE)


@inline
def _client_hello(data: np.ndarray, at: int, end: int, text: np.ndarray, size: int) -> int:
    at += 43  # the record's and the handshake's headers, the version and the random bytes
    for length_bytes in (1, 2, 1):  # the session, the ciphers and the compression methods
        if at + 2 > end:
            return _NOTHING
        at += length_bytes + (u8(data, at) if length_bytes == 1 else be16(data, at))
    at += 2
    while at + 9 <= end:
        if be16(data, at) == 0:  # the server_name extension
            after = at + 9 + be16(data, at + 7)
            if u8(data, at + 6) != 0 or after > end or after == at + 9:
                return _NOTHING
            return _put(text, _write_host(data, at + 9, after, text, size), _NEWLINE)
        at += 4 + be16(data, at + 2)
    return _NOTHING


@inline
def _line_end(data: np.ndarray, at: int, end: int) -> int:
    while at < end and u8(data, at) != _NEWLINE:
        at += 1
    return at


@inline
def _http_request(data: np.ndarray, at: int, end: int, text: np.ndarray, size: int) -> int:
    space = at
    while space < min(end, at + _LONGEST_METHOD) and _is_capital(u8(data, space)):
        space += 1
    if space < at + 3 or space + 1 >= end or u8(data, space) != _SPACE:
        return _NOTHING
    line_end = _line_end(data, space, end)
    target_end = line_end - (u8(data, line_end - 1) == _RETURN)
    version = target_end - len(" HTTP/1.1")
    if version > space and u8(data, version) == _SPACE and be32(data, version + 1) == _HTTP_WORD:
        target_end = version
    elif line_end < end or u8(data, space + 1) != _SLASH or be32(data, at) not in _COMMON_METHODS:
        return _NOTHING  # without a version, only a line that goes on past this packet is believed
    host, host_end = _host_header(data, line_end + 1, end)
    size = _write_host(data, host, host_end, text, size)
    return _put(text, _write(data, at, min(target_end, at + MAX_REQUEST_BYTES), text, size, False, False), _NEWLINE)


@inline
def _host_header(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """Where the host stands, without its port or an IPv6 address's brackets. Empty if this packet has none."""
    while at + 5 < end and u8(data, at) not in (_RETURN, _NEWLINE):
        line_end = _line_end(data, at, end)
        if be32(data, at) | 0x20202020 == _HOST and u8(data, at + 4) == _COLON and line_end < end:
            at += 5
            while at < line_end and u8(data, at) <= _SPACE:
                at += 1
            closer = _CLOSE if u8(data, at) == _OPEN else _COLON
            after = at = at + (closer == _CLOSE)
            while after < line_end and u8(data, after) > _SPACE and u8(data, after) != closer:
                after += 1
            return at, after
        at = line_end + 1
    return 0, 0
