"""The models side by side, and what the ensembles are made of."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from stackstudy.evaluation.estimate import DESCRIPTIONS
from stackstudy.outcomes.metrics import label, lower_is_better
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table, interval_cells
from stackstudy.report.contents import Contents
from stackstudy.report.plots import charts
from stackstudy.report.plots.canvas import height_for


def leaderboard(contents: Contents) -> Section:
    metrics = contents.outcome.shown_metrics(contents.settings)
    board = pd.DataFrame(_line(line, metrics) for line in contents.leaderboard)
    board = board.astype({"trials": "Int64", "failed": "Int64"})
    caption = (
        f"Mean ± standard deviation over the folds, ranked by {label(metrics[0])}. Each family is shown by the best "
        "of its trials, which flatters it. For an ensemble, the members were chosen and combined again without each "
        "fold. No --threshold applies here."
    )
    blocks: list[Block] = [
        f"In tuning, “{contents.leaderboard[0]['model']}” had the best {label(metrics[0])}, but tuning scores only "
        "rank the models: the figures to publish are those under Expected performance.",
        Table("leaderboard", "Tuning scores", caption, board),
    ]

    mapped = list(dict.fromkeys([*metrics, *contents.outcome.ranking_metrics]))
    scores = pd.DataFrame(
        {label(metric): [line.get(f"cv_{metric}") for line in contents.leaderboard] for metric in mapped},
        index=[line["model"] for line in contents.leaderboard],
        dtype=float,
    ).dropna(how="all")
    losses = scores * [1 if lower_is_better(metric) else -1 for metric in mapped]
    blocks.append(
        Figure(
            "heatmap",
            "Tuning scores, by model and metric",
            "Means over the same folds. "
            "Shaded by rank within each metric, the best darkest, however small the differences.",
            (FULL_WIDTH, height_for(len(scores))),
            partial(charts.heatmap, scores=scores, losses=losses),
            scores.reset_index(names="model"),
        )
    )
    for kind, by_model in contents.untouched.items():
        # A family whose best trial is newer than the ensembles has no such score.
        order = [
            one["model"]
            for one in contents.leaderboard
            if one["model"] in by_model and f"{kind}_{contents.outcome.loss}" in one
        ]
        lines = [
            {"model": contents.outcome.baseline.description if model == "baseline" else model}
            | {k: v for m in metrics for k, v in interval_cells(label(m), by_model[model].metrics.get(m)).items()}
            for model in (*order, "baseline")
        ]
        caption = "With 95% intervals from resampling patients. These rows ranked and chose nothing."
        blocks.append(Table(f"{kind}_scores", f"The same models {DESCRIPTIONS[kind]}", caption, pd.DataFrame(lines)))
    return Section("Leaderboard", blocks)


def _line(line: Mapping[str, Any], metrics: tuple[str, ...]) -> dict[str, Any]:
    cells = {"model": line["model"]} | {name: line[name] if line["trials"] else None for name in ("trials", "failed")}
    for metric in metrics:
        cells |= {label(metric): line.get(f"cv_{metric}"), f"{label(metric)} SD": line.get(f"cv_{metric}_std")}
    return cells


def ensembles(contents: Contents) -> Section:
    weights = {trial.name: weight or 0.0 for trial, weight in contents.ensembles["champion"].members}
    wording = contents.outcome.wording
    blocks: list[Block] = [f"No model earned a weight, so the champion gives every patient {wording.empty_blend}."]
    if weights:
        heaviest = max(weights, key=weights.__getitem__)
        blocks = [
            f"The champion combines {len(weights)} models, of which “{heaviest}” has the most weight."
            if len(weights) > 1
            else f"The champion rests on one model, “{heaviest}”.",
            Figure(
                "weights",
                "The champion's weights",
                f"The champion is {wording.blend}. The weights sum to {sum(weights.values()):.2f}: a sum above 1 "
                "sharpens the members' predictions and a sum below 1 softens them.",
                (FULL_WIDTH, height_for(len(weights))),
                partial(charts.bars, values=weights, axis="Weight"),
            ),
        ]
    members = pd.DataFrame(
        {"ensemble": alias, "member": trial.name, "weight": weight, "parameters": spelled(trial.params | trial.settled)}
        for alias, ensemble in contents.ensembles.items()
        for trial, weight in ensemble.members
    )
    caption = "A member is named by its family and trial. Only the champion has weights; the others have meta-learners."
    blocks.append(Table("members", "The members of each ensemble", caption, members, True, "ensemble"))
    return Section("Ensembles", blocks)


def spelled(params: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}" for name, value in params.items()
    )
