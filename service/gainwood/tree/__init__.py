"""The trained tree: its arrays, its stored format, its predictions and its figures."""
