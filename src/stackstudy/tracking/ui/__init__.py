"""How a study shows in MLflow's UI, and serving that UI."""
