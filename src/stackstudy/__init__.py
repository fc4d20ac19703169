"""Tune classifier families, track every trial in MLflow, and register ensembles."""
