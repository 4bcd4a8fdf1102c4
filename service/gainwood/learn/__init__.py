"""Split search, growing, pruning and cross-validation. ID3, C4.5 and CART are choices of those parts."""
