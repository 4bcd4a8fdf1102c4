"""Decision trees that people can answer for."""
