"""What each family's search tried."""

import json
import math
from functools import partial

import numpy as np
import pandas as pd

from stackstudy.evaluation.parameters import BEST_SHARE, MIN_TRIALS
from stackstudy.families.space import Range
from stackstudy.outcomes.metrics import label, lower_is_better
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table, quoted
from stackstudy.report.contents import Contents
from stackstudy.report.plots import search as plots
from stackstudy.report.sections.models import spelled
from stackstudy.serving.notes import counted
from stackstudy.trials.records import best_of_each_family, by_family


def search(contents: Contents) -> Section:
    metric = contents.settings.search.metric
    scored = by_family(trial for trial in contents.trials if metric in trial.scores)
    history = {
        family: (np.array([trial.number for trial in trials]), np.array([trial.scores[metric] for trial in trials]))
        for family, trials in scored.items()
    }
    trials = pd.DataFrame(
        {"family": one.family, "trial": one.number, "status": one.status, label(metric): one.scores.get(metric)}
        | {"seconds": one.seconds, "parameters": json.dumps(one.params | one.settled)}
        for one in contents.trials
    )
    sign, across = 1 if lower_is_better(metric) else -1, 3 if len(history) <= 9 else 5
    blocks: list[Block] = [_finding(contents)]
    if history:
        blocks.append(
            Figure(
                "search_history",
                "Search history",
                "Each trial's tuning score, and the best so far. The very worst trials are drawn at the edge.",
                (FULL_WIDTH, 0.5 + 1.5 * math.ceil(len(history) / across)),
                partial(plots.history, by_family=history, axis=label(metric), sign=sign, across=across),
                trials,
            )
        )
    blocks.append(_parameters(contents))
    lines = [
        {"family": line["model"], "parameters": spelled(line["params"])}
        for line in contents.leaderboard
        if "params" in line
    ]
    caption = "With what training settled, such as the round at which it stopped."
    blocks.append(Table("best_parameters", "Each family's best trial", caption, pd.DataFrame(lines), is_folded=True))
    blocks.append(
        Table("search_spaces", "Search spaces", "As the study stored them.", _spaces(contents), is_folded=True)
    )
    return Section("The search", blocks)


def _finding(contents: Contents) -> str:
    finished = [trial for trial in contents.trials if trial.status == "FINISHED"]
    bests = best_of_each_family(finished, contents.settings.search.metric)
    improved = [trial.family for trial in bests if not trial.is_start]
    families = counted(len(bests), "model family", "model families")
    opening = f"The search tried {counted(len(finished), 'setting')} of {families}"
    if all(trial.is_start for trial in finished):
        return f"{opening}, and never left the preset starting points."
    if not any(trial.is_start for trial in finished):
        return f"{opening}, and used no preset starting point."
    return f"{opening}, and bettered the tuning score of the preset starting points for {quoted(improved) or 'none'}."


def _parameters(contents: Contents) -> Block:
    found = {family: shares for family, shares in contents.parameter_importance.items() if shares}
    if not found:
        return f"Parameter importance needs a family with {MIN_TRIALS} finished trials that differ, and none has them."
    return Figure(
        "parameter_importance",
        "Parameter importance",
        f"Each parameter's share in what sets the best {BEST_SHARE:.0%} of a family's trials apart (PED-ANOVA), for "
        f"families with at least {MIN_TRIALS} finished trials. With few trials it is rough.",
        (FULL_WIDTH, 0.1 + 1.4 * math.ceil(len(found) / 3)),
        partial(plots.parameters, by_family=found, across=3),
        pd.DataFrame(
            {"family": family, "parameter": name, "importance": share}
            for family, shares in found.items()
            for name, share in shares.items()
        ),
    )


def _spaces(contents: Contents) -> pd.DataFrame:
    lines = []
    for family, space in contents.spaces.items():
        if contents.settings.search.sampler == "grid":
            searched = " or ".join(f"({spelled(grid)})" for grid in space.grid)
        else:
            searched = "; ".join(f"{name}: {_range(one)}" for name, one in space.ranges.items())
        lines.append({"family": family, "searched": searched, "fixed": spelled(space.fixed)})
    return pd.DataFrame(lines)


def _range(one: Range) -> str:
    text = ", ".join(map(str, one.choices)) if one.choices else f"{one.low} to {one.high}" + " (log scale)" * one.log
    return f"{text} when {spelled(one.when)}" if one.when else text
