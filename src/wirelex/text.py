"""Values as people read them."""

import textwrap
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def inert(text: str) -> str:
    """The text with control characters, direction marks and other invisibles spelt out as escapes."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def wrapped(line: str, width: int, indent: int) -> list[str]:
    """Lines with a hanging indent. Addresses and names stay whole, to be copied."""
    return textwrap.wrap(
        line, max(width, 1), subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )


def counted(number: int, plural: str) -> str:
    """Such as "1 flow" or "1,200 flows"."""
    return f"{number:,} {plural.removesuffix('s') if number == 1 else plural}"


def moment(microseconds: int) -> datetime:
    """A ledger's time as a date. A damaged file's times are held to the years that can be shown."""
    return _EPOCH + timedelta(microseconds=min(max(microseconds, -(6 * 10**16)), 25 * 10**16))


def clock(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def span(first: datetime, last: datetime) -> str:
    """Two UTC times, without repeating what they share."""
    start, end = clock(first), clock(last)
    if start == end:
        return start
    return f"{start} to {end.removeprefix(start[:11])}"


def duration(length: timedelta) -> str:
    seconds = length.total_seconds()
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 1 else "<1 s"
