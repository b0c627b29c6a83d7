"""TCP's flags as flow exporters give them: all that were set in any packet."""

import polars as pl

# The kernels in `connections` compile these in, but they are fixed by the protocol.
FIN, SYN, RST, PSH, ACK = (1 << bit for bit in range(5))
_LETTERS = {"F": FIN, "S": SYN, "R": RST, "P": PSH, "A": ACK}


def flags_in(letters: pl.Expr) -> pl.Expr:
    """From their initials, in any order and among any other characters."""
    bits = (letters.str.contains(letter, literal=True).cast(pl.UInt8) * bit for letter, bit in _LETTERS.items())
    return pl.sum_horizontal(bits, ignore_nulls=False)
