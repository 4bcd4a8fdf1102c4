"""A tree in other forms: to read, to draw, to run elsewhere, and to import again."""
