"""Opening a tracking store, embedded or served, and reading and writing it."""
