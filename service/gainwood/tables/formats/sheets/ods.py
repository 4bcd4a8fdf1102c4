"""The outline of an ods workbook, in which one element can stand for any number of rows, cells or spaces."""

import zipfile
from xml.parsers import expat

from gainwood.tables.formats.sheets.outline import Outline
from gainwood.tables.options import Limits

CONTENT_PART = "content.xml"

_CELLS = ("table:table-cell", "table:covered-table-cell")
_VALUES = frozenset(
    f"office:{name}" for name in ("value-type", "value", "string-value", "date-value", "time-value", "boolean-value")
)


def outline_of_ods(archive: zipfile.ZipFile, limits: Limits) -> Outline:
    walk, parser = _Walk(Outline(limits)), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = walk.start, walk.end, walk.text
    with archive.open(CONTENT_PART) as content:
        parser.ParseFile(content)
    return walk.outline


class _Walk:
    """Like calamine, it knows the elements by their customary prefixes."""

    def __init__(self, outline: Outline) -> None:
        self.outline, self._sheet = outline, ""
        self._row = self._column = self._height = self._width = self._n_filled = 0
        self._n_rows = self._n_copies = 1

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _CELLS:
            self._cell(attributes)
        elif tag == "table:table-row":
            self._column, self._n_rows = 0, _count(attributes, "table:number-rows-repeated")
        elif tag == "text:s":
            self.outline.add_text(_count(attributes, "text:c") * self._n_copies)
        elif tag == "table:table":
            self._sheet = attributes.get("table:name", "")
            self._row = self._height = self._width = self._n_filled = 0

    def end(self, tag: str) -> None:
        if tag == "table:table-row":
            self._row, self._n_copies = self._row + self._n_rows, 1
        elif tag == "table:table":
            self.outline.add_sheet(self._height, self._width, self._n_filled)

    def text(self, text: str) -> None:
        if not text.isspace():
            self.outline.add_text(len(text) * self._n_copies)

    def _cell(self, attributes: dict[str, str]) -> None:
        position, n_columns = (self._row, self._column), _count(attributes, "table:number-columns-repeated")
        self._column += n_columns
        self._n_copies = self._n_rows * n_columns
        has_value = not _VALUES.isdisjoint(attributes)
        if not has_value and "table:formula" not in attributes:
            return
        self._height, self._width = self._row + self._n_rows, max(self._width, self._column)
        self._n_filled += self._n_copies
        self.outline.limits.check_shape(self._height - 1, self._width, "sheet")
        self.text(attributes.get("office:string-value", "") + attributes.get("table:formula", ""))
        if not has_value:
            self.outline.uncalculated.setdefault(self._sheet, []).append(position)
        if (n_spanned := _count(attributes, "table:number-rows-spanned")) > 1:
            last = self._row + n_spanned - 1, position[1]
            self.outline.merged.setdefault(self._sheet, []).append((position, last))


def _count(attributes: dict[str, str], name: str) -> int:
    return max(int(attributes.get(name, 1)), 1)
