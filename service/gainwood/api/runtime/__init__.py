"""What a serving process keeps and runs between requests."""
