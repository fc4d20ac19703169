"""Spaces, samplers, the budget, the coordinator and the task that a worker runs."""
