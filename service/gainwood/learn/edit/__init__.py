"""Changes that a user makes to a tree."""
