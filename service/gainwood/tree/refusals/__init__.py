"""The rows that an imported tree does not answer, since its source does not or needs a surrogate split to."""
