"""Making a grown tree smaller: one module for each method."""
