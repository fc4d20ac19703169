"""Metrics and the corrected estimate."""
