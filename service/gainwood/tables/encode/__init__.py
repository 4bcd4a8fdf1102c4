"""Rows to predict, encoded through a tree's columns."""
