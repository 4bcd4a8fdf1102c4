"""Trainings: the durable queue, the worker, and the child processes that do the work."""
