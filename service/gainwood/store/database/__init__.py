"""The database: its connections, and what SQLite and Postgres each need."""

from gainwood.store.database.connections import MOST_CONNECTIONS, Database, KeptConnection, Row, wait_for_database

__all__ = ["MOST_CONNECTIONS", "Database", "KeptConnection", "Row", "wait_for_database"]
