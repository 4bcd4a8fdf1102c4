"""Every format, by name. A format's module is imported when it is first used."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from gainwood.errors import InvalidOption, NeedsOneTree

if TYPE_CHECKING:
    from gainwood.tree.model import Model

FormatName = Literal["json", "text", "rules", "svg", "dot", "mermaid", "python", "sql", "pmml", "onnx", "report"]


class Format(NamedTuple):
    """The function is `to_<name>` in the module `<name>` of the package."""

    package: str
    media_type: str
    extension: str
    options: tuple[str, ...] = ()


FORMATS: dict[FormatName, Format] = {
    "json": Format("export", "application/json", "json"),
    "text": Format("export.views", "text/plain", "txt", ("depth",)),
    "rules": Format("export.views", "text/plain", "rules.txt", ("depth",)),
    "svg": Format("export.views", "image/svg+xml", "svg", ("depth",)),
    "dot": Format("export.views", "text/vnd.graphviz", "dot", ("depth",)),
    "mermaid": Format("export.views", "text/vnd.mermaid", "mmd", ("depth",)),
    "python": Format("export.programs", "text/x-python", "py"),
    "sql": Format("export.programs", "application/sql", "sql", ("table", "prefix")),
    "pmml": Format("export.programs", "application/xml", "pmml"),
    "onnx": Format("export.programs", "application/octet-stream", "onnx"),
}
# The report needs more than the tree, and is written by `gainwood.report`.
_OF_A_REPORT = ("depth", "dataset", "by", "period", "target", "weight", "weight_kind", "group", "allow_absent")
ALL_FORMATS: dict[FormatName, Format] = {**FORMATS, "report": Format("report", "text/html", "html", _OF_A_REPORT)}
FOREST_FORMATS = ("json", "python", "onnx")


def export(tree: "Model", name: FormatName, **given: int | str | None) -> bytes:
    """One of `FORMATS`. Raises `NotExpressible` if the format cannot hold the tree."""
    options = checked_options(tree, name, given)
    write = getattr(import_module(f"gainwood.{FORMATS[name].package}.{name}"), f"to_{name}")
    return bytes(write(tree, **options))


def checked_options(tree: "Model", name: FormatName, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are given, if the format takes them and this kind of model."""
    if tree.about.algorithm == "forest" and name not in FOREST_FORMATS:
        raise NeedsOneTree(
            f"The format '{name}' holds one tree, and this is a forest. Add `member=0` for its first tree, "
            f"or use a format that holds them all: {', '.join(FOREST_FORMATS)}.",
            format=name,
        )
    options = {option: value for option, value in given.items() if value is not None}
    for option in options.keys() - set(ALL_FORMATS[name].options):
        takers = ", ".join(other for other, entry in ALL_FORMATS.items() if option in entry.options)
        raise InvalidOption(f"The format '{name}' does not take `{option}`, which is for: {takers}. Leave it out.")
    return options
