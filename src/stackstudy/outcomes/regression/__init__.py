"""The plain regression of each kind of outcome: how a fitted one is written down, and how sure its coefficients are."""
