"""Collects from a stored study and its table the plain values that a report is written from."""
