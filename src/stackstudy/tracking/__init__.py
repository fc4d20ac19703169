"""The only package that talks to a tracking store or the registry.

Importing MLflow's client takes two seconds, so it is imported where it is used, always under `mlflow_environment`.
"""
