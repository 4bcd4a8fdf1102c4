"""What the model predicts, and the answer that each of its nodes gives."""

import math
from collections.abc import Callable
from typing import NamedTuple

from gainwood.export.pmml_import.elements import Element
from gainwood.export.pmml_import.fields import Fields
from gainwood.export.pmml_import.values import TYPES, label_of, to_float32
from gainwood.tables.spec import Column, Label, label_order
from gainwood.tables.values.cells import clean, shown

_ROUNDINGS: dict[str, Callable[[float], float]] = {
    "round": lambda number: math.floor(number + 0.5),
    "ceiling": math.ceil,
    "floor": math.floor,
}
_ROUNDED_SUM, _EXACT_SUM = 0.02, 1e-9  # How far from 1 a node's probabilities may add up, and do so as they are.


class Answer(NamedTuple):
    """Of a classification, the shares of the classes are by their index."""

    prediction: float  # A class's index, or a value.
    probabilities: dict[int, float] = {}  # noqa: RUF012
    counts: dict[int, float] = {}  # noqa: RUF012
    is_confidence: bool = True  # Whether the node's confidences are its probabilities.


class Target:
    def __init__(self, model: Element, fields: Fields) -> None:
        self.is_regression = model.choice("functionName", ("classification", "regression")) == "regression"
        names = [name for name, usage in fields.usages.items() if usage.get("usageType") in ("target", "predicted")]
        if len(names) > 1:
            raise model.inexact(f"it predicts both {shown(names[0])} and {shown(names[1])}", "Train a tree for each.")
        self.name = names[0] if names else "prediction"
        field, settings = fields.data.get(self.name), model.within("Targets", "Target")
        self._settings = settings[0] if settings else Element("Target", {}, model.line)
        self._is_rpart = fields.is_rpart
        self._in_32_bits = "float" in (model.get("mathContext"), model.get("x-mathContext"))
        self._type = field.choice("dataType", TYPES[:5], "string") if field and not self.is_regression else "string"
        places = [] if self.is_regression else _places_of_classes(model, field)
        labels = {text: self._label(text, place) for text, place in places}
        self.classes = sorted(set(labels.values()), key=label_order)
        index = {label: at for at, label in enumerate(self.classes)}
        self._index = {text: index[label] for text, label in labels.items()}
        if not (self.classes or self.is_regression):
            raise model.malformed("it names no class")

    def column(self) -> Column:
        return Column(clean(self.name), "numeric" if self.is_regression else "categorical", tuple(self.classes))

    def answer_of(self, node: Element) -> Answer | None:
        """None if the node predicts nothing."""
        if self.is_regression:
            score = node.number("score")
            return None if score is None else Answer(self._rescaled(score))
        shares = node.all("ScoreDistribution")
        counts, stated, confidences = (
            self._figures(shares, name) for name in ("recordCount", "probability", "confidence")
        )
        if stated and abs(sum(stated.values()) - 1) > _ROUNDED_SUM and any(stated.values()):
            raise node.inexact("its probabilities do not add up to 1")
        if self._is_rpart:  # Its probabilities, which under a `prior` are not the shares of its counts.
            stated = stated or confidences
        probabilities = _as_shares(stated) or _as_shares(counts) or _as_shares(confidences)
        if (text := node.get("score")) is None and not probabilities:
            return None
        best = max(probabilities, key=probabilities.__getitem__) if text is None else self._index[text]
        trusted = confidences or _as_shares(counts)
        is_confidence = bool(trusted) and all(
            abs(trusted.get(at, 0) - p) <= _EXACT_SUM for at, p in probabilities.items()
        )
        return Answer(best, probabilities or {best: 1.0}, counts, is_confidence)

    def default(self) -> Answer | None:
        """What the model answers where its tree does not."""
        values = self._settings.all("TargetValue")
        if self.is_regression:
            return next((Answer(value) for each in values if (value := each.number("defaultValue")) is not None), None)
        priors = _as_shares(self._figures(values, "priorProbability"))
        return Answer(max(priors, key=priors.__getitem__), priors, is_confidence=False) if priors else None

    def _label(self, text: str, place: Element) -> Label:
        label = label_of(text, self._type, place)
        if label is None:
            raise place.inexact(f"the class {shown(text)} reads as a missing value", "Rename it.")
        return label

    def _figures(self, shares: list[Element], name: str) -> dict[int, float]:
        """Empty unless each class has one."""
        figures = {}
        for share in shares:
            if (figure := share.number(name)) is None:
                return {}
            if figure < 0 or (at := self._index[share.require("value")]) in figures:
                raise share.malformed(f"its `{name}` is negative, or its class reads the same as another")
            figures[at] = figure
        return figures

    def _rescaled(self, score: float) -> float:
        settings, rounded = self._settings, to_float32 if self._in_32_bits else float
        score = rounded(score)
        for name, apply in (
            ("min", max),
            ("max", min),
            ("rescaleFactor", float.__mul__),
            ("rescaleConstant", float.__add__),
        ):
            if (number := settings.number(name)) is not None:
                score = rounded(apply(score, rounded(number)))
        if not math.isfinite(score):
            raise settings.malformed("a score is not finite")
        return (
            float(_ROUNDINGS[settings.choice("castInteger", _ROUNDINGS)](score))
            if settings.get("castInteger")
            else score
        )


def _places_of_classes(model: Element, field: Element | None) -> list[tuple[str, Element]]:
    """Each spelling of a class, with an element that has it."""
    valid = [each for each in (field.all("Value") if field else ()) if each.get("property") in (None, "valid")]
    places = {each.require("value"): each for each in valid}
    for element in model.descendants():
        text = element.get("score" if element.tag == "Node" else "value")
        if text is not None and element.tag in ("Node", "ScoreDistribution", "TargetValue"):
            places[text] = element
    return list(places.items())


def _as_shares(figures: dict[int, float]) -> dict[int, float]:
    total = sum(figures.values())
    if abs(total - 1) <= _EXACT_SUM:
        return figures
    return {at: figure / total for at, figure in figures.items()} if total else {}
