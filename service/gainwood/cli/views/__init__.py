"""The service's replies as lines for people to read."""
