"""Private folders for the files of large trainings. One that no living process holds is removed by any worker."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor

from gainwood.errors import DiskFull

_PREFIX = "gainwood-training-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """It is held by a lock, which ends with the process however that ends."""
    try:
        folder, descriptor = _claimed(parent)
    except OSError as error:
        raise _unwritable(error) from error
    try:
        yield folder
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise _unwritable(error) from error
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


def remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if lock_descriptor(descriptor, blocking=False):
                    shutil.rmtree(folder)
            finally:
                os.close(descriptor)


def _claimed(parent: Path) -> tuple[Path, int]:
    parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    while True:  # Until it is locked, another worker may take it for abandoned.
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        with suppress(FileNotFoundError):
            descriptor = os.open(folder, os.O_RDONLY)
            if lock_descriptor(descriptor, blocking=False) and folder.exists():
                return folder, descriptor
            os.close(descriptor)


def _unwritable(error: OSError) -> DiskFull:
    return DiskFull(
        f"The training cannot write its scratch files: {os.strerror(error.errno or errno.EIO)}. "
        "Make room, use fewer `features`, or point the setting scratch_dir at a larger disk."
    )
