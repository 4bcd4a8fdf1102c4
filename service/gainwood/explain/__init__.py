"""What a tree can say for itself: node reports, reasons, counterfactuals, diffs, proofs and drift."""
