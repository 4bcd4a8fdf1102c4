"""XML as text, written with no recursion."""

import re
from xml.sax.saxutils import escape

NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def escaped(value: object) -> str:
    return escape(str(value), _ENTITIES)


def opening(name: str, /, **attributes: object) -> str:
    """An underscore in an attribute's name is a hyphen, or at its end nothing. None leaves the attribute out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escaped(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{written}>"


def element(name: str, /, *content: str, **attributes: object) -> str:
    """The `content` is markup: text in it has been `escaped`."""
    start = opening(name, **attributes)
    return f"{start}{''.join(content)}</{name}>" if content else f"{start[:-1]}/>"
