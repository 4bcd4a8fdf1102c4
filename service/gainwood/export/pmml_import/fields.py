"""The fields that a tree may name: the columns, and those that are derived from one of them."""

import operator

from gainwood.export.pmml_import import expressions as ex
from gainwood.export.pmml_import.elements import MOST_NESTED, Budget, Element, is_number, local_name
from gainwood.export.pmml_import.expressions import ARITHMETIC, ORDERINGS, WITHOUT_IT, Expression
from gainwood.export.pmml_import.inputs import Input, Interval
from gainwood.export.pmml_import.values import TYPES, Value, optional_value, read_value
from gainwood.tables.values.cells import shown

COMPARISONS = ("equal", "notEqual", *ORDERINGS)


class Fields:
    """A field is read when it is first named, so one that the tree does not use is never a reason to refuse it."""

    def __init__(self, root: Element, model: Element, budget: Budget) -> None:
        self.budget = budget
        # R's `pmml` package names the algorithm so, whatever its version calls the application.
        self.is_rpart = model.get("algorithmName") == "rpart"
        self.data = {field.require("name"): field for field in root.within("DataDictionary", "DataField")}
        self.usages = {field.require("name"): field for field in model.within("MiningSchema", "MiningField")}
        derived = root.within("TransformationDictionary", "DerivedField")
        derived += model.within("LocalTransformations", "DerivedField")
        self.derived = {field.require("name"): field for field in derived}
        self._ordered = {each.get("field") for each in model.descendants() if each.get("operator") in ORDERINGS}
        for field in derived:
            self._ordered |= {
                each.get("field") for each in field.descendants() if each.tag in ("FieldRef", "Discretize")
            }
        self.inputs: dict[str, Input] = {}
        self.known: dict[str, Expression] = {}

    def input(self, name: str) -> Input:
        if name not in self.inputs:
            field = self.data[name]
            usage = self.usages.get(name, field)
            self.inputs[name] = Input(
                field, usage, self.budget, needs_order=name in self._ordered, takes_any_number=self.is_rpart
            )
        return self.inputs[name]

    def named(self, place: Element, depth: int = 0) -> Expression:
        """The field that the element's `field` names."""
        name = place.require("field")
        if name not in self.known:
            if name in self.derived:
                field = self.derived[name]
                stated = field.choice("dataType", TYPES) if field.get("dataType") else None
                content = [each for each in field.all() if each.tag not in ("Value", "Interval")]
                if len(content) != 1:
                    raise field.malformed("it must have one expression")
                expression = self._expression(content[0], stated, depth + 1)
                self.known[name] = ex.cast(expression, stated or expression.data_type, field)
            elif name in self.data:
                self.known[name] = ex.of_input(self.input(name))
            else:
                raise place.malformed(f"there is no field {shown(name)}")
        return self.known[name]

    def _expression(self, element: Element, wanted: str | None, depth: int) -> Expression:
        """`wanted` is the type that a result has if the element states none."""
        if depth > MOST_NESTED:
            raise element.inexact(f"fields are derived from themselves, or through more than {MOST_NESTED} steps")
        data_type = element.choice("dataType", TYPES, wanted or "string")
        match element.tag:
            case "Constant":
                return _constant(element)
            case "FieldRef":
                return _with_default(self.named(element, depth), element, "mapMissingTo")
            case "NormDiscrete":
                flag = ex.compared(self.named(element, depth), "equal", element.require("value"), element, self.budget)
                return _with_default(ex.mapped(flag, float, "double", element), element, "mapMissingTo")
            case "Discretize":
                return _with_default(self._binned(element, data_type, depth), element, "mapMissingTo")
            case "MapValues":
                return _with_default(self._looked_up(element, data_type, depth), element, "mapMissingTo")
            case "Apply":
                if element.get("invalidValueTreatment") not in (None, "returnInvalid"):
                    raise element.inexact("a function has an `invalidValueTreatment`", WITHOUT_IT)
                result = _with_default(self._applied(element, depth + 1), element, "mapMissingTo")
                return _with_default(result, element, "defaultValue")
        raise element.inexact(f"the tree tests the result of the transformation {element.tag[:60]}", WITHOUT_IT)

    def _binned(self, element: Element, data_type: str, depth: int) -> Expression:
        bins = [
            (Interval.of(each.one("Interval")), read_value(each.require("binValue"), data_type, each))
            for each in element.all("DiscretizeBin")
        ]
        default = optional_value(element, "defaultValue", data_type)

        def bin_of(value: Value) -> Value:
            number = ex.number_of(value, element)
            self.budget.spend(len(bins), element)
            return next((label for interval, label in bins if interval.holds(number)), default)

        ends = {end for interval, _ in bins for end in interval[:2]}
        return ex.mapped(ex.cut_at(self.named(element, depth), ends, element, self.budget), bin_of, data_type, element)

    def _looked_up(self, element: Element, data_type: str, depth: int) -> Expression:
        pairs = element.all("FieldColumnPair")
        if len(pairs) != 1 or not element.all("InlineTable"):
            raise element.inexact("it looks up several fields, or its table is in another file", WITHOUT_IT)
        keys, results = table_of(element, pairs[0].require("column"))
        part, values = ex.matched(self.named(pairs[0], depth), keys, element, self.budget)
        table = {value: read_value(text, data_type, element) for value, text in zip(values, results, strict=True)}
        default = optional_value(element, "defaultValue", data_type)
        return ex.mapped(part, lambda value: table.get(value, default), data_type, element)

    def _applied(self, element: Element, depth: int) -> Expression:
        name, arguments = element.require("function"), element.all()
        texts = [each.text for each in arguments[1:] if each.tag == "Constant"]
        is_with_constants = bool(texts) and len(texts) == len(arguments) - 1

        def part(at: int) -> Expression:
            return self._expression(arguments[at], None, depth)

        if name in ("isMissing", "isNotMissing") and len(arguments) == 1 and not element.get("mapMissingTo"):
            return ex.is_missing(part(0), element, negated=name == "isNotMissing")
        if name == "not" and len(arguments) == 1 and (flag := part(0)).data_type == "boolean":
            return ex.mapped(flag, operator.not_, "boolean", element)
        if name in (*COMPARISONS, "threshold") and is_with_constants and len(texts) == 1:
            left, right = part(0), part(1)
            if (left.data_type, right.data_type) == ("float", "double"):
                left = ex.cast(left, "double", element)
            result = ex.compared(left, "greaterThan" if name == "threshold" else name, texts[0], element, self.budget)
            result = ex.mapped(result, int, "integer", element) if name == "threshold" else result
            return result if element.get("mapMissingTo") else ex.required(result, element)
        if name in ("isIn", "isNotIn") and is_with_constants:
            found = ex.is_in(part(0), texts, element, self.budget, negated=name == "isNotIn")
            return found if element.get("mapMissingTo") else ex.filled(found, name == "isNotIn", element)
        if name in ARITHMETIC and len(arguments) == 2:
            return ex.calculated(name, part(0), part(1), element)
        if name == "if" and len(arguments) in (2, 3):
            if_true = part(1)
            if_false = part(2) if len(arguments) == 3 else ex.constant(None, if_true.data_type)
            return ex.chosen(part(0), if_true, if_false, element)
        raise element.inexact(f"the tree tests the result of the function {shown(name)}", WITHOUT_IT)


def table_of(lookup: Element, key_column: str) -> tuple[list[str], list[str]]:
    """The keys and the results of a MapValues."""
    rows, names = lookup.within("InlineTable", "row"), (key_column, lookup.require("outputColumn"))
    keys, results = ([row.one(local_name(name)).text for row in rows] for name in names)
    return keys, results


def _constant(element: Element) -> Expression:
    text = element.text
    guess = "integer" if text.strip().lstrip("+-").isdecimal() else "double" if is_number(text) else "string"
    data_type = element.choice("dataType", TYPES, guess)
    return ex.constant(None if element.get("missing") == "true" else read_value(text, data_type, element), data_type)


def _with_default(part: Expression, element: Element, attribute: str) -> Expression:
    return ex.filled(part, optional_value(element, attribute, part.data_type), element)
