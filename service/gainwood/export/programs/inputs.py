"""The service's rules for reading a cell, as tables that an exported program can look a value up in."""

import unicodedata
from collections.abc import Sequence
from typing import Literal, NamedTuple

from gainwood.tables.encode.cell_reader import CellReader
from gainwood.tables.options import ReadOptions
from gainwood.tables.spec import MISSING, Column, Label
from gainwood.tables.values.cells import BLANKS, MISSING_TEXTS, NO_QUANTITY, clean, text_of
from gainwood.tree.model import Tree

# What the service replaces within a text, in this order: other line ends, and no-break spaces.
REPLACED = {blank: plain for blank in ("\r\n", *BLANKS) if (plain := clean(f"a{blank}a")[1:-1]) != blank}


class Input(NamedTuple):
    """A column that the tree tests. Categories that no node lists are left out: they go where unseen ones go."""

    column: Column
    missing_texts: list[str]
    missing_numbers: list[float]
    spellings: dict[str, int]  # Trimmed text to its category's code.
    lowered: dict[str, int]  # For text that is none of the above, once in lower case.

    def respellings(self) -> dict[str, int]:
        """`spellings` with their usual untidy forms, for formats that cannot replace a part of a text."""
        untidy = {
            form: code
            for text, code in self.spellings.items()
            for form in (text.replace("\n", "\r\n"), text.replace(" ", "\u00a0"), decomposed(text))
        }
        return untidy | self.spellings


def decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text)


def inputs_of(tree: Tree) -> dict[int, Input]:
    """By the column's index in the tree."""
    listed = tree.listed_categories
    return {feature: _input(tree.columns[feature], listed.get(feature, [])) for feature in tree.used_features.tolist()}


def _input(column: Column, codes: list[int]) -> Input:
    reader = CellReader(column, ReadOptions())
    if not column.is_categorical:
        return Input(column, sorted(NO_QUANTITY.union(column.missing_markers)), reader.marked_numbers, {}, {})
    markers = [text for marker in column.missing_markers for text in (marker, f"{marker}.0")]
    missing = [text for text in sorted(MISSING_TEXTS.union(markers)) if reader.read(text) == MISSING]
    spellings, lowered = dict[str, int](), dict[str, int]()
    for code in codes:
        own = text_of(column.categories[code])
        whole = [f"{own}.0"] if own.lstrip("-").isdigit() else []
        spellings |= {text: code for text in (own, *whole) if reader.read(text) == code}
        # A spelling that is no category's own finds this one only if no other is alike but for case.
        variants = {own.lower(), own.upper(), own.swapcase(), own.title()} - {own}
        if variants and all(reader.read(text) in (code, MISSING) for text in variants):
            lowered[own.lower()] = code
    return Input(column, missing, [], spellings, lowered)


def label_type(labels: Sequence[Label]) -> Literal["boolean", "integer", "double", "string"]:
    """The one type that holds them all. Labels of mixed types are given as text."""
    types = set(map(type, labels))
    if types == {bool}:
        return "boolean"
    if types == {int}:
        return "integer"
    fit_floats = types <= {int, float} and all(float(label) == label for label in labels)
    return "double" if fit_floats else "string"
