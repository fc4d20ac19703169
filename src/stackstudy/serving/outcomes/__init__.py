"""What a model must know of its outcome: how members combine, and which columns come out. One module for each kind."""

from importlib import import_module
from typing import Any

from .outcome import Outcome, OutcomeError

__all__ = ["Outcome", "OutcomeError", "load"]


def load(stored: dict[str, Any]) -> Outcome:
    return import_module(f".{stored['kind']}", __name__).OUTCOME.from_json(stored)
