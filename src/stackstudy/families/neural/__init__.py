"""The neural families and their one trainer. Their forward passes are in `stackstudy.serving.networks`.

A family's module, `family` and `parameters` import without torch; the rest load it.
"""
