"""Datasets, trees and aliases in SQLite or Postgres."""
