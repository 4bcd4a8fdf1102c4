"""Bytes to typed columns, and the column spec that training and prediction share."""
