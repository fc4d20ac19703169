"""How a study shows in MLflow's UI."""

import json
import re
import time

from stackstudy.evaluation.metrics import LOWER_IS_BETTER
from stackstudy.settings import Settings
from stackstudy.tracking.keys import LISTED_TAG

VIEW_KEY = "leaderboard"


def leaderboard_view(settings: Settings) -> dict[str, str]:
    """The experiment tags of a saved view. Its format is the UI's own, so a browser test guards it."""
    metric = settings.search.metric
    columns = [f"metrics.`cv_{shown}`" for shown in settings.shown_metrics] + ["metrics.`trials`"]
    state = {
        "searchFilter": f"tags.`{LISTED_TAG}` = 'true'",
        "orderByKey": f"metrics.`cv_{metric}`",
        "orderByAsc": metric in LOWER_IS_BETTER,
        "selectedColumns": columns,
        "columnOrder": columns,
    }
    view = {"name": "Leaderboard", "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    return {f"mlflow.sharedViewState.{VIEW_KEY}": json.dumps(view), "mlflow.experimentKind": "custom_model_development"}


def leaderboard_link(address: str, experiment_id: str) -> str:
    return f"{address}/#/experiments/{experiment_id}/runs?workflowType=machine_learning&viewStateShareKey={VIEW_KEY}"


def describe(text: str) -> str:
    """Text for a note, which the UI renders as Markdown: column names and labels in it stay text."""
    return re.sub(r"([\\`*_\[\]<>|#~&])", r"\\\1", text)
