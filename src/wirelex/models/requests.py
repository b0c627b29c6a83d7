"""Reads HTTP request lines for injected SQL, script, paths and commands.

Each short run of decoded bytes has a learnt weight. A request scores as its heaviest stretch, in log odds of an attack,
so no amount of harmless text around a payload hides it.
"""

import numpy as np
import polars as pl

from wirelex.kernels import inline, kernel, wide
from wirelex.models import characters

RUNS = (1, 2, 3, 4, 6)  # the lengths of the runs, in bytes
SLOT_BITS = 17
WEIGHT_PER_UNIT = 16  # of log odds
FADING = 0.96  # with each byte, so that a long list does not add up to an attack
PRIOR = -8.0  # the log odds of a request with nothing against it

# No injection does without punctuation, a space in the target, a step up, or a path or a URL as a value.
MAY_INJECT = r"""[%'"<>;|`$(){}\\*+]|\.\.|=/|//| .* """

_PERCENT, _BACKSLASH, _U, _X, _ZERO, _SPACE, _NEWLINE = b"%\\ux0 \n"
_FOREIGN = 0x80
_HEX_VALUE = np.array([int(chr(byte), 16) if chr(byte) in "0123456789abcdefABCDEF" else -1 for byte in range(256)])
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _plain(byte: int) -> int:
    if byte >= _FOREIGN:
        return _FOREIGN
    character = chr(byte)
    return (
        _ZERO
        if character.isdigit()
        else _SPACE
        if character in "+\t\v\f"
        else ord(character.lower().replace("\r", "\n"))
    )


_PLAIN = np.array([_plain(byte) for byte in range(256)], np.uint8)


def attack_odds(requests: pl.Series) -> pl.Series:
    """The log odds that each request is an attack."""
    requests, which = characters.distinct_texts(requests)
    data, ends = characters.as_bytes(requests)
    return pl.Series(_odds(data, ends, characters.weights().requests)[which])


@inline
def _hex_number(text: np.ndarray, end: int, digits: int) -> int:
    """The number that ends at `end`; negative if it is none."""
    number = 0
    for at in range(end - digits, end):
        number = number << 4 | _HEX_VALUE[text[at]]
    return number


@inline
def _last_escape(text: np.ndarray, size: int) -> tuple[int, int]:
    """The length of the escape that ends `text`, and its byte, which is negative if there is none."""
    if size >= 3 and text[size - 3] == _PERCENT:
        return 3, _hex_number(text, size, 2)
    if size >= 4 and text[size - 4] == _BACKSLASH and text[size - 3] == _X:
        return 4, _hex_number(text, size, 2)
    if size >= 6 and text[size - 6] == _PERCENT and text[size - 5] == _U:
        return 6, min(_hex_number(text, size, 4), _FOREIGN)
    if size >= 2 and text[size - 2] >> 1 == 0x60 and text[size - 1] >> 6 == 2:  # overlong UTF-8
        return 2, (wide(text[size - 2]) & 1) << 6 | wide(text[size - 1]) & 0x3F
    return 0, -1


@inline
def decode(data: np.ndarray, first: int, end: int, text: np.ndarray) -> int:
    """Write one request to `text`, and give its size.

    Escapes are undone until none is left, so a log that undid one layer reads the same as the packet. Letters become
    lower case, and a run of digits, of blanks or of bytes beyond ASCII becomes one byte.
    """
    size = 0
    for at in range(first, end):
        text[size] = data[at]
        size += 1
        while _HEX_VALUE[text[size - 1]] >= 0 or text[size - 1] >= _FOREIGN:
            length, byte = _last_escape(text, size)
            if byte < 0:
                break
            size -= length - 1
            text[size - 1] = byte
    kept = 0
    for at in range(size):
        byte = wide(_PLAIN[text[at]])
        if not kept or byte != text[kept - 1] or byte not in (_ZERO, _SPACE, _FOREIGN):
            text[kept] = byte
            kept += 1
    return kept


@inline
def slot_of(latest: np.uint64, run: int) -> int:
    """Where the weight is of the last `run` of the eight `latest` bytes."""
    return wide(
        ((latest << np.uint64(64 - 8 * run) >> np.uint64(8)) + np.uint64(run)) * _MIXER >> np.uint64(64 - SLOT_BITS)
    )


@inline
def heaviest_stretch(text: np.ndarray, size: int, weights: np.ndarray) -> tuple[float, int, int]:
    """Its weight, its start and its end."""
    latest = np.uint64(0)
    best = weight = 0.0
    best_start = best_end = start = 0
    for at in range(size):
        latest = latest << np.uint64(8) | np.uint64(text[at])
        weight *= FADING
        if weight <= 0:
            weight, start = 0.0, at
        added = 0
        for run in RUNS:
            added += weights[slot_of(latest, run)]
        weight += added
        if weight > best:
            best, best_start, best_end = weight, start, at + 1
    return best, best_start, best_end


@kernel
def _odds(data: np.ndarray, ends: np.ndarray, weights: np.ndarray) -> np.ndarray:
    odds, text = np.empty(len(ends), np.float32), np.empty(len(data), np.uint8)
    for row in range(len(ends)):
        size = decode(data, ends[row - 1] if row else 0, ends[row], text)
        odds[row] = PRIOR + heaviest_stretch(text, size, weights)[0] / WEIGHT_PER_UNIT
    return odds
