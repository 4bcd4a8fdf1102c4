"""Gainwood's own `pmml` export. Its derived fields only read cells as the service does, so they stand for columns."""

import re
from dataclasses import replace
from typing import Any

from gainwood.export.pmml_import import expressions as ex
from gainwood.export.pmml_import.elements import Element
from gainwood.export.pmml_import.fields import Fields, table_of
from gainwood.export.pmml_import.inputs import Input
from gainwood.export.pmml_import.values import LARGEST, read_value
from gainwood.tables.spec import MISSING, UNSEEN, Column
from gainwood.tables.values.cells import NO_QUANTITY, clean
from gainwood.tables.values.codes import Codes

_CELL = re.compile(r"gainwood_+[0-9]+ (.*)", re.DOTALL)


class _OwnInput(Input):
    """With what the derived fields say of how its cells are written."""

    reading: dict[str, Any]

    def column(self) -> Column:
        return replace(super().column(), booleans=False, **self.reading)


def read_own_cells(fields: Fields) -> None:
    for name, field in fields.derived.items():
        if re.fullmatch(r"gainwood_+best", name):
            raise field.inexact("the tree blends, which this export does outside its TreeModel", "Import its `json`.")
        if (match := _CELL.fullmatch(name)) and match[1] in fields.data and f"{name} exact" in fields.derived:
            _read_cell(fields, name, match[1], field)


def _read_cell(fields: Fields, cell: str, name: str, place: Element) -> None:
    texts, results = table_of(fields.derived[f"{cell} exact"].one("MapValues"), "text")
    # The export writes a line end as a figure space, and a space as one that does not break.
    codes = {
        clean(text.replace("\u2007", "\n")): read_value(code, "double", place)
        for text, code in zip(texts, results, strict=True)
    }
    is_text, is_moment = f"{cell} value" not in fields.derived, f"{cell} year" in fields.derived
    usual = Codes(()).exact.keys() if is_text else NO_QUANTITY
    reading: dict[str, Any] = {
        "missing_markers": tuple(t for t, code in codes.items() if code == MISSING and t not in usual)
    }
    if is_moment:
        reading["time_only"] = "1970-01-01T" in _constants(fields, f"{cell} year")
    elif not is_text:
        reading["decimal"] = "," if "," in _constants(fields, f"{cell} value") else "."
        if repr(LARGEST) not in _constants(fields, f"{cell} valid"):
            reading["unit"], reading["maximum"] = "%", _largest(fields.derived.get(f"{cell} valid", place))
    data_type = "string" if is_text else "dateTime" if is_moment else "double"
    field = Element("DataField", {"name": name, "dataType": data_type}, place.line)
    source = fields.inputs[name] = _OwnInput(field, field, fields.budget)
    source.reading, plain = reading, ex.of_input(source)
    if is_text:
        for text in (text for text, code in codes.items() if code >= 0):
            source.mention(text, place)
        coded = ex.mapped(plain, lambda text: codes.get(text, UNSEEN), "double", place)
        fields.known[cell] = ex.filled(coded, MISSING, place)
    else:
        fields.known[cell], fields.known[f"{cell} unreadable"] = (
            replace(plain, data_type="double"),
            ex.constant(0, "double"),
        )


def _constants(fields: Fields, name: str) -> set[str]:
    return (
        {each.text for each in fields.derived[name].descendants() if each.tag == "Constant"}
        if name in fields.derived
        else set()
    )


def _largest(valid: Element) -> float:
    bounds = [each.one("Constant") for each in valid.descendants() if each.get("function") == "lessOrEqual"]
    return float(read_value(bounds[0].text, "double", valid)) if bounds else 1.0
