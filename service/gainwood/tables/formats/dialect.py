"""The delimiter of a text file."""

import re

from gainwood.tables.values.numbers import read_number

_DELIMITERS = "\t;|,"
_LINES_SAMPLED = 100
_MOST_CHARACTERS_DETECTED = 16_384
_QUOTED = re.compile(r'(?<![^\t;|,\r\n ])"(?:[^"]++|"")*+"')
_DECLARATION = re.compile(r'"?sep=([\t -!#-~])"?[\t;|,]*[\r\n]', re.IGNORECASE)


def declared_delimiter(text: str) -> str | None:
    """From a first line such as `sep=;`, which Excel understands."""
    match = _DECLARATION.match(text)
    return match[1] if match else None


def without_quoted(text: str) -> str:
    return _QUOTED.sub("q", text) if '"' in text else text


def find_delimiter(sample: str, header_row: int | None) -> str:
    lines = re.split("\r\n?|\n", without_quoted(sample))[max((header_row or 0) - 1, 0) :]
    lines = [line for line in lines[:_LINES_SAMPLED] if line.strip()]
    counts = {mark: sum(mark in line for line in lines) for mark in _DELIMITERS}
    most = max(counts.values())
    candidates = [mark for mark in _DELIMITERS if counts[mark] == most]
    if not most:
        return ","
    if not any(mark in lines[0] for mark in candidates):
        only_numbers = all(read_number(line.strip()) for line in lines[1:])
        if only_numbers or 2 * most < len(lines):  # One column, with such marks in its values.
            return min(",;\t|", key=counts.__getitem__)
    # Of the marks that are in as many lines, a delimiter is in each equally often.
    candidates = [
        mark for mark in candidates if len({line.count(mark) for line in lines if mark in line}) == 1
    ] or candidates
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv  # Slow to import, and seldom needed.

    text = "\n".join(lines)[:_MOST_CHARACTERS_DETECTED].replace("\0", "")  # It raises at a NUL.
    dialect = clevercsv.Detector().detect(text, delimiters=candidates)
    return str(dialect.delimiter) if dialect and dialect.delimiter else candidates[0]
