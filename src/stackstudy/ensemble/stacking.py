"""A meta-learner over each family's best trial. The meta-learner is itself a family, trained on members' risks."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.library import Library
from stackstudy.evaluation.bands import count_patients
from stackstudy.families import find_family
from stackstudy.outcomes.metrics import as_loss
from stackstudy.outcomes.split import Split
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.preparation import Preparation, model_params
from stackstudy.preprocessing.sampling import subsample
from stackstudy.serving.stored import Stored, pack
from stackstudy.settings import Params, Stacker
from stackstudy.trials.records import ranked
from stackstudy.trials.training import train_for

DEFAULT_STACKERS = {
    "stack": Stacker(meta_learner="logistic", params={"max_iter": 1000}, passthrough=True),
    # Small, randomised trees: the members' risks nearly repeat each other, and there is little left to learn. Their
    # number is fixed, since stopping on the folds that score them would flatter the score.
    "super_learner": Stacker(
        meta_learner="lightgbm",
        screen=True,
        params={
            "n_estimators": 100,
            "learning_rate": 0.06,
            "num_leaves": 4,
            "min_child_samples": 10,
            "extra_trees": True,
            "colsample_bytree": 0.5,
            "reg_lambda": 5.0,
            "max_bin": 63,
        },
    ),
}
MIN_EVIDENCE = 3.0  # standard errors above chance, for a member to pass the screen
MAX_META_ROWS = 10_000  # unless --refit asks for what scikit-learn does


@dataclass(frozen=True)
class StackDesign:
    stacker: Stacker
    preprocessing: Params
    metric: str
    uses_all_rows: bool


@dataclass(frozen=True, eq=False)
class Stack:
    members: Sequence[int]  # indices into the library
    meta_learner: bytes
    design: Params  # what the manifest says of it
    valid_predictions: Sequence[np.ndarray]  # per fold, from members chosen and a meta-learner fitted without that fold


def fit_stack(cache: FoldCache, library: Library, design: StackDesign) -> Stack:
    cohort, stacker = cache.cohort, design.stacker
    by_name = library.families
    families = [by_name[name] for name in stacker.members or by_name]
    family, params = find_family(stacker.meta_learner), model_params(stacker.params)
    outcome, everyone = cohort.outcome, np.arange(len(cohort.train))
    members = [library.trials.index(ranked([library.trials[i] for i in one], design.metric)[0]) for one in families]

    def split(members: Sequence[int], train: np.ndarray, valid: np.ndarray) -> tuple[Split, list[Stored]]:
        rows = cohort.train
        if not design.uses_all_rows and len(train) > MAX_META_ROWS:
            train = train[subsample(cohort.strata[train], MAX_META_ROWS, cache.seed)]
        transform = None
        if stacker.passthrough:
            transform = cache.fit(Preparation.of(design.preprocessing | stacker.params), train, "float64")
        fitted, scored = (
            outcome.meta_features(library.risks[np.ix_(np.array(members), part)].astype(float))
            for part in (train, valid)
        )
        if stacker.screen:
            # Members' predictions for these rows came from models that had seen the other folds' targets.
            # So on pure noise trees find patterns in them that seem to hold on those folds too.
            targets, patients = rows.targets[train], count_patients(rows.patients[train])
            for place, member in enumerate(members):
                if not outcome.beats_chance(targets, library.risks[member, train], patients, MIN_EVIDENCE):
                    fitted[place] = 0
        fitted, scored = (
            np.hstack([*columns, transform(rows.features[part])] if transform else list(columns))
            for columns, part in ((fitted, train), (scored, valid))
        )
        made = Split(fitted, rows.targets[train], scored, rows.targets[valid], (0,) * fitted.shape[1])
        return outcome.for_loss(outcome.loss_among(family.losses)).for_learner(made, cache.seed), [
            transform.stored()
        ] if transform else []

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        splits = [
            split([_best_on(cohort, library, one, train, design.metric) for one in families], train, valid)[0]
            for _, train, valid in cohort.splits()
        ]
        validated = next(train_for(outcome, family, [params], splits, cache.seed))
        whole, passthrough = split(members, everyone, everyone[:0])
        (model,) = next(train_for(outcome, family, [params | validated.settled], [whole], cache.seed)).export()
    described = stacker.model_dump(exclude={"members"}) | {"params": stacker.params | validated.settled}
    return Stack(members, pack(Stored("stack", parts=(model, *passthrough))), described, validated.valid_predictions)


def _best_on(cohort: Cohort, library: Library, trials: np.ndarray, rows: np.ndarray, metric: str) -> int:
    if metric == cohort.outcome.loss:
        return int(trials[library.losses[np.ix_(trials, rows)].sum(axis=1).argmin()])
    score, targets = cohort.outcome.score, cohort.train.targets[rows]
    return int(min(trials, key=lambda one: as_loss(metric, score(targets, library.risks[one, rows])[metric])))
