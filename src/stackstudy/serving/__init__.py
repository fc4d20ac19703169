"""The model format, and all the code that a registered model needs to predict.

This package is copied into every model under a name that carries its content hash. So it imports its own modules
relatively, never the rest of stackstudy, and a library only where a member needs it.
"""
