"""Builds every model of a study from its logged trials, and estimates how the champion will do."""

import math
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.ensemble.averaging import fold_variance
from stackstudy.ensemble.baseline import cross_validate_baseline, fit_baseline
from stackstudy.ensemble.blend import Blend
from stackstudy.ensemble.built import META_LEARNER_FILE, Built, BuiltModel, Member
from stackstudy.ensemble.champion import count_draws, fit_champion, score_draws
from stackstudy.ensemble.duration import Duration
from stackstudy.ensemble.intervals import fit_intervals
from stackstudy.ensemble.library import Library, load_library
from stackstudy.ensemble.narrowing import narrowed_model
from stackstudy.ensemble.stacking import DEFAULT_STACKERS, Stack, StackDesign, fit_stack
from stackstudy.ensemble.tasks import combine, predict_member, served_columns
from stackstudy.ensemble.whole_fits import fit_whole
from stackstudy.errors import InputError, StudyError
from stackstudy.evaluation.estimate import Estimate, Kind, PairedLoss, estimate_corrected, estimate_untouched
from stackstudy.families import family_name
from stackstudy.outcomes.metrics import Scores, by_metric, mean_and_spread
from stackstudy.outcomes.outcome import BASELINE
from stackstudy.preprocessing.preparation import NARROWING
from stackstudy.preprocessing.screening import is_wide
from stackstudy.settings import Settings
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import Ledger, Trial, best_of_each_family, ranked
from stackstudy.trials.training import fit_again, score_folds
from stackstudy.trials.workers import Workers


class Draws(NamedTuple):
    """The corrected estimate's resamples, under way."""

    tasks: list[Future[list[tuple[Scores, Scores]]]]
    baseline: np.ndarray  # its out-of-fold predictions
    baseline_scores: dict[str, np.ndarray]  # of each fold


class EnsembleJob:
    def __init__(
        self,
        cohort: Cohort,
        families: Mapping[str, FamilySpec],
        settings: Settings,
        ledger: Ledger,
        workers: Workers,
        deadline: float | None = None,
    ) -> None:
        """`deadline` is when the models should be registered. Only the champion's whole fits give way to it."""
        self._deadline = deadline or math.inf
        self._cohort, self._families, self._settings = cohort, families, settings
        self._ledger, self._workers = ledger, workers
        self._outcome = cohort.outcome.under(settings.ensembles)
        self._contents: dict[tuple[str, int], bytes | Future[bytes]] = {}
        self._members: dict[tuple[str, int], Member] = {}
        self._finished = ranked(ledger.trials, settings.search.metric)
        self._library = self._load_library()
        workers.load(cohort, settings.validation.seed)

    def build(self, untouched: Mapping[Kind, Rows]) -> Built:
        """`untouched` rows are scored once everything is chosen. They never choose anything."""
        submit, library = self._workers.submit, self._library
        pending_folds, pending_champion = self._pending_baseline_folds, self._pending_champion
        pending_baseline = submit(fit_baseline)
        pending_stacks = {alias: submit(fit_stack, library, design) for alias, design in self._stack_designs().items()}
        bests = [
            best
            for best in best_of_each_family(self._finished, self._settings.search.metric)
            if untouched or self._families[best.family].may_store
        ]
        self._fetch(bests)
        draws = self.start_draws()

        blend, champion_proba = pending_champion.result()
        champion_scores = score_folds(self._cohort, champion_proba)[1]
        models = [self._single(trial) for trial in bests]
        under_way: list[Future[Any]] = [*draws.tasks, *pending_stacks.values(), *filter(None, [self._pending_variance])]
        scored_later = sum(map(len, untouched.values()))
        champion = self._champion(blend, mean_and_spread(champion_scores), under_way, scored_later)
        stacks = {alias: pending.result() for alias, pending in pending_stacks.items()}
        baseline = self._baseline(pending_baseline.result(), mean_and_spread(draws.baseline_scores))
        models += [*(self._stack(alias, stack) for alias, stack in stacks.items()), baseline, champion]
        by_fold = {alias: stack.valid_predictions for alias, stack in stacks.items()}
        by_fold |= {BASELINE: pending_folds.result(), "champion": champion_proba}
        models, cross_fitted = self._finished_models(models, by_fold)

        risks: dict[Kind, dict[str, np.ndarray]] = {"corrected": {"champion": cross_fitted, "baseline": draws.baseline}}
        estimates: list[Estimate] = []
        scores: dict[str, Scores] = {model.alias: {} for model in models}
        for kind, rows in untouched.items():
            found = risks[kind] = self._predict(models, rows.features)
            seed = self._settings.validation.seed
            estimates.append(estimate_untouched(kind, rows, found["champion"], found["baseline"], self._outcome, seed))
            for alias, into in scores.items():
                judged = self._outcome.score(rows.targets, found[alias])
                into |= {f"{kind}_{metric}": value for metric, value in judged.items() if np.isfinite(value)}
        estimates.append(self.corrected_estimate(draws))
        targets = {kind: untouched.get(kind, self._cohort.train).targets for kind in risks}
        models, chosen = self._narrowed(models)
        return Built(models, estimates, risks, targets, scores, chosen)

    def _narrowed(self, models: list[BuiltModel]) -> tuple[list[BuiltModel], list[str] | None]:
        if not self._cohort.findings.max_columns:
            return models, None
        schema, chosen = self._cohort.schema, self._workers.submit(served_columns).result()
        features = schema.features_of(chosen)
        return [narrowed_model(one, features) for one in models], [schema.columns[index].name for index in chosen]

    def start_draws(self) -> Draws:
        repeats, scores = score_folds(self._cohort, self._pending_baseline_folds.result())
        baseline, draws = self._cohort.over_repeats(repeats), range(count_draws(self._cohort))
        share = math.ceil(len(draws) / min(2 * max(self._workers.count, 1), 8))
        submit = partial(self._workers.submit, score_draws, self._library, baseline, self._outcome)
        return Draws([submit(draws[start : start + share]) for start in draws[::share]], baseline, scores)

    def corrected_estimate(self, draws: Draws) -> Estimate:
        rows, outcome, blend = self._cohort.train, self._outcome, self._pending_champion.result()[0]
        paired = PairedLoss(outcome, rows, blend.predict(outcome, self._library, np.arange(len(rows))), draws.baseline)
        unseen, drawn = map(by_metric, zip(*(pair for task in draws.tasks for pair in task.result()), strict=True))
        variance = self._pending_variance.result() if self._pending_variance else 0.0
        return estimate_corrected(rows, outcome, unseen, drawn, variance, paired, self._settings.validation.seed)

    @cached_property
    def _pending_baseline_folds(self) -> Future[Sequence[np.ndarray]]:
        return self._workers.submit(cross_validate_baseline)

    @cached_property
    def _pending_champion(self) -> Future[tuple[Blend, list[np.ndarray]]]:
        return self._workers.submit(fit_champion, self._library)

    @cached_property
    def _pending_variance(self) -> Future[float] | None:
        """A member whose fold models were not kept is given no credit, nor are folds that read different columns."""
        if not self._outcome.credits_averaging or self._cohort.findings.max_columns:
            return None
        blend = self._pending_champion.result()[0]
        contents = (self._ledger.model(self._library.trials[index]) for index in blend.members)
        members = [(weight, content) for weight, content in zip(blend.weights, contents, strict=True) if content]
        return self._workers.submit(fold_variance, members)

    def champion_risks(self, features: np.ndarray) -> dict[str, np.ndarray]:
        """Build the champion alone, and give its risks and the baseline's for rows of an outer fold."""
        pending_baseline = self._workers.submit(fit_baseline)
        blend, by_fold = self._pending_champion.result()
        champion = self._champion(blend, {}, [pending_baseline], len(features))
        models, _ = self._finished_models([champion], {"champion": by_fold})
        return self._predict([*models, self._baseline(pending_baseline.result(), {})], features)

    def _finished_models(
        self, models: list[BuiltModel], by_fold: Mapping[str, Sequence[np.ndarray]]
    ) -> tuple[list[BuiltModel], np.ndarray]:
        """The models with any intervals, and the champion's answers for the training rows.

        `by_fold` has the validation predictions of those that are no single trial.
        """
        repeats = {alias: score_folds(self._cohort, predictions)[0] for alias, predictions in by_fold.items()}
        if not self._outcome.has_intervals:
            return models, self._cohort.over_repeats(repeats["champion"])
        repeats |= {one.alias: self._ledger.risks(one.members[0].trial) for one in models if one.alias not in repeats}
        out_of_fold = {alias: self._cohort.over_repeats(predictions) for alias, predictions in repeats.items()}
        intervals, answers = self._workers.submit(fit_intervals, out_of_fold).result()
        return [model.with_interval(intervals[model.alias]) for model in models], answers

    def _load_library(self) -> Library:
        if not self._finished:
            errors = [f" The last error: {trial.error}" for trial in self._ledger.trials if trial.error]
            raise StudyError(f"No trial has finished, so there is nothing to build from.{''.join(errors[-1:])}")
        usable = [trial for trial in self._finished if self._families[trial.family].may_store]
        if not usable:
            raise InputError(
                "Only families that hold patients' rows have finished a trial. Name them in --families to let them "
                "be stored, or give the search more --time."
            )
        return load_library(self._cohort, usable, self._ledger, self._settings.search.metric)

    def _stack_designs(self) -> dict[str, StackDesign]:
        ensembles, search, designs = self._settings.ensembles, self._settings.search, {}
        available = self._library.families
        for alias, default in DEFAULT_STACKERS.items():
            if is_wide(self._cohort) and not NARROWING & search.preprocessing.keys():
                # So many columns fit any labels, and the meta-learner would prefer them to the members.
                default = default.model_copy(update={"passthrough": False})
            params = default.params | self._outcome.meta_params.get(alias, {})
            stacker = getattr(ensembles, alias) or default.model_copy(update={"params": params})
            # --families can leave out some of a recipe's members, or all of them; the rest then stand in.
            members = tuple(name for name in map(family_name, stacker.members) if name in available)
            stacker = stacker.model_copy(update={"members": members})
            designs[alias] = StackDesign(stacker, search.preprocessing, search.metric, ensembles.refit)
        return designs

    def _fetch(self, trials: Iterable[Trial]) -> None:
        """Start fitting those whose models are not in the ledger, so that they are fitted side by side."""
        refit = self._settings.ensembles.refit
        for trial in trials:
            if trial.key not in self._contents:
                trainer = self._families[trial.family].trainer(self._settings.compute.device)
                logged = None if refit else self._ledger.model(trial)
                self._contents[trial.key] = logged or self._workers.submit(fit_again, trainer, trial, refit)

    def _member(self, trial: Trial) -> Member:
        if trial.key not in self._members:
            self._fetch([trial])
            content = self._contents[trial.key]
            content = content.result() if isinstance(content, Future) else content
            self._members[trial.key] = Member(trial, content, self._holds_rows(trial))
        return self._members[trial.key]

    def _holds_rows(self, trial: Trial) -> bool:
        return self._families[trial.family].family.holds_rows

    def _single(self, trial: Trial) -> BuiltModel:
        may_store = self._families[trial.family].may_store
        return BuiltModel(trial.family, [self._member(trial)], {"kind": "single"}, trial.scores, may_store=may_store)

    def _baseline(self, content: bytes, scores: Scores) -> BuiltModel:
        member = Member(Trial(BASELINE, 0, {}, False, "FINISHED"), content, holds_rows=False, is_whole=True)
        return BuiltModel(BASELINE, [member], {"kind": "regression", "title": self._outcome.baseline.title}, scores)

    def _stack(self, alias: str, stack: Stack) -> BuiltModel:
        members = [self._member(self._library.trials[index]) for index in stack.members]
        combiner = {"kind": "stack", "file": META_LEARNER_FILE, **stack.design}
        scores = mean_and_spread(score_folds(self._cohort, stack.valid_predictions)[1])
        return BuiltModel(alias, members, combiner, scores, {META_LEARNER_FILE: stack.meta_learner})

    def _champion(self, blend: Blend, scores: Scores, under_way: list[Future[Any]], scored_later: int) -> BuiltModel:
        trials, whole = [self._library.trials[index] for index in blend.members], {}
        if not self._settings.ensembles.refit:
            duration = Duration(self._cohort, self._settings, self._finished, scored_later, self._workers.count)
            trainers = {name: family.trainer(self._settings.compute.device) for name, family in self._families.items()}
            deadline = self._deadline - duration.once_fitted()
            fits = fit_whole(self._cohort, trials, trainers, self._workers, under_way, deadline)
            whole = {key: Member(*fit, self._holds_rows(fit[0]), is_whole=True) for key, fit in fits.items()}
        self._fetch(trial for trial in trials if trial.key not in whole)
        members = [whole.get(trial.key) or self._member(trial) for trial in trials]
        combiner = {"kind": "blend", "weights": blend.weights.tolist(), "intercepts": blend.intercepts.tolist()}
        return BuiltModel("champion", members, combiner, scores)

    def _predict(self, models: Sequence[BuiltModel], features: np.ndarray) -> dict[str, np.ndarray]:
        submit, shape = self._workers.submit, (len(features), self._cohort.outcome.width)
        members = {member.file: member for model in models for member in model.members}
        by_file = {file: submit(predict_member, member.content, features) for file, member in members.items()}
        pending = {}
        for model in models:
            risks = np.array([by_file[member.file].result() for member in model.members])
            pending[model.alias] = submit(combine, model.combiner, model.files, risks.reshape(-1, *shape), features)
        return {alias: future.result() for alias, future in pending.items()}
