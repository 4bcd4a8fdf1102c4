"""Breiman's random forest: trees on bootstrap samples, whose nodes each choose among a few random features."""
