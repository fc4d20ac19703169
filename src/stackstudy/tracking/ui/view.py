"""How a study shows in MLflow's UI."""

import html
import json
import re
from collections.abc import Sequence

from stackstudy.outcomes.metrics import lower_is_better
from stackstudy.tracking.keys import KIND_TAG, LISTED_TAG, REPORT_FILE
from stackstudy.tracking.store.writing import milliseconds_now


def saved_views(metrics: Sequence[str]) -> dict[str, str]:
    """Experiment tags. Their format is the UI's own, so a browser test guards it."""
    metric = metrics[0]
    scores = [f"metrics.`cv_{shown}`" for shown in metrics]
    tags = {"mlflow.experimentKind": "custom_model_development"}
    for key, condition, columns in (
        ("leaderboard", f"tags.`{LISTED_TAG}` = 'true'", [*scores, "metrics.`trials`"]),
        ("trials", f"tags.`{KIND_TAG}` = 'trial'", [*scores, "metrics.`seconds`"]),
    ):
        state = {
            "searchFilter": condition,
            "orderByKey": f"metrics.`cv_{metric}`",
            "orderByAsc": lower_is_better(metric),
            "selectedColumns": columns,
            "columnOrder": columns,
        }
        view = {"name": key.title(), "createdAt": milliseconds_now(), "state": json.dumps(state)}
        tags[f"mlflow.sharedViewState.{key}"] = json.dumps(view)
    return tags


def leaderboard_link(front_page: str, experiment_id: str) -> str:
    return f"{front_page}{_view('leaderboard', experiment_id)}"


def experiment_note(verdict: str | None, experiment_id: str, report_run_id: str | None) -> str:
    """What stands above the table. `verdict` is Markdown already."""
    links = {"Trials": _view("trials", experiment_id)}
    if report_run_id:
        run = f"#/experiments/{experiment_id}/runs/{report_run_id}"
        links["Report"] = f"{run}/artifacts/{REPORT_FILE}?workflowType=machine_learning"
    menu = " · ".join(f"[{label}]({target})" for label, target in links.items())
    caveat = "A family's scores are tuning scores: as the best of its trials, they are optimistic."
    return f"{menu} · {verdict or 'No ensemble has been built yet.'} {caveat}"


def _view(key: str, experiment_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs?workflowType=machine_learning&viewStateShareKey={key}"


def describe(text: str) -> str:
    """Text for a note, which the UI renders as Markdown: column names and labels in it stay text."""
    # Its renderer takes no backslash before < or &, and makes links of addresses and of @names.
    marked = re.sub(r"[\\`*\[\]|#~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", html.escape(text, quote=False))
    return re.sub(r"@|:(?=//)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", marked)
