"""One input, as a reader receives it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from wirelex.schema.ledger import InputRecord


@dataclass(frozen=True)
class Source:
    record: InputRecord  # its name, and the account that its reader keeps
    head: bytes  # its first bytes, decompressed: enough to recognise it
    open: Callable[[], AbstractContextManager[BinaryIO]]  # from the first byte, decompressed
    path: Path | None  # set where it is a plain file, which can be mapped or scanned in place
    once: bool = False  # a pipe: it can be opened one time only
