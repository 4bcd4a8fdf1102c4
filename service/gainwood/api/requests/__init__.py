"""Reading a request: its body, its options and its table."""
