"""Reads what fold models learned, in the user's own columns: regression coefficients, and selected features."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.tasks import fit_baseline
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, count_patients
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.fitting import column_sources
from stackstudy.preprocessing.preparation import Preparation
from stackstudy.report.contents import Coefficients, Selection
from stackstudy.serving.predictors.transform import Transform, load
from stackstudy.serving.stored import Stored, unpack
from stackstudy.trials.records import Ledger, Trial, ranked

UNITS = {"standard": "per SD", "robust": "per robust SD", "quantile": "per normal score", "none": "per unit"}
# A feature's index, with the words for a term or else the index of a level.
Term = tuple[int, str | int]
RARE_OR_MISSING = -1


def selections(trials: Iterable[Trial], ledger: Ledger, cohort: Cohort) -> list[Selection]:
    """Trials that selected alike share an entry."""
    schema, alike = cohort.schema, defaultdict(list)
    sources = np.array(schema.sources)
    for trial in trials:
        if (trial.params.get("select_k") or trial.params.get("screen")) and (content := ledger.model(trial)):
            chosen = (np.unique(sources[column_sources(transform)[0]]) for transform, _ in _folds(content))
            alike[tuple(tuple(columns) for columns in chosen)].append(trial.name)
    return [
        Selection(names, len(folds), dict(Counter(schema.columns[c].name for one in folds for c in one).most_common()))
        for folds, names in alike.items()
    ]


def coefficients(ledger: Ledger, cohort: Cohort, metric: str, seed: int) -> list[Coefficients]:
    """The best logistic trial's and then, unless those are plain effects per SD, the baseline's."""
    found = []
    for best in ranked((trial for trial in ledger.trials if trial.family == "logistic"), metric)[:1]:
        folds = _folds(content) if (content := ledger.model(best)) else []
        # A pair's term belongs to no one column, and each fold has pairs of its own.
        if folds and not best.params.get("pairs") and cohort.outcome.coefficients(folds[0][1]) is not None:
            found.append(Coefficients(best, _table(folds, cohort)))
            preparation = Preparation.of(best.params)
            if preparation.scale == "standard" and not preparation.splines:
                return found
    return [*found, Coefficients(None, _table(_folds(fit_baseline(FoldCache(cohort, seed))[1]), cohort))]


def _folds(content: bytes) -> list[tuple[Transform, Stored]]:
    parts = unpack(content).parts
    return list(zip(map(load, parts[::2]), parts[1::2], strict=True))


def _terms(transform: Transform) -> list[Term]:
    """What each column before PCA stands for, in the transform's order."""
    arrays, unit = transform.arrays, UNITS[transform.settings["scale"]]
    numbers, categories, hinged = arrays["numbers"].tolist(), arrays["categories"].tolist(), arrays["hinged"].tolist()
    terms: list[Term] = [(feature, unit + " of its code" * (feature in categories)) for feature in numbers]
    terms += [(numbers[one], f"added past knot {n - hinged.index(one) + 1}") for n, one in enumerate(hinged)]
    terms += [(numbers[one], "missing") for one in arrays["flagged"]]
    if transform.settings["encoding"] == "one_hot":
        codes = np.split(arrays["fold_codes"], arrays["code_offsets"][1:])
        # Code 0 is found first in a table's first entry, which is for a gap, and so gives RARE_OR_MISSING.
        terms += [
            (categories[category], int(np.argmax(codes[category] == code)) - 1)
            for category, code in zip(arrays["indicator_category"], arrays["indicator_code"], strict=True)
        ]
    return [terms[index] for index in arrays["selected"]] if "selected" in arrays else terms


def _table(folds: Sequence[tuple[Transform, Stored]], cohort: Cohort) -> pd.DataFrame:
    schema, classes = cohort.schema, cohort.outcome.explained_outputs
    by_term: dict[Term, np.ndarray] = defaultdict(lambda: np.zeros((len(folds), len(classes))))
    for fold, (transform, model) in enumerate(folds):
        weights = cohort.outcome.coefficients(model)
        assert weights is not None
        if "components" in transform.arrays:
            weights = transform.arrays["components"].T @ weights
        for key, row in zip(_terms(transform), weights, strict=True):
            by_term[key][fold] = row

    lines = []
    sources, names = schema.sources, schema.feature_names
    for (feature, term), values in sorted(by_term.items(), key=lambda item: item[0][0]):
        column = schema.columns[sources[feature]]
        if isinstance(term, int):
            codes = cohort.train.features[:, feature]
            reference = int(np.bincount(codes[~np.isnan(codes)].astype(int), minlength=1).argmax())
            has_term = np.isnan(codes) if term == RARE_OR_MISSING else codes == term
            patients = (count_patients(cohort.train.patients[rows]) for rows in (has_term, codes == reference))
            if term == reference or min(patients) < MIN_BAND_PATIENTS:
                continue
            values = values - by_term.get((feature, reference), 0)
            term = (
                f"{'missing or rare' if term == RARE_OR_MISSING else column.levels[term]} vs {column.levels[reference]}"
            )
        elif names[feature] != column.name:
            term = f"{names[feature].removeprefix(column.name).strip(' ()')}, {term}"
        lines += [
            (column.name, term, label, one.mean(), one.min(), one.max())
            for label, one in zip(classes, values.T, strict=True)
        ]
    headings = ["column", "term", "class", "coefficient", "lowest fold", "highest fold"]
    table = pd.DataFrame(lines, columns=headings)
    if ratio := cohort.outcome.wording.ratio:
        table.insert(4, ratio, np.exp(table["coefficient"].astype(float)))
    return table
