"""The formats that people read."""
