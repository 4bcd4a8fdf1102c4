"""The service's rules for reading a cell, as tables that an exported program can look a value up in."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import permutations, product
from typing import Literal, NamedTuple

from gainwood.export.limits import inexact
from gainwood.tables.encode.conform import Conformer, Unreadable
from gainwood.tables.spec import MISSING, Column, Label
from gainwood.tables.values.categories import folded
from gainwood.tables.values.cells import BLANKS, HALF_WIDTH, NO_QUANTITY, clean
from gainwood.tables.values.codes import DECIMAL, exponent_forms, loose_key
from gainwood.tree.model import Model, Tree

# What the service replaces within a text, in this order: other line ends, and no-break spaces.
REPLACED = {blank: plain for blank in ("\r\n", *BLANKS) if (plain := clean(f"a{blank}a")[1:-1]) != blank}
_MOST_DECOMPOSED_FORMS = 64
# Vietnamese keyboards compose a vowel, and then add its tone. Decomposing puts the dot below first.
_VIETNAMESE_TONES = re.compile("([\u0300\u0301\u0303\u0309\u0323])")
_TONE_FIRST = re.compile("(\u0323)([\u0302\u0306])")
_FULL_WIDTH = {half: full for full, half in HALF_WIDTH.items()}


EXPONENT_FORM = re.compile(r"(-?[0-9](?:\.[0-9]+)?)(e[+-][0-9]{1,2})")


class Input(NamedTuple):
    """A column that the tree tests. Categories that no node lists are left out: they go where unseen ones go."""

    column: Column
    missing_texts: list[str]  # Among numbers and dates.
    missing_numbers: list[float]
    largest: float  # A number of a greater size is refused.
    exact: dict[str, int]  # As in `Codes`, but also with the forms that a program cannot normalise.
    loose: dict[str, int]
    folds: dict[str, str]  # The letters outside ASCII that `loose_key` turns into a letter of these keys.

    def only_exact(self) -> dict[str, int]:
        """The part of `exact` that `loose` would not find."""
        return {text: code for text, code in self.exact.items() if self.loose.get(loose_key(text)) != code}


def inputs_of(tree: Model) -> dict[int, Input]:
    """By the column's index in the tree."""
    with_valid_values = {feature: list(range(len(tree.columns[feature].categories))) for feature in tree.accepted}
    listed = tree.listed_categories | with_valid_values
    return {feature: _input(tree.columns[feature], listed.get(feature, [])) for feature in tree.used_features.tolist()}


def _input(column: Column, listed: list[int]) -> Input:
    conformer, wanted = Conformer(column), {MISSING, *listed}
    if not column.is_categorical:
        missing_texts = sorted(NO_QUANTITY.union(column.missing_markers))
        return Input(column, missing_texts, conformer.marked_numbers, conformer.largest, {}, {}, {})
    loose = {key: code for key, code in conformer.codes.loose.items() if code in wanted}
    exact = {text: code for text, code in conformer.codes.exact.items() if code in wanted or loose_key(text) in loose}
    loose |= {form: code for text, code in exact.items() if loose.get(loose_key(text)) == code for form in _forms(text)}
    exact, loose = _with_decomposed(exact), _with_decomposed(loose)
    return Input(column, [], [], conformer.largest, exact, loose, _folds(loose))


def _with_decomposed(codes: dict[str, int]) -> dict[str, int]:
    return {form: code for text, code in codes.items() if not text.isascii() for form in _decomposed(text)} | codes


def _decomposed(text: str) -> list[str]:
    """The texts that Unicode takes for this one. Of too many, the two that keyboards and file systems give."""
    wholly, by_letter = unicodedata.normalize("NFD", text), list(map(_ways_to_write, text))
    if math.prod(map(len, by_letter)) <= _MOST_DECOMPOSED_FORMS:
        return [wholly, *map("".join, product(*by_letter))]
    pieces = _VIETNAMESE_TONES.split(_TONE_FIRST.sub(r"\2\1", wholly))
    return [wholly, "".join(unicodedata.normalize("NFC", piece) for piece in pieces)]


@lru_cache(maxsize=1024)
def _ways_to_write(letter: str) -> list[str]:
    """With any of its accents as characters of their own."""
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if not all(map(unicodedata.combining, accents)):  # The parts of a Korean syllable.
        return [letter]
    forms = {
        unicodedata.normalize("NFC", base + "".join(order[:n_composed])) + "".join(order[n_composed:])
        for order in permutations(accents)
        for n_composed in range(len(accents) + 1)
    }
    return sorted(form for form in forms if unicodedata.normalize("NFC", form) == letter) or [letter]


def _folds(keys: Iterable[str]) -> dict[str, str]:
    letters = {*"".join(keys), ".", "0"}
    cases = {*letters, *map(str.upper, letters), "ς"}  # Sigma has a third form, for the end of a word.
    others = sorted(cases | {case.translate(_FULL_WIDTH) for case in cases})
    folds = {other: folded(other) for other in others if len(other) == 1 and not other.isascii()}
    return {other: plain for other, plain in folds.items() if plain != other and plain in letters}


def _forms(text: str) -> Iterator[str]:
    """Other keys of a category, for programs that fold letter by letter and read no exponents."""
    key = loose_key(text)
    if len(folded(text)) != len(text):  # Straße is strasse to the service.
        yield "".join(folded(letter) if len(folded(letter)) == 1 else letter for letter in text).rstrip(".")
    if DECIMAL.fullmatch(key) and key.strip("-.") and math.isfinite(float(key)):
        yield from sorted(form for form in exponent_forms(float(key)) if loose_key(form) == key)


def check_reads_iso_dates(format_name: str, tree: Tree) -> None:
    """For a format that takes dates as ISO 8601 text."""
    for column in (tree.columns[feature] for feature in tree.used_features):
        with suppress(Unreadable):
            if column.date_format and column.label(Conformer(column).cell("2001-02-03")) != "2001-02-03":
                raise inexact(format_name, f"the `date_format` of '{column.name}' gives ISO 8601 text another meaning")


def label_type(labels: Sequence[Label]) -> Literal["boolean", "integer", "double", "string"]:
    """The one type that holds them all. Labels of mixed types are given as text."""
    types = set(map(type, labels))
    if types == {bool}:
        return "boolean"
    if types == {int}:
        return "integer"
    fit_floats = types <= {int, float} and all(float(label) == label for label in labels)
    return "double" if fit_floats else "string"
