"""The outline of an xlsx workbook. The size that a sheet declares can be wrong, so its cells are searched."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from xml.etree import ElementTree

from gainwood.tables.formats.archive import content_of
from gainwood.tables.formats.sheets.outline import Outline, Position
from gainwood.tables.options import Limits

WORKBOOK_PART = "xl/workbook.xml"

_REFERENCE = rb""" r=["']([A-Za-z]{1,7})([0-9]{1,10})["']"""
_FILLED_CELL = re.compile(_REFERENCE + rb"[^<>/]*>")
_FORMULA = re.compile(
    rb"<(?:\w+:)?c( [^<>]*)>\s*<(?:\w+:)?f\b(?:[^<>]*/>|[^<>]*>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?(v|is)\b[^<>]*>([^<]*))?"
)
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ />]")
_SHARED_TEXT_USED = re.compile(rb""" t=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]{1,10})<""")
_TEXT_RESULT = re.compile(rb""" t=["'](str|inlineStr)["']""")
_PIECE_BYTES = 2**22


def outline_of_xlsx(archive: zipfile.ZipFile, limits: Limits) -> Outline:
    outline, uses = Outline(limits), Counter[bytes]()
    with_formulas = []
    for part in archive.namelist():
        if part.lower().endswith(".xml"):
            height = width = n_filled = 0
            has_formulas = False
            for text in _pieces(archive, part):
                uses.update(_SHARED_TEXT_USED.findall(text))
                has_formulas = has_formulas or b"f>" in text
                if cells := _FILLED_CELL.findall(text):
                    letters, numbers = zip(*cells, strict=True)
                    height, n_filled = max(height, *map(int, set(numbers))), n_filled + len(cells)
                    width = max(width, *map(_column_number, set(letters)))
                    limits.check_shape(height - 1, width, "sheet")
            outline.add_sheet(height, width, n_filled)
            with_formulas += [part] * (has_formulas and n_filled > 0)
    outline.add_text(_copied_bytes(archive, uses))
    if with_formulas:
        workbook = ElementTree.fromstring(content_of(archive, WORKBOOK_PART))
        names = _sheet_names(archive, workbook)
        awaits_calculation = any(each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iterfind("{*}calcPr"))
        for part in with_formulas:
            name = names.get(PurePosixPath(part).name.lower(), "")
            outline.uncalculated[name] = _uncalculated(archive, part, awaits_calculation=awaits_calculation)
    return outline


def _pieces(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Each ends with a cell, or failing that between two tags."""
    rest = b""
    with archive.open(part) as file:
        while piece := file.read(_PIECE_BYTES):
            text = rest + piece
            end = max(text.rfind(b"</c>"), text.rfind(b":c>"))
            end = end if end > 0 else max(text.rfind(b"<"), 0) or len(text)
            yield text[:end]
            rest = text[end:]
    yield rest


def _copied_bytes(archive: zipfile.ZipFile, uses: Counter[bytes]) -> int:
    """The file holds a text once, and each cell that uses it gets a copy."""
    texts = b"".join(content_of(archive, name) for name in archive.namelist() if name.lower() == "xl/sharedstrings.xml")
    starts = [match.start() for match in _SHARED_TEXT.finditer(texts)]
    sizes = [end - start for start, end in pairwise([*starts, len(texts)])]
    return sum(sizes[int(index)] * count for index, count in uses.items() if int(index) < len(sizes))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _sheet_names(archive: zipfile.ZipFile, workbook: ElementTree.Element) -> dict[str, str]:
    """By the file name of each sheet's part."""
    links = ElementTree.fromstring(content_of(archive, "xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name.lower() for link in links}
    return {
        files[value]: sheet.get("name", "")
        for sheet in workbook.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in files
    }


def _uncalculated(archive: zipfile.ZipFile, part: str, *, awaits_calculation: bool) -> list[Position]:
    """Programs that write formulas without calculating them store no result, or 0 for every one."""
    without_result, zeros, has_results = list[Position](), list[Position](), False
    for text in _pieces(archive, part):
        for attributes, tag, result in _FORMULA.findall(text):
            is_empty = not result.strip() and not (tag and _TEXT_RESULT.search(attributes))
            if not is_empty and not (awaits_calculation and result == b"0"):
                has_results = True
            elif reference := re.search(_REFERENCE, attributes):
                position = int(reference[2]) - 1, _column_number(reference[1]) - 1
                (without_result if is_empty else zeros).append(position)
    return without_result if has_results else sorted(without_result + zeros)
