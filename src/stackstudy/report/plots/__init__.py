"""Functions that draw on a figure which they are given."""
