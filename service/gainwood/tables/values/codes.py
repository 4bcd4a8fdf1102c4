"""Which of a column's categories a value is: the one with its text, or else the only one that is loosely the same."""

import re
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from gainwood.tables.spec import MISSING, UNSEEN, Label, label_order
from gainwood.tables.values.categories import folded, label_of
from gainwood.tables.values.cells import MISSING_TEXTS, text_of

_TRUTH_WORDS = (("true", "false"), ("yes", "no"), ("t", "f"), ("y", "n"), ("1", "0"))
_PYTHON_NULLS = ("None", "nan", "NaN", "<NA>")  # What clients make of a missing value on its way into a field of text.
# A category with one of these keys changes what other values mean.
RESERVED_KEYS = frozenset(word.lower() for words in (*_TRUTH_WORDS, _PYTHON_NULLS) for word in words)
DECIMAL = re.compile(r"-?[0-9]*(\.[0-9]*)?")
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]*)?e[+-][0-9]{1,2}")
_PADDING = re.compile(r"\.0*(?=e)|(?<=[0-9])0+(?=e)")


def loose_key(label: Label) -> str:
    """The same for "Low", "LOW" and "low.", and for "50", "00050", "50.0" and "5e+01". Each export does likewise."""
    key = folded(text_of(label)).rstrip(".")
    if _SCIENTIFIC.fullmatch(key) and _PADDING.sub("", key) in exponent_forms(float(key)):
        key = f"{Decimal(repr(float(key))):f}"
    if not DECIMAL.fullmatch(key):
        return key
    key = key.rstrip("0").rstrip(".") if "." in key else key
    return key.lstrip("0") or key[:1]


def exponent_forms(number: float) -> set[str]:
    """How programs write it with an exponent, less the zeros that pad its digits. numpy writes 19 digits."""
    texts = (f"{Decimal(repr(number)).normalize():e}", *(f"{number:.{decimals}e}" for decimals in range(15, 19)))
    parts = (_PADDING.sub("", text).split("e") for text in texts)
    return {f"{digits}e{int(exponent):+0{width}d}" for digits, exponent in parts for width in (2, 3)}


class Codes:
    """A text is looked up in `exact`, and then by its `loose_key` in `loose`. Both also hold what is MISSING."""

    def __init__(self, categories: Sequence[Label], markers: Sequence[str] = ()) -> None:
        self._categories, self._markers = categories, markers

    def find(self, value: Any) -> int:
        """Of a plain value."""
        label = label_of(value)
        text = text_of(label)
        code = self.exact.get(text)
        if code == UNSEEN:
            code = self.typed.get(label_order(label))
        return self.loose.get(loose_key(text), UNSEEN) if code is None else code

    @cached_property
    def exact(self) -> dict[str, int]:
        """UNSEEN for a text that several categories have, as 1 and "1" do. `typed` tells those apart."""
        codes = _sole_codes(map(text_of, self._categories))
        nulls = [text for text in _PYTHON_NULLS if text not in codes and loose_key(text) not in self._own_keys]
        return codes | dict.fromkeys([*sorted(MISSING_TEXTS), *nulls, *self._markers], MISSING)

    @cached_property
    def typed(self) -> dict[Hashable, int]:
        return {label_order(label): code for code, label in enumerate(self._categories)}

    @cached_property
    def loose(self) -> dict[str, int]:
        keys = _truth_codes(self._own_keys) | self._own_keys
        keys |= {key: MISSING for key in map(loose_key, self._markers) if DECIMAL.fullmatch(key)}  # As -999.0.
        return {key: code for key, code in keys.items() if key and code != UNSEEN}

    @cached_property
    def _own_keys(self) -> dict[str, int]:
        return _sole_codes(map(loose_key, self._categories))


def _sole_codes(keys: Iterable[str]) -> dict[str, int]:
    codes: dict[str, int] = {}
    for code, key in enumerate(keys):
        codes[key] = UNSEEN if key in codes else code
    return codes


def _truth_codes(own: dict[str, int]) -> dict[str, int]:
    """Every spelling of true and false, if the categories have them in one spelling.

    Beside other categories, `f` may be female and `1` a count. So both words must be there, with any others if they
    are whole words, with one other such as `U` if they are letters, and with none if they are digits.
    """
    for words in _TRUTH_WORDS:
        n_present = sum(word in own for word in words)
        most_others = 0 if n_present < 2 or words[0].isdigit() else 1 if len(words[0]) == 1 else len(own)
        if n_present and len(own) - n_present <= most_others:
            return {pair[side]: own.get(words[side], UNSEEN) for pair in _TRUTH_WORDS for side in (0, 1)}
    return {}
