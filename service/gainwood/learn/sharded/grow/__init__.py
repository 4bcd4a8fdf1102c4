"""Growth a level at a time, until a node's rows fit in one task."""
