"""Imported once by the process that a serving process's children are forked from, so that each starts warm."""

import gc

from gainwood.api import app
from gainwood.api.http import server

__all__ = ["app"]

server.warm_up()
gc.freeze()
gc.set_threshold(server.YOUNG_OBJECTS)
