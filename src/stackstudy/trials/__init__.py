"""A trial, the task that runs it, and the workers that run tasks."""
