"""Log lines on stderr, as JSON or as text, and the few announcements that a person must see, on stdout."""

import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from gainwood.settings import Settings

_logger = logging.getLogger("gainwood")


def log(message: str, level: int = logging.INFO, error: BaseException | None = None, **fields: Any) -> None:
    """`fields` must hold neither keys nor cells."""
    _logger.log(level, message, exc_info=error, extra={"fields": fields})


def announce(message: str) -> None:
    print(message, flush=True)


def configure(settings: "Settings") -> None:
    log_format = settings.log_format or ("text" if sys.stderr.isatty() else "json")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=log_format == "json", quote_errors=settings.log_level == "debug"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    _logger.setLevel(settings.log_level.upper())
    logging.getLogger("dbos").handlers = [logging.NullHandler()]  # Or it adds one with a format of its own.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes the bytes that it stumbles on.


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool, quote_errors: bool) -> None:
        super().__init__()
        self._as_json, self._quote_errors = as_json, quote_errors

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {"pid": record.process, **getattr(record, "fields", {})}
        stack = ""
        if record.exc_info and (error := record.exc_info[1]):
            # An error's message may quote a cell; its type and its stack cannot.
            fields["error"] = repr(error) if self._quote_errors else type(error).__name__
            stack = "".join(traceback.format_tb(error.__traceback__))
        if self._as_json:
            line = {"time": time, "level": record.levelname.lower(), "message": record.getMessage(), **fields}
            return msgspec.json.encode(line | ({"stack": stack} if stack else {})).decode()
        pairs = " ".join(f"{name}={_printable(str(value))}" for name, value in fields.items())
        return f"{time} {record.levelname:7} {record.getMessage()}  {pairs}\n{stack}".rstrip()


def _printable(text: str) -> str:
    """A request's path must not add a line to the log, or send codes to the terminal."""
    return text if text.isprintable() else repr(text)
