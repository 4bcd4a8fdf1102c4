"""The one grower, from a root's rows to a tree's arrays."""
