"""A ready tree never changes, so a position in what it gives is a stable cursor."""

from gainwood.errors import InvalidOption

_MOST_DIGITS = 10


def position_of(cursor: str | None) -> int:
    if cursor is None:
        return 0
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) <= _MOST_DIGITS):
        raise InvalidOption("This `cursor` was not given by this route. Send the last page's `next`.", option="cursor")
    return int(cursor)
