"""What every pair of family and outcome promises. A new family or kind is enrolled by being listed."""

from functools import cache

import numpy as np
import pytest
from cohorts import cohort_of, costs, followed_patients, patients, settings_of

from stackstudy.families import BUILT_IN, find_family
from stackstudy.outcomes.kinds import KINDS
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.search.lineup import line_up
from stackstudy.serving import predictors
from stackstudy.serving.stored import unpack
from stackstudy.trials.records import Proposal
from stackstudy.trials.training import TrialBatch, fit_again, run_trials

COHORTS = {
    "classes": lambda: cohort_of(patients(240), folds=2),
    "number": lambda: cohort_of(costs(240), folds=2),
    "time_to_event": lambda: cohort_of(followed_patients(400), target="status", follow_up="days", folds=2),
}
MIN_SKILL = 0.1  # of the outcome's discrimination, above chance

every_pair = pytest.mark.parametrize(
    ("kind", "name"),
    [
        (kind, name)
        for kind in KINDS
        for name in BUILT_IN
        if {*KINDS[kind].learner_losses} & {*find_family(name).losses}
    ],
)


@cache
def fold_cache(kind):
    return FoldCache(COHORTS[kind](), seed=0)


@cache
def first_trial(kind, name):
    cohort, settings = fold_cache(kind).cohort, settings_of(families=name)
    (spec,) = line_up(settings.search, settings.ensembles, cohort.outcome)
    trainer, params = spec.trainer("cpu"), spec.space.starts(len(cohort.train))[0]
    (result,) = run_trials(fold_cache(kind), TrialBatch(trainer, [Proposal(name, 0, params, True)]))
    assert result.trial.status == "FINISHED", result.trial.error
    return cohort, trainer, result


@every_pair
def test_its_first_trial_scores_every_row_by_every_ranking_metric_and_beats_chance(kind, name):
    cohort, _, result = first_trial(kind, name)
    outcome, scores = cohort.outcome, result.trial.scores
    assert result.risks.shape == (1, len(cohort.train), outcome.width)
    assert scores.keys() >= set(outcome.ranking_metrics)
    assert scores[outcome.discrimination] > outcome.chance + MIN_SKILL


@every_pair
def test_each_stored_fold_predicts_from_raw_features_what_was_scored(kind, name):
    cohort, _, result = first_trial(kind, name)
    parts = [predictors.load(part) for part in unpack(result.model).parts]
    for (_, _, valid), transform, model in zip(cohort.splits(), parts[::2], parts[1::2], strict=True):
        is_same = np.isclose(model(transform(cohort.train.features[valid])), result.risks[0, valid], 1e-4, 1e-5)
        assert is_same.mean() >= (0.95 if name == "knn" else 1)  # neighbours that tie may be chosen differently


@every_pair
def test_what_the_trial_settled_is_enough_to_fit_it_on_all_rows(kind, name):
    cohort, trainer, result = first_trial(kind, name)
    outcome, rows = cohort.outcome, cohort.train
    predictions = predictors.load(unpack(fit_again(fold_cache(kind), trainer, result.trial, True)))(rows.features)
    assert np.isfinite(predictions).all()
    assert outcome.score(rows.targets, predictions)[outcome.discrimination] > outcome.chance + MIN_SKILL
