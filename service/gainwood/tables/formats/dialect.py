"""The delimiter of a text file, and whether its quotes tell text from missing values."""

import re
from collections import Counter
from collections.abc import Sequence

from gainwood.tables.layout.header import is_quantity, is_word
from gainwood.tables.values.numbers import read_number

_DELIMITERS = "\t;|,"
_LINES_SAMPLED = 100
_MOST_CHARACTERS_DETECTED = 16_384
_REGULAR_SHARE = 0.9
_QUOTED = re.compile(r'(?<![^\t;|,\r\n ])"(?:[^"]++|"")*+"')
_DECLARATION = re.compile(r'"?sep=([\t -!#-~])"?[\t;|,]*[\r\n]', re.IGNORECASE)
_QUOTED_NAMES = re.compile("q( +q)+ *")  # As `without_quoted` leaves them.
_ALIGNED_NUMBERS = re.compile(r"[0-9.] {2,}-?[0-9]|[0-9]\t{2,}-?[0-9]")


def declared_delimiter(text: str) -> str | None:
    """From a first line such as `sep=;`, which Excel understands."""
    match = _DECLARATION.match(text)
    return match[1] if match else None


def without_quoted(text: str, stand_in: str = "q") -> str:
    return _QUOTED.sub(stand_in, text) if '"' in text else text


def find_delimiter(sample: str, header_row: int | None) -> str:
    """A space stands for any run of spaces and tabs."""
    lines = re.split("\r\n?|\n", without_quoted(sample))[max((header_row or 0) - 1, 0) :]
    lines = [line for line in lines[:_LINES_SAMPLED] if line.strip()]
    if _is_split_by_spaces(lines) or (sample.startswith('"') and lines and _QUOTED_NAMES.fullmatch(lines[0])):
        return " "
    counts = {mark: sum(mark in line for line in lines) for mark in _DELIMITERS}
    most = max(counts.values())
    candidates = [mark for mark in _DELIMITERS if counts[mark] == most]
    if not most:
        return ","
    if "," in candidates and (rival := next((mark for mark in "\t;|" if _outranks_commas(mark, lines)), None)):
        return rival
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


def _regular_rows(rows: Sequence[list[str]]) -> tuple[int, list[list[str]]]:
    """The rows of the usual width and where they start, if nearly all from there on have it, and it is above 1."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0
    regular = [cells for cells in rows if len(cells) == width]
    if width < 2 or len(regular) < 2:
        return 0, []
    start = rows.index(regular[0])
    return start, regular if len(regular) >= int(_REGULAR_SHARE * (len(rows) - start)) else []


def _has_quantities(rows: Sequence[list[str]]) -> bool:
    """Whether some column holds numbers or dates, and no word."""
    return any(any(map(is_quantity, cells)) and not any(map(is_word, cells)) for cells in zip(*rows, strict=True))


def _outranks_commas(mark: str, lines: list[str]) -> bool:
    """Names and decimal numbers often hold commas. They seldom hold another mark equally often in every line."""
    start, rows = _regular_rows([line.split(mark) for line in lines])
    if not rows or len(rows) < len(lines) / 2 or any(map(is_quantity, rows[0])):
        return False
    return _has_quantities(rows[1:]) or not any("," in line for line in lines[:start])


def _is_split_by_spaces(lines: list[str]) -> bool:
    """Whether the lines are rows of cells, and not one column of values such as `Ann Lee` or `36 months`."""
    lines = [line for line in lines if not line.startswith("#")]
    start, rows = _regular_rows([line.split() for line in lines])
    if len(rows) < max(len(lines) / 2, 2):
        return False
    table = [line for line in lines[start:] if len(line.split()) == len(rows[0])]
    marked = [cell for cells in rows for cell in cells if re.search("[;|,]", cell)]
    if marked and (not all(map(read_number, marked)) or all("," in line for line in table)):
        return False
    if any("\t" in line for line in table):  # Tabs alone are delimiters in their own right, unless they only align.
        is_tsv = len({line.count("\t") for line in table}) == 1 and not any("  " in line for line in table)
        if is_tsv or not any(map(_ALIGNED_NUMBERS.search, table)) or ("\t" in lines[0] and is_word(rows[0][0])):
            return False
    first, data = rows[0], rows[1:]
    if all(is_quantity(" ".join(cells)) for cells in data) and not any("  " in line.strip() for line in table):
        return False
    if start and any(map(is_quantity, first)):
        return False
    n_values = [len(set(cells)) for cells in zip(*data, strict=True)]
    if len(first) == 2 and min(n_values) == 1 and any(is_word(cell) for cells in data for cell in cells):
        return False
    if _has_quantities(data):
        return True
    # Among words, a cell must vary apart from its neighbours: `New York` and `San Jose` do not.
    is_mixed = len(set(map(tuple, data))) > max(n_values)
    return not start and is_mixed and (len(first) > 2 or 2 * max(n_values) <= len(data))


def quotes_all_text(sample: str, delimiter: str) -> bool:
    """Whether the file is as R writes it, so that a bare NA is no text."""
    if not sample.startswith('"'):
        return False
    bare = without_quoted(sample[:_MOST_CHARACTERS_DETECTED], "")
    bare = bare[: max(bare.rfind("\n"), bare.rfind("\r"), 0)].partition('"')[0]  # The sample may end within a cell.
    lettered = set(re.findall(rf"(?<![^\r\n{re.escape(delimiter)}])[^\W\d][^\r\n{re.escape(delimiter)}]*", bare))
    return not any(is_word(cell) for cell in lettered - {"TRUE", "FALSE"})


def without_bare_na(record: str, delimiter: str) -> str:
    end = rf"\r\n{re.escape(delimiter)}"
    return re.sub(rf'(?<![^{end}])(?:( *"(?:[^"]++|"")*+")|NA(?![^{end}]))', lambda match: match[1] or "?", record)


def with_plain_spaces(line: str) -> str:
    """A line whose cells are set off by spaces and tabs, with only spaces between its cells and none around them."""
    if "\t" in line or "\xa0" in line:
        line = re.sub(r'("[^"]*")|[\t\xa0]', lambda match: match[1] or " ", line)
    return line.strip() + "\n"
