"""Text from the traffic, made fit for a summary."""

from wirelex.detection.behaviour import Row
from wirelex.text import inert

_LONGEST = 100


def quoted(text: str) -> str:
    """Inert, and cut in the middle if long: a request's page is at its start and its payload mostly at its end."""
    text = inert(text)
    return f'"{text}"' if len(text) <= _LONGEST else f'"{text[: _LONGEST // 3]}...{text[-2 * _LONGEST // 3 :]}"'


def quoted_domain(row: Row) -> str:
    """The registered domain of a row that has the columns of `read_names`."""
    return quoted(row["name"].encode()[row["domain_at"] :].decode())
