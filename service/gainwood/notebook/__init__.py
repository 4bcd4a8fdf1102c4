"""How replies and models show in a notebook. The client imports this, so it needs only the standard library."""
