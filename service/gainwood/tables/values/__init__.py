"""What a single cell means."""
