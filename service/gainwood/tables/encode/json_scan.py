"""Extracts the cells of a JSON array from its bytes, without a Python object for each.

A number in a numeric column goes straight to its place. Any other cell is a *token*, which is handed to the JSON
decoder once, however often the column repeats it:

    [[1.5, "red"], ["NA", "red"]]  ->  numbers 1.5 NaN   tokens  ·  1   values  "red" "NA"
                                                                 0  0   owners    1    0

The kernel checks no syntax and no bounds of the text, so it takes only `msgspec.Raw`, which the decoder has checked.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from gainwood.kernels import Bytes, Flags, Floats, Ints, inline_kernel, lean_kernel, signed, unsigned
from gainwood.tables.encode.json_numbers import number_at
from gainwood.tables.spec import MISSING

# [{"a": 1, "b": 2}, {"a": 3, "b": 4}], [[1, 2], [3, 4]], [1, 2, 3, 4] and [[1, 3], [2, 4]].
OBJECTS, ARRAYS, FLAT, COLUMNS = range(4)
# Besides a column's number, the owner of a token.
UNUSED, UNKNOWN_KEY = -1, -2
# In `tokens`, where the token of number n is n + _FIRST_TOKEN.
_LEFT_OUT, _IN_PLACE, _FIRST_TOKEN = range(3)

_QUOTE, _BACKSLASH, _COMMA, _COLON, _SPACE, _NINE, _MINUS, _N = b'"\\,: 9-n'
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_TO_BRACE = _OPEN_OBJECT - _OPEN_ARRAY  # The one bit that tells a brace from a bracket.
_COLUMN, _TAKES_NUMBER, _KEY_START, _KEY_STOP = range(4)  # Of a place.
_STOP, _OWNER, _RECENT = range(3)  # Of a note.
_MOST_RECENT = 2**16
_MOST_BYTES = 2**31 - 3

_decode = msgspec.json.Decoder().decode


class Places(NamedTuple):
    """Which column each position or key of a row stands for. Keys are in a hash table with linear probing."""

    table: Ints
    keys: Bytes
    n_columns: int
    n_ordered: int  # The first columns, which have a row in `numbers`.

    @classmethod
    def of(cls, columns: Sequence[int] | Mapping[bytes, int], takes_number: Sequence[bool], n_ordered: int) -> "Places":
        """`columns` has them by position, or by key as JSON text."""
        flags, keys = [*takes_number, True], bytearray()  # The last is that of UNUSED.
        if isinstance(columns, Sequence):
            table = [(column, flags[column], 0, 0) for column in columns]
        else:
            table = [(UNKNOWN_KEY, True, 0, 0)] * (4 * len(columns) + 1)
            for key, column in columns.items():
                place = _hash(np.frombuffer(key, np.uint8), 0, len(key), 0, len(table))
                while table[place][_KEY_STOP]:
                    place = (place + 1) % len(table)
                table[place] = column, flags[column], len(keys), len(keys) + len(key)
                keys += key
        return cls(np.array(table, np.int32).reshape(-1, 4), np.array(keys, np.uint8), len(takes_number), n_ordered)


@dataclass(slots=True)
class Scanned:
    numbers: Floats  # (n_ordered, n_rows). Of no meaning where a cell is a token, or is left out.
    tokens: Ints  # (n_columns, n_rows)
    values: list[Any]  # Of the tokens.
    owners: list[int]
    is_complete: bool  # No row leaves out a column.
    written: Any = b"[]"  # The tokens as a JSON array.

    def texts(self) -> list[msgspec.Raw]:
        return msgspec.json.decode(self.written, type=list[msgspec.Raw])

    def as_sent(self) -> list[list[Any]]:
        """Each column's values, if all of its cells are tokens."""
        return [list(map(self.values.__getitem__, own)) for own in (self.tokens - _FIRST_TOKEN).tolist()]

    def fill(self, numbers: Floats, codes: Ints, cells: Floats) -> Flags:
        """Put each token's cell in its places. Returns for each column whether some row leaves it out."""
        left_out = np.zeros(len(self.tokens), np.bool_)
        _fill(self.tokens, cells, numbers, codes, left_out)
        return left_out


def scan(array: msgspec.Raw, form: int, places: Places, most_rows: int, n_rows: int | None = None) -> Scanned | None:
    """None unless it has this form and from 1 to `most_rows` rows. FLAT and COLUMNS need `n_rows`."""
    text = np.frombuffer(array, np.uint8)
    room = n_rows if n_rows is not None else _count(text, _OPEN_ARRAY if form == ARRAYS else _OPEN_OBJECT)
    if not 0 < room <= most_rows or len(text) > _MOST_BYTES:
        return None
    numbers, tokens = np.zeros((places.n_ordered, room)), np.zeros((places.n_columns, room), np.int32)
    # Room for the worst case. Only what is written to takes memory.
    written, notes = np.empty(len(text) + 2, np.uint8), np.empty((len(text) // 2 + 2, 3), np.int32)
    found, n_cells, n_tokens = _scan(text, form, places.table, places.keys, numbers, tokens, written, notes)
    if found < room:
        if not found or n_rows is not None:
            return None
        numbers, tokens = numbers[:, :found].copy(), tokens[:, :found].copy()
    if not n_tokens:
        return Scanned(numbers, tokens, [], [], n_cells == tokens.size)
    values, owners = written[: notes[n_tokens, _STOP]].data, notes[1 : n_tokens + 1, _OWNER].tolist()
    return Scanned(numbers, tokens, _decode(values), owners, n_cells == tokens.size, values)


@lean_kernel
def _count(text: Bytes, opening: int) -> int:
    """At least the number of rows, which start with this byte."""
    count = 0
    for at in range(1, len(text)):
        count += text[unsigned(at)] == np.uint8(opening)
    return count


@lean_kernel
def _hash(text: Bytes, start: int, stop: int, seed: int, size: int) -> int:
    mixed = seed & 0xFFFFFFFF
    for at in range(start, stop):
        mixed = mixed * 257 + signed(text[unsigned(at)]) & 0xFFFFFFFF
    return (mixed * 0x61C88647 & 0xFFFFFFFF) * size >> 32


@inline_kernel
def _is_same(text: Bytes, start: int, stop: int, other: Bytes, other_start: int, other_stop: int) -> bool:
    if stop - start != other_stop - other_start:
        return False
    while start < stop and text[unsigned(start)] == other[unsigned(other_start)]:
        start, other_start = start + 1, other_start + 1
    return start == stop


@inline_kernel
def _next(text: Bytes, at: int) -> int:
    """The next value, key or closing bracket."""
    while text[unsigned(at)] <= _SPACE or text[unsigned(at)] == _COMMA or text[unsigned(at)] == _COLON:
        at += 1
    return at


@inline_kernel
def _end_of(text: Bytes, at: int) -> int:
    """Of the value that starts here."""
    depth = 0
    while True:
        byte = text[unsigned(at)]
        at += 1
        if byte == _QUOTE:
            while text[unsigned(at)] != _QUOTE:
                if text[unsigned(at)] == _BACKSLASH:
                    at += 1
                at += 1
            at += 1
        elif byte | _TO_BRACE == _OPEN_OBJECT:
            depth += 1
        elif byte | _TO_BRACE == _CLOSE_OBJECT:
            depth -= 1
        elif not depth:
            byte = text[unsigned(at)]
            if byte > _SPACE and byte != _COMMA and byte | _TO_BRACE != _CLOSE_OBJECT:
                continue
        if not depth:
            return at


@inline_kernel
def _token(text: Bytes, start: int, stop: int, owner: int, written: Bytes, notes: Ints, n_tokens: int) -> int:
    """Its number, counted from 1. A new one is added to the JSON array in `written`.

    `_RECENT` remembers one token for each hash, and starts as any numbers. One that it forgets is only decoded twice.
    """
    place = unsigned(_hash(text, start, stop, owner, min(len(notes), _MOST_RECENT)))
    token = signed(notes[place, _RECENT])
    if 0 < token <= n_tokens and notes[token, _OWNER] == owner:
        first, last = signed(notes[token - 1, _STOP]), signed(notes[token, _STOP] - 1)
        if _is_same(text, start, stop, written, first, last):
            return token
    token, end = n_tokens + 1, signed(notes[n_tokens, _STOP])
    written[end - 1] = _COMMA if n_tokens else _OPEN_ARRAY
    for at in range(start, stop):
        written[unsigned(end + at - start)] = text[unsigned(at)]
    written[end + stop - start] = _CLOSE_ARRAY
    notes[token, _STOP], notes[token, _OWNER], notes[place, _RECENT] = end + stop - start + 1, owner, token
    return token


@lean_kernel
def _scan(
    text: Bytes, form: int, places: Ints, keys: Bytes, numbers: Floats, tokens: Ints, written: Bytes, notes: Ints
) -> tuple[int, int, int]:
    """The numbers of rows, of the columns' cells and of tokens. No rows if the text has another form."""
    n_rows = tokens.shape[1]
    n_outer, n_inner = (len(places), n_rows) if form == COLUMNS else (n_rows, len(places))
    opening = _OPEN_OBJECT if form == OBJECTS else _OPEN_ARRAY
    outer, n_cells, n_tokens, notes[0, _STOP] = signed(0), signed(0), signed(0), 1
    if text[0] != _OPEN_ARRAY or not n_inner:
        return 0, 0, 0
    at = _next(text, signed(1))
    while text[unsigned(at)] != _CLOSE_ARRAY:
        if outer == n_outer or (form != FLAT and text[unsigned(at)] != opening):
            return 0, 0, 0
        at, inner = _next(text, at + (form != FLAT)), signed(0)
        while text[unsigned(at)] | _TO_BRACE != _CLOSE_OBJECT and (form == OBJECTS or inner < n_inner):
            row, place = (inner, outer) if form == COLUMNS else (outer, inner)
            if form == OBJECTS:
                stop = _end_of(text, at)
                place = _hash(text, at, stop, signed(0), len(places))
                while places[place, _KEY_STOP] and not _is_same(
                    text, at, stop, keys, signed(places[place, _KEY_START]), signed(places[place, _KEY_STOP])
                ):
                    place = place + 1 if place + 1 < len(places) else 0
                if not places[place, _KEY_STOP]:
                    n_tokens = max(n_tokens, _token(text, at, stop, signed(UNKNOWN_KEY), written, notes, n_tokens))
                at = _next(text, stop)
            column, first = max(signed(places[unsigned(place), _COLUMN]), UNUSED), text[unsigned(at)]
            number, token = np.nan, signed(_IN_PLACE)
            if places[unsigned(place), _TAKES_NUMBER] and _MINUS <= first <= _NINE:
                number, stop = number_at(text, at)
                is_token = np.isnan(number)
            else:
                stop = _end_of(text, at)
                is_token = first != (_QUOTE if column == UNUSED else _N if column < len(numbers) else 0)
            if is_token:  # Also of an unused column, since the decoder may refuse it.
                token = _token(text, at, stop, column, written, notes, n_tokens)
                n_tokens, token = max(n_tokens, token), token - 1 + _FIRST_TOKEN
            if column != UNUSED:
                if tokens[unsigned(column), unsigned(row)] != _LEFT_OUT:
                    return 0, 0, 0
                tokens[unsigned(column), unsigned(row)], n_cells = token, n_cells + 1
                if column < len(numbers):
                    numbers[unsigned(column), unsigned(row)] = number
            at, inner = _next(text, stop), inner + 1
        is_closed = text[unsigned(at)] | _TO_BRACE == _CLOSE_OBJECT
        if (form != OBJECTS and inner < n_inner) or (form != FLAT and not is_closed):
            return 0, 0, 0
        at, outer = _next(text, at + (form != FLAT)), outer + 1
    return (n_rows * (outer == n_outer) if form == COLUMNS else outer), n_cells, n_tokens


@lean_kernel
def _fill(tokens: Ints, cells: Floats, numbers: Floats, codes: Ints, left_out: Flags) -> None:
    for column in range(len(tokens)):
        for row in range(tokens.shape[1]):
            token = tokens[column, row]
            left_out[column] |= token == _LEFT_OUT
            if column >= len(numbers):
                codes[column - len(numbers), row] = MISSING if token == _LEFT_OUT else cells[token - _FIRST_TOKEN]
            elif token != _IN_PLACE:
                numbers[column, row] = np.nan if token == _LEFT_OUT else cells[token - _FIRST_TOKEN]
