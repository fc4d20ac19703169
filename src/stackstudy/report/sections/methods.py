"""The methods paragraph. It is written from the logged trials wherever they can say what was run."""

from collections import Counter
from pathlib import PurePath

import pandas as pd

from stackstudy.evaluation.estimate import PERCENTILE_DRAWS
from stackstudy.outcomes.metrics import label
from stackstudy.preprocessing.preparation import Preparation, model_params
from stackstudy.report.blocks import Section, Table, listed
from stackstudy.report.contents import Contents
from stackstudy.serving.schema import counted
from stackstudy.trials.records import BEST_PER_FAMILY, Trial

CHOOSING = (
    "All models were limited to {} of the predictors, chosen by forward selection on the training rows of each fold, "
    "and on all training rows for the final models. "
)
SAMPLERS = {"tpe": "Optuna's TPE sampler", "random": "Optuna's random sampler", "grid": "grid search"}
IMPUTATIONS = {
    "median": "replaced by the median",
    "flagged": "replaced by the median and flagged by an indicator",
    "native": "left to the learner's own handling",
}
SCALINGS = {
    "standard": "standardised",
    "robust": "scaled by their quartiles",
    "quantile": "mapped to normal quantiles",
    "none": "left unscaled",
}
CLASS_WEIGHTS = ("class_weight", "class_weights", "auto_class_weights", "is_unbalance", "scale_pos_weight")
CHOSEN_ROWS = {"holdout": "the held-out rows", "test": "a separate test file"}


def methods(contents: Contents) -> Section:
    finished = [trial for trial in contents.trials if trial.status == "FINISHED"]
    versions = pd.DataFrame(contents.versions.items(), columns=["software", "version"])
    caption = f"When the study began. The table's fingerprint (SHA-256 of its values) is {contents.fingerprint}."
    return Section(
        "Methods",
        [
            "These paragraphs say what was run, and can be adapted for the methods of a paper.",
            " ".join([*_data(contents), *_preprocessing(contents, finished), *_search(contents, finished)]),
            " ".join([*_ensembles(contents), *_imbalance(contents, finished)]),
            " ".join(_evaluation(contents)),
            Table("software", "Software", caption, versions, is_folded=True),
        ],
    )


def _data(contents: Contents) -> list[str]:
    plan, findings, training = contents.settings.validation, contents.findings, contents.parts[0]
    recipe = PurePath(contents.settings.output.recipe or "").stem
    text = [
        f"Models to predict “{contents.outcome.column}” from {counted(len(contents.predictors), 'predictor')} were "
        f"developed on {counted(training.rows, 'row')} with stackstudy {contents.versions['stackstudy']}"
        + (f", following the recipe “{recipe}”." if recipe else ".")
    ]
    if findings.left_out:
        text.append(
            f"The analysis left out {counted(len(findings.left_out), 'column')}, listed above with the reasons."
        )
    if plan.holdout:
        text.append(f"A further {contents.parts[1].rows:,} rows were held out at random before any training.")
    repeats = f", repeated {plan.repeats} times" if plan.repeats > 1 else ""
    grouped = f", with all rows of a patient (“{findings.group}”) in one fold" if findings.group else ""
    if findings.cluster:
        grouped = f", with each group of “{findings.cluster}” in one fold"
    text.append(
        f"Every model used the same stratified {plan.folds}-fold cross-validation{repeats}{grouped} (seed {plan.seed})."
    )
    return text


def _preprocessing(contents: Contents, finished: list[Trial]) -> list[str]:
    used = [Preparation.of(trial.params) for trial in finished]

    def choices(field: str, words: dict[str, str]) -> str:
        found = [text for name, text in words.items() if any(getattr(one, field) == name for one in used)]
        return listed(found, "or") + ", depending on the trial" * (len(found) > 1)

    def span(values: list[float], form: str) -> str:
        ends = " to ".join(dict.fromkeys(format(end, form) for end in (min(values), max(values))))
        return ends + ("" if len(values) == len(used) else f" (in {counted(len(values), 'trial')})")

    text = ["All preprocessing was fitted on each fold's training rows alone."]
    if any(one.missing and one.kind != "category" for one in contents.predictors):
        text.append(f"Missing numbers were {choices('impute', IMPUTATIONS)}.")
    elif not any(one.missing for one in contents.predictors):
        text.append("No training value was missing.")
    if any(one.kind != "category" for one in contents.predictors):
        text.append(f"Numbers were {choices('scale', SCALINGS)}.")
    if any(one.kind == "category" for one in contents.predictors):
        ordinal = sum(one.encoding == "ordinal" for one in used)
        ways = ["coded as integers, with the median code for a gap or a rare level"] * bool(ordinal)
        if ordinal < len(used):
            ways.append("coded as indicators or in the learner's own way, with one level for gaps and rare values")
        text.append(f"Categories were {', or '.join(ways)}.")
    if knots := [one.splines for one in used if one.splines]:
        text.append(f"Continuous predictors were given linear splines; knots for each: {span([*knots], 'd')}.")
    if paired := [one.pairs for one in used if one.pairs]:
        text.append(
            "Ratios and differences were added for every pair of the continuous predictors that went most strongly "
            f"with the outcome, at most {span([*paired], 'd')} predictors."
        )
    if screened := [one.screen for one in used if one.screen]:
        text.append(
            "Before all else, predictors were screened by a score test of each against the outcome, keeping at most "
            f"{span([*screened], ',d')}."
        )
    if kept := [one.select_k for one in used if one.select_k]:
        text.append(f"Features were ranked by ANOVA F, keeping at most {span([*kept], 'd')}.")
    if counts := [one.pca for one in used if one.pca and one.pca >= 1]:
        text.append(f"Features were replaced by principal components, at most {span(counts, 'd')}.")
    if shares := [one.pca for one in used if one.pca and one.pca < 1]:
        text.append(
            f"Features were replaced by principal components, keeping a variance share of {span(shares, '.0%')}."
        )
    most = contents.parts[0].rows * (1 - 1 / contents.settings.validation.folds)
    if sampled := [one.max_rows for one in used if one.max_rows and one.max_rows < most]:
        text.append(f"Training rows were sampled down to {span([*sampled], ',d')}; every row was still scored.")
    return text


def _search(contents: Contents, finished: list[Trial]) -> list[str]:
    search, by_family = contents.settings.search, Counter(trial.family for trial in finished)
    families = listed([f"{family} ({count:,})" for family, count in by_family.items()])
    starts = sum(trial.is_start for trial in finished)
    samplers = listed([SAMPLERS[sampler] for sampler in contents.samplers])
    sources = f"All came from {samplers}."
    if starts == len(finished):
        sources = "All were preset starting points."
    elif starts:
        sources = f"After {counted(starts, 'preset starting point')}, they came from {samplers}."
    text = [
        f"Hyperparameters were tuned for mean {label(search.metric)} over the folds, in "
        f"{counted(len(finished), 'finished trial')}: {families}. {sources}"
    ]
    if unfinished := len(contents.trials) - len(finished):
        text.append(f"Another {unfinished:,} failed or ran out of time, and played no part.")
    if search.seconds:
        sooner = "" if search.time else ", and was to end sooner once more trials stopped improving the champion"
        text.append(
            f"The latest search had a limit of {search.seconds:,g} seconds{sooner}, so its trials are not repeatable."
        )
    elif contents.was_timed:
        text.append("An earlier search had a time limit, so its trials are not repeatable.")
    if any(model_params(trial.settled) for trial in finished):
        text.append("Where training stopped early, it stopped at one point for all folds, chosen on their pooled loss.")
    return text


def _ensembles(contents: Contents) -> list[str]:
    members = [trial for trial, _ in contents.ensembles["champion"].members]
    text = [
        f"The final model (the champion) is {contents.outcome.wording.blend}. The weights were non-negative, "
        f"ridge-penalised and fitted to out-of-fold predictions by {label(contents.outcome.loss)}, which also "
        f"calibrates the blend. The candidates were the starting points and the {BEST_PER_FAMILY} best trials of each "
        "family that could be stored."
    ]
    if len({trial.is_start for trial in contents.trials}) > 1:
        text.append(
            "The blend was shrunk toward that of the starting points alone, by the share of its gain over that one "
            "which the number of trials could explain by chance."
        )
    if members:
        whole = len(members) if contents.settings.ensembles.refit else contents.ensembles["champion"].whole_fits
        fitted = {0: "each averages its fold models", len(members): "each was refitted on all training rows"}.get(
            whole, f"{whole} of them refitted on all training rows and the rest averaging their fold models"
        )
        families = listed(list(dict.fromkeys(trial.family for trial in members)))
        text.append(f"It kept {counted(len(members), 'member')}, from {families}; {fitted}.")
    else:
        text.append("It kept no member.")
    stacks = [
        f"“{alias}”, with {one.combiner['meta_learner']} as the meta-learner over {counted(len(one.members), 'member')}"
        + " and the predictors" * bool(one.combiner.get("passthrough"))
        for alias, one in contents.ensembles.items()
        if one.combiner["kind"] == "stack"
    ]
    if stacks:
        text.append(f"For comparison, the best trials of the families were also stacked: {'; and '.join(stacks)}.")
    return text


def _imbalance(contents: Contents, finished: list[Trial]) -> list[str]:
    members = {trial.key for trial, _ in contents.ensembles["champion"].members}
    corrections = {
        "SMOTE, applied to training folds only, was": [one for one in finished if one.params.get("smote")],
        "Class weights were": [one for one in finished if any(one.params.get(name) for name in CLASS_WEIGHTS)],
    }
    text = [
        f"{name} used in {counted(len(trials), 'trial')}, of which the champion kept "
        f"{sum(trial.key in members for trial in trials)}."
        for name, trials in corrections.items()
        if trials
    ]
    if not text and "smote" in contents.outcome.own_parameters:
        text.append("Class imbalance was not corrected, by resampling or by weights.")
    return [*text, contents.outcome.wording.decision]


def _evaluation(contents: Contents) -> list[str]:
    text = []
    for index, estimate in enumerate(contents.estimates):
        opening = "Performance was " + ("also estimated" if index else "estimated")
        if estimate.kind == "corrected":
            text.append(
                f"{opening} by bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018): in each of "
                f"{contents.correction_draws} resamples of patients, members and weights were chosen again on the "
                "out-of-fold predictions of those drawn, and scored on those not drawn. Since out-of-fold "
                "predictions are not independent, each metric was discounted further by half its gap between drawn and "
                f"undrawn patients, times the relative overfitting of the {label(contents.outcome.discrimination)}."
            )
        elif contents.breakdown and estimate.kind == contents.breakdown.kind != "nested":
            text.append(f"{opening} {estimate.description} (“{contents.breakdown.column}”), as described above.")
        elif estimate.kind == "nested":
            folds = contents.settings.validation.outer_folds
            text.append(f"{opening} by repeating the whole search and blend within each of {folds} outer folds.")
        else:
            times = "once" if estimate.times_scored == 1 else f"{estimate.times_scored} times"
            text.append(f"{opening} on {CHOSEN_ROWS[estimate.kind]} ({estimate.rows:,} rows), scored {times}.")
    text.append(
        f"The comparator, on the same rows, was {contents.outcome.baseline.description}, untuned. "
        f"{CHOOSING.format(most) if (most := contents.findings.max_columns) else ''}"
        f"The difference in {label(contents.outcome.loss)} has a paired t interval by patient, or in corrected "
        "cross-validation one from the resamples with that paired difference as a control variate. The other 95% "
        f"intervals are from resampled patients: percentiles or, with under {PERCENTILE_DRAWS} resamples, from their "
        f"standard deviation. {contents.outcome.wording.assessment}"
    )
    if contents.subgroups:
        text.append(f"Results were broken down by {listed([f'“{one.column}”' for one in contents.subgroups])}.")
    else:
        text.append("No subgroups were analysed.")
    if contents.explanation:
        text.append("The champion was explained by permutation importance and Kernel SHAP, on samples of rows.")
    if contents.findings.follow_up:
        text.append("Follow-up varied between patients, and censoring was ignored.")
    return text
