"""Numbers from a byte array. The caller has checked that the bytes are there."""

import numpy as np

from wirelex.kernels import inline, wide


@inline
def u8(data: np.ndarray, at: int) -> int:
    return wide(data[np.uint64(at)])  # an unsigned index spares the test for a negative one


@inline
def be16(data: np.ndarray, at: int) -> int:
    return u8(data, at) << 8 | u8(data, at + 1)


@inline
def be32(data: np.ndarray, at: int) -> int:
    return be16(data, at) << 16 | be16(data, at + 2)


@inline
def be64(data: np.ndarray, at: int) -> np.uint64:
    return np.uint64(be32(data, at) << 32 | be32(data, at + 4))


@inline
def ordered16(data: np.ndarray, at: int, big_endian: bool) -> int:
    return be16(data, at) if big_endian else u8(data, at + 1) << 8 | u8(data, at)


@inline
def ordered32(data: np.ndarray, at: int, big_endian: bool) -> int:
    if big_endian:
        return be32(data, at)
    return u8(data, at + 3) << 24 | u8(data, at + 2) << 16 | u8(data, at + 1) << 8 | u8(data, at)
