"""Untrusted XML to elements that know their line. Without a DTD there are no entities to expand or to fetch."""

import math
import re
from collections.abc import Collection, Iterator
from typing import NoReturn
from xml.parsers import expat

from gainwood.errors import InvalidTree, NotExpressible
from gainwood.tables.values.cells import listed, shown

MOST_ELEMENTS = 2_000_000
MOST_LEVELS = 10_000
MOST_NESTED = 50  # Predicates and expressions are read by recursion, which this bounds.
_LEAST_STEPS, _STEPS_PER_ELEMENT = 3_000_000, 100

_XML_START = re.compile(rb"\s*<|\xff\xfe(?:\s\0)*<\0|\xfe\xff(?:\0\s)*\0<")
_NUMBER = re.compile(r"\s*[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)\s*", re.IGNORECASE)
_WITH_TEXT = ("Array", "Constant")  # And the cells of a table's rows.


class Element:
    """Its `tag` has no prefix, so that the namespace of any version will do."""

    __slots__ = ("attributes", "children", "line", "tag", "text")

    def __init__(self, tag: str, attributes: dict[str, str], line: int) -> None:
        self.tag, self.attributes, self.line, self.text = tag, attributes, line, ""
        self.children: list[Element] = []

    def get(self, name: str) -> str | None:
        return self.attributes.get(name)

    def require(self, name: str) -> str:
        if name not in self.attributes:
            raise self.malformed(f"it lacks `{name}`")
        return self.attributes[name]

    def choice(self, name: str, choices: Collection[str], default: str | None = None) -> str:
        chosen = self.get(name) or default or self.require(name)
        if chosen not in choices:
            raise self.inexact(f"its `{name}` is {shown(chosen)}, and not one of {listed(choices, most=12)}")
        return chosen

    def number(self, name: str) -> float | None:
        text = self.get(name) or None
        if text is not None and not (is_number(text) and math.isfinite(float(text))):
            raise self.malformed(f"its `{name}` is {shown(text)}, which is no finite number")
        return None if text is None else float(text)

    def all(self, *tags: str) -> list["Element"]:
        """The children with these tags or, without tags, all but the extensions."""
        return [child for child in self.children if (child.tag in tags if tags else child.tag != "Extension")]

    def within(self, outer: str, inner: str) -> list["Element"]:
        return [element for child in self.all(outer) for element in child.all(inner)]

    def one(self, *tags: str) -> "Element":
        found = self.all(*tags)
        if len(found) != 1:
            raise self.malformed(f"it must have one {' or '.join(tags) or 'element'}, and has {len(found)}")
        return found[0]

    def descendants(self) -> Iterator["Element"]:
        pending = [self]
        while pending:
            yield (element := pending.pop())
            pending += element.children

    def malformed(self, problem: str) -> InvalidTree:
        return InvalidTree(f"This is not valid PMML. At {self._place()}, {problem}. Export it again.", line=self.line)

    def inexact(self, reason: str, way_out: str = "") -> NotExpressible:
        detail = f"Gainwood cannot give this model's answers exactly. At {self._place()}, {reason}. {way_out}"
        return NotExpressible(detail.rstrip(), line=self.line)

    def _place(self) -> str:
        name = self.get("name") or self.get("id") or self.get("field")
        return f"the {self.tag[:60]}{f' {shown(name)}' if name else ''} on line {self.line}"


class Budget:
    """Bounds the work by the size of the file, since a small file can describe an enormous tree."""

    def __init__(self, root: Element) -> None:
        self._left = _LEAST_STEPS + _STEPS_PER_ELEMENT * sum(1 for _ in root.descendants())

    def spend(self, steps: int, place: Element) -> None:
        self._left -= steps
        if self._left < 0:
            raise place.inexact("the conditions take too many steps to turn into tests of one column each")


def is_xml(data: bytes) -> bool:
    return bool(_XML_START.match(data))


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def parse(data: bytes) -> Element:
    if data.count(b"<") - data.count(b"</") > MOST_ELEMENTS:
        raise InvalidTree(f"The file has more than {MOST_ELEMENTS:,} elements. Prune the tree first.")
    parser, path = expat.ParserCreate(), [Element("document", {}, 0)]
    texts: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(path) > MOST_LEVELS:
            raise InvalidTree(f"The file has more than {MOST_LEVELS:,} levels. Prune the tree first.")
        element = Element(local_name(name), attributes, parser.CurrentLineNumber)
        path[-1].children.append(element)
        path.append(element)
        texts.clear()

    def end(_name: str) -> None:
        element = path.pop()
        if element.tag in _WITH_TEXT or path[-1].tag == "row":
            element.text = "".join(texts)
        texts.clear()

    parser.buffer_text, parser.StartDoctypeDeclHandler = True, _refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, texts.append
    try:
        parser.Parse(data if data.startswith(b"\xfe") else data.lstrip(), True)
    except expat.ExpatError as error:
        raise InvalidTree(f"This is not well-formed XML: {error}. Export it again.", line=error.lineno) from None
    except (LookupError, ValueError):
        raise InvalidTree(
            "The file's encoding cannot be read. Save it as UTF-8, and say so in its first line."
        ) from None
    return path[0].children[0]


def local_name(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse_doctype(*_: object) -> NoReturn:
    raise InvalidTree("The file has a DOCTYPE, which could define entities. PMML needs none: remove it.")
