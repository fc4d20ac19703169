"""The only package that talks to a tracking store or the registry."""

from stackstudy.tracking.environment import mlflow_environment

with mlflow_environment():  # telemetry is set up at import
    import mlflow  # noqa: F401
