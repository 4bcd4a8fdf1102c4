"""Proving or refuting a rule over all possible rows."""
