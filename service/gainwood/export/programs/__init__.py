"""The formats that other programs run."""
