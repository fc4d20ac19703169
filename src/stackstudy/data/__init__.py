"""Read a file, give its columns their roles, look for leaks and make folds."""
