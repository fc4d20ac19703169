"""Addresses within MLflow's UI. They are relative to its front page, so they hold wherever the store is served."""

from dataclasses import dataclass
from urllib.parse import quote

from stackstudy.tracking.keys import REPORT_FILE
from stackstudy.tracking.ui.view import LEADERBOARD, TRIALS, trials_view

WORKFLOW = "workflowType=machine_learning"  # without it, the UI opens its GenAI pages


@dataclass(frozen=True)
class Links:
    experiment_id: str

    @property
    def leaderboard(self) -> str:
        return self._view(LEADERBOARD)

    def trials(self, family: str | None = None) -> str:
        return self._view(trials_view(family) if family else TRIALS)

    def report(self, run_id: str, name: str = REPORT_FILE) -> str:
        return f"#/experiments/{self.experiment_id}/runs/{run_id}/artifacts/{name}?{WORKFLOW}"

    def version(self, model: str, number: int) -> str:
        return f"#/models/{quote(model, safe='')}/versions/{number}?{WORKFLOW}"

    def _view(self, key: str) -> str:
        return f"#/experiments/{self.experiment_id}/runs?{WORKFLOW}&viewStateShareKey={quote(key)}"
