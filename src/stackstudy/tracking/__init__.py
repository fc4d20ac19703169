"""The only package that talks to a tracking store or the registry."""
