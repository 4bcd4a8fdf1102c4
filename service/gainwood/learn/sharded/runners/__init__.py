"""Where tasks run: on this process's threads, or on a Dask cluster."""

from gainwood.learn.sharded.runners.base import Kept, Runner, added
from gainwood.learn.sharded.runners.dask import DaskRunner
from gainwood.learn.sharded.runners.local import LocalRunner

__all__ = ["DaskRunner", "Kept", "LocalRunner", "Runner", "added"]
