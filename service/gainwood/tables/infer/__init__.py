"""Giving a training table's columns their types."""
