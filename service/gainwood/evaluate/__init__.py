"""How well a model answers for labelled rows."""
