"""Searching each feature's best split at a node, and choosing among them."""
