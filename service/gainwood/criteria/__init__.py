"""The textbook's formulas. Counts are sums of row weights; `branches` has one row of class counts for each branch."""
