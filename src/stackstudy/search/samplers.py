"""Optuna's samplers, asked so that a proposal depends only on the seed, its number and the history given."""

import json
import math
import warnings
import zlib
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from stackstudy.families.space import Range, Space
from stackstudy.optuna_study import new_study
from stackstudy.settings import Params

RANDOM_UNTIL = 6  # trials in the history, starting points included, before TPE models them
# Asking costs more as the history grows. Past this it is cut to its best and its latest trials.
MAX_HISTORY, KEPT_BEST, KEPT_LATEST = 80, 15, 35


def _choices(values: list[Any]) -> list[str]:
    """Choices go to Optuna as JSON, since it takes only scalars and would confuse true with 1."""
    return list(dict.fromkeys(map(json.dumps, values)))


def grid_cells(space: Space, seed: int) -> list[Params]:
    """Every cell once, in GridSampler's seeded order. Nothing is told, so the sampler never tries to stop the study."""
    cells = []
    for grid in space.grid or [{}]:
        choices = {name: _choices(values) for name, values in grid.items()}
        distributions: dict[str, BaseDistribution] = {
            name: CategoricalDistribution(values) for name, values in choices.items()
        }
        study = new_study(optuna.samplers.GridSampler(choices, seed=seed))
        for _ in range(math.prod(map(len, choices.values()))):
            cells.append(
                space.fixed | {name: json.loads(text) for name, text in study.ask(distributions).params.items()}
            )
    return cells


def _distribution(one: Range) -> BaseDistribution:
    if one.low is None or one.high is None:
        return CategoricalDistribution(_choices(one.choices or []))
    if isinstance(one.low, int) and isinstance(one.high, int) and not isinstance(one.step, float):
        return IntDistribution(one.low, one.high, log=one.log, step=one.step or 1)
    return FloatDistribution(one.low, one.high, log=one.log, step=one.step)


class RangeSampler:
    """One family's Optuna study. It lives in memory, and is rebuilt from the logged trials."""

    def __init__(self, family: str, space: Space, seed: int, *, uses_history: bool) -> None:
        self.space = space
        self.uses_history = uses_history
        self._seed_text = f"{seed} {family}"
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a step that does not reach `high` merely lowers it
            self._distributions = {name: _distribution(one) for name, one in space.ranges.items()}
        self._history: list[optuna.trial.FrozenTrial] = []
        self._study: optuna.Study | None = None

    def tell(self, params: Params, loss: float) -> None:
        values = {name: self._as_sampled(name, params[name]) for name in self._distributions if name in params}
        inside = {name: value for name, value in values.items() if value is not None}
        distributions = {name: self._distributions[name] for name in inside}
        trial = optuna.trial.create_trial(params=inside, distributions=distributions, value=loss)
        self._history.append(trial)
        if len(self._history) > MAX_HISTORY:
            earlier, latest = self._history[:-KEPT_LATEST], self._history[-KEPT_LATEST:]
            self._history = sorted(earlier, key=lambda one: one.values[0])[:KEPT_BEST] + latest
            self._study = None
        elif self._study is not None:
            self._study.add_trial(trial)

    def ask(self, number: int, attempt: int = 0) -> Params:
        """Attempts after the first are random: they follow a proposal that had already been tried."""
        # Replaying trials does not restore a sampler's random state, so each proposal gets a sampler of its own.
        seed = zlib.crc32(f"{self._seed_text} {number} {attempt}".encode())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            sampler = (
                optuna.samplers.TPESampler(
                    seed=seed, n_startup_trials=0, multivariate=True, group=True, constant_liar=False
                )
                if self.uses_history and not attempt and len(self._history) >= RANDOM_UNTIL
                else optuna.samplers.RandomSampler(seed=seed)
            )
        if self._study is None:
            self._study = new_study(sampler)
            self._study.add_trials(self._history)
        self._study.sampler = sampler
        trial = self._study.ask()
        params: Params = dict(self.space.fixed)
        for name, one in self.space.ranges.items():
            if one.applies(params):
                params[name] = self._suggest(trial, name)
        return params

    def _suggest(self, trial: optuna.Trial, name: str) -> Any:
        match self._distributions[name]:
            case IntDistribution(low=low, high=high, log=log, step=step):
                return trial.suggest_int(name, low, high, log=log, step=step)
            case FloatDistribution(low=low, high=high, log=log, step=step):
                return trial.suggest_float(name, low, high, log=log, step=step)
            case CategoricalDistribution(choices=choices):
                return json.loads(str(trial.suggest_categorical(name, choices)))

    def _as_sampled(self, name: str, value: Any) -> Any:
        """The value as Optuna would hold it, or None for a starting point's value that lies outside the range."""
        distribution = self._distributions[name]
        if isinstance(distribution, CategoricalDistribution):
            return json.dumps(value) if json.dumps(value) in distribution.choices else None
        assert isinstance(distribution, IntDistribution | FloatDistribution)
        if not isinstance(value, int | float) or not distribution.low <= value <= distribution.high:
            return None
        steps = (value - distribution.low) / distribution.step if distribution.step else 0
        return value if abs(steps - round(steps)) < 1e-9 else None
