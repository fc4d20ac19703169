"""What is fitted inside a fold, and its cache."""
