"""The records that pass between the meter's kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wirelex.kernels import inline

# One element of a structured array. Kernels read and write its fields as attributes.
Record = Any

# Counts and offsets are signed: Numba makes a float of a variable that is signed in one branch and not in another.

FIN, SYN, RST, PSH, ACK, URG, ECE, CWR = (1 << bit for bit in range(8))


def layout(**fields: str | np.dtype) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


FRAME = layout(nanoseconds="i8", at="i4", captured="i4", length="u4", link="i4")

# What tells one flow from another.
ENDS = layout(src_hi="u8", src_lo="u8", dst_hi="u8", dst_lo="u8", src_port="u2", dst_port="u2", protocol="u1")

# What one packet adds to its flow.
SEGMENT = layout(payload="i4", ip_bytes="i4", sequence="u4", window="u2", header="u1", flags="u1")

PACKET = layout(
    time="i8",
    row="i8",
    ends=ENDS,
    segment=SEGMENT,
    file="i4",
    payload_at="i4",  # in the buffer that it was decoded from
    payload_seen="i4",  # bytes of the payload that were captured; 0 in a later fragment
    icmp_type="u1",
    icmp_code="u1",
    has_transport="u1",  # 0 in a later fragment
)

CLAIM_RECORD = layout(time="i8", row="i8", ends=ENDS, mac="u8", file="i4", reply="u1")

NAME_RECORD = layout(time="i8", row="i8", ends=ENDS, file="i4", size="i4", type="u2", result="u2", kind="u1")


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate`, which would copy records a field at a time."""
    dtype = parts[0].dtype
    return np.concatenate([part.view(f"V{dtype.itemsize}") for part in parts]).view(dtype)


@inline
def turn_round(ends: Record) -> None:
    ends.src_hi, ends.dst_hi = ends.dst_hi, ends.src_hi
    ends.src_lo, ends.dst_lo = ends.dst_lo, ends.src_lo
    ends.src_port, ends.dst_port = ends.dst_port, ends.src_port


@inline
def mix(value: np.uint64) -> np.uint64:
    value = (value ^ value >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return value ^ value >> np.uint64(29)


@inline
def hash_ends(ends: Record, key: np.uint64) -> np.uint64:
    """The same for both directions of a flow."""
    source = mix(mix(mix(ends.src_hi ^ key) + ends.src_lo) + np.uint64(ends.src_port))
    target = mix(mix(mix(ends.dst_hi ^ key) + ends.dst_lo) + np.uint64(ends.dst_port))
    return mix(source + target + np.uint64(ends.protocol))
