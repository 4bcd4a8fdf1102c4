"""Moving an alias: what speaks against a move, and the history of those that were made."""
