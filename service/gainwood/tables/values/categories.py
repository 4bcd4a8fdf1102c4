"""Which values are one category in training."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import Notice
from gainwood.tables.spec import MISSING, Label, label_order
from gainwood.tables.values.cells import HALF_WIDTH, Distinct, listed, plain, text_of

TRUTH_WORDS = frozenset({"yes", "no", "true", "false"})
TRUTH_SPELLINGS = {
    "".join(letters): word for word in TRUTH_WORDS for letters in product(*zip(word, word.upper(), strict=True))
}
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0+)?")
_FRACTION = re.compile(r"-?(?:0|[1-9][0-9]{0,15})(?:\.[0-9]{1,30})?(?:[eE][+-][0-9]{1,2})?")


def categories_of(cells: Distinct, *, has_types: bool, is_target: bool) -> tuple[tuple[Label, ...], NDArray[np.int32]]:
    """The sorted categories and each row's code. Neither depends on the order of the rows."""
    labels = [None if value is None else label_of(value) for value in cells.values]
    if not has_types:
        labels = _numbers_or_text(labels)
    labels = _merge_truth_words(labels, cells, with_booleans=not (is_target and has_types))
    if all(isinstance(label, str) for label in labels if label is not None):  # The same, without a key per label.
        categories: tuple[Label, ...] = tuple(sorted({label for label in labels if label is not None}))
        code_of_text: dict[Any, int] = dict(zip(categories, range(len(categories)), strict=True))
        codes = [code_of_text.get(label, MISSING) for label in labels]
    else:
        keys = sorted({label_order(label) for label in labels if label is not None})
        categories, code_of = tuple(label for _, label in keys), {key: code for code, key in enumerate(keys)}
        codes = [MISSING if label is None else code_of[label_order(label)] for label in labels]
    return categories, cells.spread(codes, np.int32)


def label_of(value: Any) -> Label:
    fits_json = isinstance(value, str) or (isinstance(value, int | float) and -(2**63) <= value < 2**63)
    return value if fits_json else text_of(value)


def _numbers_or_text(labels: list[Any]) -> list[Any]:
    """Numbers if all of them are, and none loses a digit that could tell it apart, as 1.10 from 1.1."""
    numbers = []
    for label in labels:
        number = _number_spelt(label) if isinstance(label, str) else label
        if label is not None and (number is None or isinstance(number, bool) or _is_respelt(label, number)):
            return [label if label is None or isinstance(label, bool) else text_of(label) for label in labels]
        numbers.append(number)
    return numbers


def _is_respelt(label: Label, number: float) -> bool:
    return isinstance(label, str) and not _INTEGER.fullmatch(label) and text_of(number) != label


def _number_spelt(text: str) -> int | float | None:
    if integer := _INTEGER.fullmatch(text):
        return int(integer[1])
    return plain(float(text)) if _FRACTION.fullmatch(text) else None


def _merge_truth_words(labels: list[Any], cells: Distinct, *, with_booleans: bool) -> list[Any]:
    """The commonest spelling of yes, no, true or false stands for the others."""
    positions = defaultdict(list)
    for position, label in enumerate(labels):
        if (isinstance(label, str) and len(label) <= 5) or (with_booleans and isinstance(label, bool)):
            positions[text_of(label).lower()].append(position)
    merged = list(labels)
    for word in TRUTH_WORDS & positions.keys():
        if len(positions[word]) > 1:
            counts: Counter[Label] = Counter()
            for position in positions[word]:
                counts[labels[position]] += cells.counts[position]
            _, _, commonest = max((count, *label_order(label)) for label, count in counts.items())
            for position in positions[word]:
                merged[position] = commonest
    return merged


def similar_spellings(name: str, categories: Collection[Label]) -> list[Notice]:
    """A warning if some categories differ only in case, in width, in a final period, or in type as 1 and "1" do."""
    keys = [folded(label if isinstance(label, str) else text_of(label)).removesuffix(".") for label in categories]
    if len(set(keys)) == len(keys):
        return []
    counts = Counter(keys)
    alike = sorted(
        ((key, label) for key, label in zip(keys, categories, strict=True) if counts[key] > 1),
        key=lambda pair: pair[0],
    )
    detail = (
        f"Column '{name}' has values that are nearly the same, and they stay apart: "
        f"{listed((label for _, label in alike), most=10)}. If they mean the same, spell them alike."
    )
    return [Notice("similar_spellings", detail, name)]


def folded(text: str) -> str:
    return (text if text.isascii() else text.translate(HALF_WIDTH)).casefold()


class Markers:
    """The values that a sender calls missing. -999 also stands for "-999.0"; words match exactly."""

    def __init__(self, markers: Iterable[Any]) -> None:
        self.texts = tuple(sorted({text_of(plain(marker)) for marker in markers} - {""}))
        self._numbers = {_number_spelt(text) for text in self.texts} - {None}

    def __contains__(self, value: Any) -> bool:
        if not self.texts:
            return False
        text = text_of(value)
        return text in self.texts or _number_spelt(text) in self._numbers

    def blank(self, cells: Distinct) -> Distinct:
        if not self.texts:
            return cells
        return replace(cells, values=[None if value in self else value for value in cells.values])
