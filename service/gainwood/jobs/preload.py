"""Imported once by the process that a worker's children are forked from, so that each starts warm."""

import gc

from gainwood.jobs import fitting, warm

__all__ = ["fitting"]

warm.warm_training()
gc.freeze()
