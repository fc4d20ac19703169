"""The one package that knows what is predicted, with a file for each kind of outcome."""
