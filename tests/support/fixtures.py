"""Fixtures that start real databases and real services."""
