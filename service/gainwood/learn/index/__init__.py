"""The training rows as the grower holds them: sorted attribute lists, and histograms."""
