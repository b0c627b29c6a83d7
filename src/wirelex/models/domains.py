"""Reads DNS names: where the registered domain begins, and which labels look drawn at random.

A label's *randomness* is the log odds, in bits, of characters drawn evenly from its alphabet against a language model
of real names, which predicts each character from the two before it.
"""

import re
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from wirelex.kernels import inline, kernel, wide
from wirelex.models import characters

ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789-"
OTHER, EDGE, SYMBOLS = len(ALPHABET), len(ALPHABET) + 1, len(ALPHABET) + 2  # EDGE stands before a label
COST_PER_BIT = 16

_SYMBOL_OF = np.array([ALPHABET.find(chr(byte)) % (OTHER + 1) for byte in range(256)], np.uint8)
_LAST_HEX_LETTER, _FIRST_DIGIT, _HYPHEN = (ALPHABET.index(character) for character in "f0-")
_DOT, _BACKSLASH, _STAR, _BANG = b".\\*!"
_PUNYCODE = tuple(b"xn--")
_HUMAN_BITS = 12
_SHORTEST_DENSE = 6
_LONGEST_WORDS = 44  # a longer label is data, however it reads
_LONGEST_LOCAL_SUFFIX = 15

# Flags of a suffix, kept in the low bits of its hash. One with none only leads to longer suffixes.
_RULE, _WILDCARD, _EXCEPTION, _HOSTED, _FLAGS = 1, 2, 4, 8, 15
_SLOTS = 1 << 15
_SEED, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_RULE_LINE = re.compile(rb"^[!*a-z0-9][a-z0-9.-]*$", re.MULTILINE)
# Names for documentation, and other roots in which malware registers.
_UNOFFICIAL = (b"example", b"test", b"bit", b"bazar", b"coin", b"emc", b"lib")


def read_names(names: pl.Series) -> pl.DataFrame:
    """One row for each name.

    `domain`: one number for each registered domain; 0 where the name ends in data and not in a domain.
    `domain_at`: the bytes before it. `dense`: how many characters of those are in labels that look random.
    `public`: anyone may register such a domain. `hosted`: from a company, such as a CDN, and not from a registry.
    `randomness`: of the label that was registered.
    """
    names, which = characters.distinct_texts(names)
    data, ends = characters.as_bytes(names)
    columns: dict[str, np.ndarray] = {
        "domain": np.zeros(len(ends), np.uint64),
        "domain_at": np.zeros(len(ends), np.int32),
        "dense": np.zeros(len(ends), np.int32),
        "public": np.zeros(len(ends), np.bool_),
        "hosted": np.zeros(len(ends), np.bool_),
        "randomness": np.zeros(len(ends), np.float32),
    }
    _read(data, ends, _suffixes(), characters.weights().names, *columns.values())
    return pl.DataFrame({name: column[which] for name, column in columns.items()})


@cache
def _suffixes() -> np.ndarray:
    """The Public Suffix List as a hash table. Its few rules in other scripts are left out."""
    from publicsuffixlist import PSLFILE

    table = np.zeros(_SLOTS, np.uint64)
    registries, _, companies = Path(PSLFILE).read_bytes().partition(b"===BEGIN PRIVATE DOMAINS===")
    for flags, rules in (
        (0, [*_RULE_LINE.findall(registries), *_UNOFFICIAL]),
        (_HOSTED, _RULE_LINE.findall(companies)),
    ):
        ends = np.cumsum([len(rule) for rule in rules], dtype=np.int64)
        _add_rules(np.frombuffer(b"".join(rules), np.uint8), ends, flags, table)
    return table


@inline
def _label_before(data: np.ndarray, first: int, end: int, digest: np.uint64) -> tuple[int, np.uint64]:
    """Where the label that ends at `end` begins, and the hash of the suffix `digest` with that label before it."""
    digest = (digest ^ np.uint64(_DOT)) * _PRIME
    while end > first and data[end - 1] != _DOT:
        end -= 1
        digest = (digest ^ np.uint64(data[end])) * _PRIME
    return end, digest


@inline
def _slot(table: np.ndarray, digest: np.uint64) -> int:
    slot = wide(digest >> np.uint64(24)) & (_SLOTS - 1)
    while table[slot] and (table[slot] ^ digest) > _FLAGS:
        slot = (slot + 1) & (_SLOTS - 1)
    return slot


@kernel
def _add_rules(data: np.ndarray, ends: np.ndarray, flags: int, table: np.ndarray) -> None:
    for rule in range(len(ends)):
        first, at = ends[rule - 1] if rule else 0, ends[rule] + 1
        kind = _WILDCARD if data[first] == _STAR else _EXCEPTION if data[first] == _BANG else _RULE
        first += 2 if kind == _WILDCARD else 1 if kind == _EXCEPTION else 0
        digest = _SEED
        while at > first:
            at, digest = _label_before(data, first, at - 1, digest)
            table[_slot(table, digest)] |= digest & ~np.uint64(_FLAGS) | np.uint64(kind | flags if at == first else 0)


@inline
def _suffix(data: np.ndarray, first: int, end: int, table: np.ndarray) -> tuple[int, np.uint64, int]:
    """Where the public suffix begins, its hash, and its rule's flags: none if the list lacks the last label."""
    at, digest = _label_before(data, first, end, _SEED)
    found_at, found_digest, found_flags, parent = at, digest, 0, 0
    while True:
        entry = table[_slot(table, digest)]
        flags = wide(entry & np.uint64(_FLAGS))
        if flags & _EXCEPTION:
            return found_at, found_digest, parent
        if flags & (_RULE | _WILDCARD) or parent & _WILDCARD:
            found_at, found_digest, found_flags = at, digest, flags or parent
        if not entry or at == first:
            return found_at, found_digest, found_flags
        parent = flags
        at, digest = _label_before(data, first, at - 1, digest)


@inline
def _randomness(data: np.ndarray, at: int, end: int, costs: np.ndarray) -> tuple[float, int]:
    """Of one label, and its length. An escaped byte is one character."""
    earlier = last = EDGE
    cost = length = digits = late_letters = hyphens = others = 0
    while at < end:
        symbol = wide(_SYMBOL_OF[data[at]])
        at += 4 if data[at] == _BACKSLASH else 1
        cost += costs[earlier, last, symbol]
        earlier, last = last, symbol
        length += 1
        digits += _FIRST_DIGIT <= symbol < _HYPHEN
        late_letters += _LAST_HEX_LETTER < symbol < _FIRST_DIGIT
        hyphens += symbol == _HYPHEN
        others += symbol == OTHER
    even_bits = 6.0 if others else 4.7 if not digits else 5.17 if late_letters else 4.0
    # Many real names have a hyphen or are little more than a number, and few generators make such names.
    is_human = hyphens > 0 or length - digits <= 1
    return cost / COST_PER_BIT - length * even_bits - is_human * _HUMAN_BITS, length


@inline
def _dense(data: np.ndarray, at: int, end: int, costs: np.ndarray) -> int:
    dense = 0
    while at < end:
        label_end, digits = at, 0
        while label_end < end and data[label_end] != _DOT:
            digits += _FIRST_DIGIT <= _SYMBOL_OF[data[label_end]] < _HYPHEN
            label_end += 1
        if label_end - at >= _SHORTEST_DENSE:
            randomness, length = _randomness(data, at, label_end, costs)
            if length >= _SHORTEST_DENSE and (randomness > 0 or length > _LONGEST_WORDS or 2 * digits > length):
                dense += length
        at = label_end + 1
    return dense


@inline
def _is_punycode(data: np.ndarray, at: int, end: int) -> bool:
    return end - at > 4 and (data[at], data[at + 1], data[at + 2], data[at + 3]) == _PUNYCODE


@kernel
def _read(
    data: np.ndarray, ends: np.ndarray, table: np.ndarray, costs: np.ndarray, domain: np.ndarray,
    domain_at: np.ndarray, dense: np.ndarray, public: np.ndarray, hosted: np.ndarray, randomness: np.ndarray,
) -> None:  # fmt: skip
    for row in range(len(ends)):
        first, end = ends[row - 1] if row else 0, ends[row]
        at, digest, flags = _suffix(data, first, end, table)
        if not flags and end - at > _LONGEST_LOCAL_SUFFIX:
            at, digest = end, np.uint64(0)
        elif at > first:
            label_end = at - 1
            at, digest = _label_before(data, first, label_end, digest)
            public[row], hosted[row] = flags != 0, flags & _HOSTED != 0
            if not _is_punycode(data, at, label_end):
                randomness[row] = _randomness(data, at, label_end, costs)[0]
        domain[row], domain_at[row], dense[row] = digest, at - first, _dense(data, first, at, costs)
