"""Live rows against the training rows, from counts alone."""
