"""A random forest as a model: its members, its answers and its stored form."""
