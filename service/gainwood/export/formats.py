"""Every format, by name. A format's module is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

from gainwood.errors import InvalidOption, NeedsOneTree

if TYPE_CHECKING:
    from gainwood.tree.model import Model

FormatName = Literal["json", "text", "rules", "svg", "dot", "mermaid", "python", "sql", "pmml", "onnx"]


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
FOREST_FORMATS = ("json", "python", "onnx")


def export(tree: "Model", name: FormatName, **given: int | str | None) -> bytes:
    """Raises `NotExpressible` if the format cannot hold the tree."""
    if tree.about.algorithm == "forest" and name not in FOREST_FORMATS:
        raise NeedsOneTree(
            f"The format '{name}' holds one tree, and this is a forest. Add `member=0` for its first tree, "
            f"or use a format that holds them all: {', '.join(FOREST_FORMATS)}.",
            format=name,
        )
    options = {option: value for option, value in given.items() if value is not None}
    for option in options.keys() - set(FORMATS[name].options):
        takers = ", ".join(other for other, entry in FORMATS.items() if option in entry.options)
        raise InvalidOption(f"The format '{name}' does not take `{option}`, which is for: {takers}. Leave it out.")
    write = getattr(import_module(f"gainwood.{FORMATS[name].package}.{name}"), f"to_{name}")
    return bytes(write(tree, **options))
