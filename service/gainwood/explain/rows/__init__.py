"""Why one row got its prediction."""
