"""A PMML `TreeModel` to a `json` export that gives the same answers. `document.py` is the way in."""
