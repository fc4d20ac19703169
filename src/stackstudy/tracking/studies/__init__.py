"""A study's records and trials in the store."""
