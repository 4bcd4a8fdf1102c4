"""Gainwood side by side with its peers. `make bench ARGS=--help` lists the parts."""
