"""Choosing members and combining them."""
