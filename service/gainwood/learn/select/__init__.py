"""Choosing a method and a size by cross-validation."""
