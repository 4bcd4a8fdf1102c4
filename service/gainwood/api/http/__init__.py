"""The server, and what every request passes through."""
