"""A study's models in the registry."""
