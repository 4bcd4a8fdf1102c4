"""The folder or bucket that holds the sources. Nothing outside it is opened, and no message says where it is."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from gainwood.errors import InvalidOption, InvalidTable, SourceUnavailable
from gainwood.tables.values.cells import shown

_LONGEST_NAME = 1024
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
# These keep the files of earlier versions beside the present ones, and only a log tells them apart.
_VERSIONED = re.compile(r"(?:^|/)(?:(?P<Delta>_delta_log)|(?P<Hudi>\.hoodie)|(?P<Iceberg>.+\.metadata\.json))(?:/|$)")


def checked_name(name: str) -> str:
    """A source's name, without a slash at its end. It is taken as it is: nothing in it is decoded."""
    parts = name.removesuffix("/").split("/")
    if len(name) > _LONGEST_NAME or {"", ".", ".."} & {*parts} or re.search(r"[\\\x00-\x1f\ud800-\udfff]", name):
        raise InvalidOption(
            "`source` names a folder or a file among those that the service offers, such as 'loans/2026'. "
            "It may not start with '/', or have a '\\', a '.' or a '..' for a folder.",
            option="source",
        )
    return "/".join(parts)


def _is_data(path: str) -> bool:
    """Of a path within a source. Writers start the names of markers, checksums and unfinished work with _ or a dot."""
    if versioned := _VERSIONED.search(path):
        raise InvalidTable(
            f"The source holds a table of {versioned.lastgroup}, whose files also have rows that were deleted. "
            "Export it as plain Parquet files."
        )
    return not any(part.startswith(".") or (part.startswith("_") and "=" not in part) for part in path.split("/"))


@dataclass(frozen=True)
class Folder:
    """A link counts as what it points at, if that is inside the folder."""

    path: Path = field(repr=False)

    def list(self, name: str) -> Iterator[str]:
        """The names of the files under this one. What links make appear twice is listed once."""
        pending, seen = [name], set[Path]()
        while pending:
            with _explaining(each := pending.pop()):
                real = self._resolved(each)
                if real is None:
                    raise InvalidOption(
                        f"{shown(each)} is a link that leads out of the sources. Put the files themselves there.",
                        option="source",
                    )
                if real not in seen and real.is_dir():
                    entries = sorted((entry.name for entry in real.iterdir()), reverse=True)
                    pending += [f"{each}/{entry}" for entry in entries if _is_data(entry)]
                elif real not in seen and real.is_file():
                    yield each
                seen.add(real)

    @contextmanager
    def open(self, name: str) -> Iterator[tuple[Any, str]]:
        """An Arrow file, and what changes when it is written. FileNotFoundError if there is none inside the folder."""
        with ExitStack() as cleanup:
            with _explaining(name):
                if (real := self._resolved(name)) is None:
                    raise FileNotFoundError
                root = self.path.resolve()
                cleanup.callback(os.close, descriptor := os.open(root, os.O_RDONLY))
                for part in real.relative_to(root).parts:  # A step at a time, lest one has become a link by now.
                    descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
                    cleanup.callback(os.close, descriptor)
                if not stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                    raise FileNotFoundError
                file = cleanup.enter_context(pa.OSFile(f"/dev/fd/{descriptor}"))
            yield file, str(status.st_mtime_ns)

    def _resolved(self, name: str) -> Path | None:
        if not self.path.is_dir():
            raise SourceUnavailable("The folder of sources is not there. Its operator must mount it.")
        real = Path(os.path.realpath(self.path / name))
        return real if real.is_relative_to(self.path.resolve()) else None


@dataclass(frozen=True)
class Bucket:
    uri: str = field(repr=False)  # As pyarrow takes it. It may hold a key.

    def list(self, name: str) -> Iterator[str]:
        from pyarrow.fs import FileSelector

        with _explaining(name):
            system, prefix = _file_system(self.uri)
            if system.get_file_info(path := f"{prefix}/{name}").is_file:
                return iter([name])
            found = system.get_file_info(FileSelector(path, recursive=True, allow_not_found=True))
        within = sorted((each.path.removeprefix(f"{path}/") for each in found if each.is_file), key=_parts)
        return (f"{name}/{each}" for each in within if _is_data(each))

    @contextmanager
    def open(self, name: str) -> Iterator[tuple[Any, str]]:
        with _explaining(name):
            system, prefix = _file_system(self.uri)
            file = system.open_input_file(f"{prefix}/{name}")
        with file:
            about = file.metadata()
            yield file, (about.get("ETag") or about.get("Last-Modified") or b"").decode()


Root = Folder | Bucket


def root_at(location: str | Path) -> Root:
    return Bucket(str(location)) if str(location).startswith("s3://") else Folder(Path(location).absolute())


def refuse_part_of_versioned(root: Root, name: str) -> None:
    """One folder or file of such a table has deleted rows too, and the log that tells so lies further up."""
    parts = name.split("/")
    for depth, part in enumerate(parts):
        for log in ("_delta_log", ".hoodie", *["metadata"] * (part == "data")):
            with suppress(FileNotFoundError, InvalidOption, SourceUnavailable):
                for found in root.list("/".join([*parts[:depth], log])):
                    _is_data(found)


def unavailable(name: str, error: Exception) -> SourceUnavailable:
    """Only the kind of the error is told, since its text has the path or the address."""
    code, number = re.search(r"AWS Error ([A-Z_]+)", str(error)), getattr(error, "errno", None)
    cause = code[1] if code else os.strerror(number) if number else "no answer"
    return SourceUnavailable(
        f"{shown(name)} cannot be read ({cause}). Try again, or have the operator check the setting `sources` "
        "and the service's rights there."
    )


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException, UnicodeError) as error:
        if isinstance(error, FileNotFoundError) or getattr(error, "errno", None) in _ABSENT:
            raise FileNotFoundError from None
        raise unavailable(name, error) from error


@cache
def _file_system(uri: str) -> tuple[Any, str]:
    from pyarrow.fs import FileSystem

    system, prefix = FileSystem.from_uri(uri)
    return system, prefix.rstrip("/")


def _parts(path: str) -> list[str]:
    return path.split("/")
