"""Which parameters set a family's best trials apart from the rest."""

import json
import warnings
from collections.abc import Mapping, Sequence

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from stackstudy.optuna_study import new_study
from stackstudy.settings import Params

MIN_TRIALS = 8
BEST_SHARE = 0.25


def parameter_importance(trials: Sequence[tuple[Params, float]], is_log: Mapping[str, bool]) -> dict[str, float]:
    """Optuna's PED-ANOVA, which fits no model. The shares sum to one; too few trials give none.

    `trials` are parameters with their loss. `is_log` holds those that were drawn from a range; the rest are choices.
    """
    distributions: dict[str, BaseDistribution] = {}
    for name in sorted({name for params, _ in trials for name in params}):
        values = [params[name] for params, _ in trials if name in params]
        if len(choices := sorted(set(map(json.dumps, values)))) < 2:
            continue
        # Starting points may lie outside a range, so the bounds are those that were tried.
        if name in is_log and all(isinstance(value, int | float) for value in values):
            distributions[name] = FloatDistribution(min(values), max(values), log=is_log[name] and min(values) > 0)
        else:
            distributions[name] = CategoricalDistribution(choices)
    if len(trials) < MIN_TRIALS or not distributions or len({loss for _, loss in trials}) < 2:
        return {}

    def frozen(params: Params, loss: float) -> optuna.trial.FrozenTrial:
        used = {name: one for name, one in distributions.items() if name in params}
        values = {
            name: params[name] if isinstance(one, FloatDistribution) else json.dumps(params[name])
            for name, one in used.items()
        }
        return optuna.trial.create_trial(params=values, distributions=used, value=loss)

    study = new_study()
    study.add_trials(frozen(*trial) for trial in trials)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a parameter that few trials used simply ranks low
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=BEST_SHARE)
        return optuna.importance.get_param_importances(study, evaluator=evaluator, params=list(distributions))
