"""A running service's own folder in the data directory."""

import hashlib
import itertools
import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import lock_descriptor


@dataclass(frozen=True)
class RunDirectory:
    shared: Path  # Emptied at the start and at the end.
    scratch: Path  # One member's own.
    worker_id: str  # The same after a restart, so that the worker resumes its jobs without waiting out a lease.
    members: tuple[str, ...]  # The processes that make up the service.

    def cleared_for(self, member: str) -> "RunDirectory":
        """Without the files that this member left if it was killed."""
        scratch = self.shared / member
        with suppress(OSError):  # On a full disk it must start all the same.
            scratch.mkdir(exist_ok=True)
            for file in scratch.iterdir():
                file.unlink()
        return replace(self, scratch=scratch)

    def report_ready(self, member: str) -> None:
        """A worker does so again and again, and a container's health check reads the file's age."""
        (self.shared / f"ready-{member}").touch()

    def report_ended(self, member: str) -> None:
        (self.shared / f"ready-{member}").unlink(missing_ok=True)

    def all_ready(self) -> bool:
        return all((self.shared / f"ready-{member}").exists() for member in self.members)


@contextmanager
def claim_run_directory(data_dir: Path, members: tuple[str, ...]) -> Iterator[RunDirectory]:
    """The first one that no living process holds."""
    directory = data_dir.absolute() / "run"
    directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    for number in itertools.count():
        with (directory / f"{number}.lock").open("a+") as lock:
            if not lock_descriptor(lock.fileno(), blocking=False):
                continue
            if not lock.tell():
                print(secrets.token_hex(16), file=lock, flush=True)
            lock.seek(0)
            # A copy of the directory has the same token, but another inode or another host.
            identity = f"{socket.gethostname()} {Path(lock.name).stat().st_ino} {lock.read()}"
            shared = directory / str(number)
            shutil.rmtree(shared, ignore_errors=True)
            shared.mkdir(exist_ok=True)
            try:
                yield RunDirectory(shared, shared, f"wk_{hashlib.sha256(identity.encode()).hexdigest()[:20]}", members)
            finally:
                shutil.rmtree(shared, ignore_errors=True)
            return
