"""The same tree as in memory, from a table that is read a shard at a time."""
