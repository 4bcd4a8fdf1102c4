"""HTTP: one module for each resource, behind one guard."""
