"""The verb that recalibrates a model on another cohort, and registers the result."""

import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from stackstudy.bundle import open_model, serving_code
from stackstudy.data import dictionary
from stackstudy.ensemble.built import INTERVAL_FILE
from stackstudy.ensemble.updating import FOLDS, FittedUpdate, fit_update
from stackstudy.errors import InputError, StudyError
from stackstudy.evaluation.calibration import overall_calibration
from stackstudy.evaluation.estimate import Interval, estimate_untouched
from stackstudy.evaluation.recalibration import Method
from stackstudy.outcomes.metrics import label, shown
from stackstudy.outcomes.outcome import Outcome
from stackstudy.preprocessing.reference import fit_reference
from stackstudy.serving.model import DATA, FORMAT
from stackstudy.study.listener import Listener
from stackstudy.study.models import LoadedModel, model_folder
from stackstudy.study.naming import check_name
from stackstudy.study.new_cohort import NewCohort
from stackstudy.study.options import UpdateOptions
from stackstudy.tracking.registry.packaging import Packaging, digest_of
from stackstudy.tracking.registry.updates import UpdatedModel, UpdateLog, check_alias, register_update
from stackstudy.tracking.store.files import write_tree
from stackstudy.tracking.store.opening import Store, open_store
from stackstudy.tracking.studies.homes import Home
from stackstudy.tracking.studies.stored import NameTaken

FINDINGS: dict[Method, str] = {
    "none": "These rows show no need to recalibrate, so the predictions are unchanged.",
    "intercept": "The intercept was refitted. These rows show no need for a new slope.",
    "intercept_and_slope": "The intercept and the slope were refitted.",
}
FORMAT_1_KEYS = ("target", "classes", "positive", "threshold")
CHECKED_ROWS = 200


@dataclass(frozen=True)
class Figures:
    estimate: dict[str, Interval]
    calibration: dict[str, Interval]

    @property
    def all(self) -> dict[str, Interval]:
        return self.calibration | self.estimate


@dataclass(frozen=True, repr=False)
class Update:
    name: str
    alias: str
    version: int
    run_id: str
    outcome: Outcome
    rows: int
    not_scored: dict[str, int]
    method: Method
    slope: float
    verdict: str
    before: Figures
    after: Figures  # cross-validated

    @property
    def model(self) -> str:
        """As `predict` and `load` take it."""
        return f"{self.name}@{self.alias}"

    def to_json(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("model", "alias", "version", "rows", "not_scored", "method")}
        figures = {"slope": self.slope, "before": asdict(self.before), "after": asdict(self.after)}
        return own | figures | {"outcome": self.outcome.kind, "verdict": self.verdict, "run": self.run_id}

    def __repr__(self) -> str:
        return f"{self.model}, version {self.version}. {self.verdict}"


def update(model: str | Path, source: Any, options: UpdateOptions, listener: Listener) -> Update:
    check_alias(options.alias, None)
    check_name(options.name)
    with model_folder(model, options.tracking_uri, listener) as (folder, version):
        loaded = LoadedModel(open_model(folder), version, listener)
        data = {path.name: path.read_bytes() for path in (folder / DATA).glob("*.zst")}
        documents = {path.name: path.read_bytes() for path in folder.glob(dictionary.FILE_NAME)}
    cohort, manifest = NewCohort.read(source, loaded, options), loaded.served.manifest
    name = options.name or manifest["study"]
    with open_store(options.tracking_uri, create=True, table=cohort.table.path) as store:
        store.check_writable()
        home = _home(store, name, loaded)
        check_alias(options.alias, home)
        origin = home if name == manifest["study"] else _origin(store, loaded)
        cohort = cohort.unseen_by(loaded, origin.study if origin else None)
        if cohort.kind == "apparent":
            raise InputError(
                "The model was fitted or updated on these very rows, so they cannot show how far off it is elsewhere. "
                "Give new patients, with identifiers of their own."
            )
        cohort.tell(listener)
        answers = loaded.served.predict_encoded(cohort.rows.features)
        fitted = fit_update(loaded.schema, cohort.outcome, cohort.rows, answers)
        updated = _updated_model(loaded, cohort, fitted, {"study": name, "alias": options.alias}, data, documents)
        _check_predictions(updated, cohort, fitted.recalibration.apply(cohort.outcome, answers))
        before = _figures(cohort, answers)
        after = before if np.array_equal(answers, fitted.cross_validated) else _figures(cohort, fitted.cross_validated)
        log = _log(loaded, cohort, fitted, before, after)
        parent = origin.version_of(digest_of(manifest)) if origin else None
        home = home or Home.create(store, name, cohort.table.path)
        number, run_id = register_update(home, updated, parent, log, listener.note)
    return Update(
        name=name,
        alias=options.alias,
        version=number,
        run_id=run_id,
        outcome=cohort.outcome,
        rows=len(cohort.rows),
        not_scored=dict(cohort.flow.exclusions),
        method=fitted.recalibration.method,
        slope=fitted.recalibration.slope,
        verdict=log.sentences,
        before=before,
        after=after,
    )


def _origin(store: Store, loaded: LoadedModel) -> Home | None:
    """The home of the model as it is. A folder may come from another store, where its name meant another study."""
    try:
        home = Home.find(store, loaded.served.manifest["study"])
    except NameTaken:
        return None
    return home if home and (loaded.version or home.version_of(digest_of(loaded.served.manifest))) else None


def _home(store: Store, name: str, loaded: LoadedModel) -> Home | None:
    """Where the update goes. None if the name is free."""
    try:
        home = Home.find(store, name)
        if home and home.study and not ((origin := _origin(store, loaded)) and origin.name == name):
            raise NameTaken(f"The study {name!r} in this store did not make this model.")
    except NameTaken as error:
        raise InputError(f"{error} Pass --name with a new name for the updated model.") from None
    return home


def _updated_model(
    loaded: LoadedModel,
    cohort: NewCohort,
    fitted: FittedUpdate,
    names: dict[str, str],
    data: dict[str, bytes],
    documents: dict[str, bytes],
) -> UpdatedModel:
    """The same members under this release's code, which is what applies an update."""
    earlier = loaded.served.manifest
    step = fitted.recalibration.to_json() | {"cohort": cohort.fingerprint}
    combiner = earlier["combiner"] | {"updates": [*earlier["combiner"].get("updates", ()), step]}
    manifest = {key: value for key, value in earlier.items() if key not in FORMAT_1_KEYS} | {
        **names,
        "format": FORMAT,
        "package": serving_code()[0],
        "outcome": loaded.outcome.to_json(),
        "heeds_display": loaded.heeds_display,
        "reference": earlier.get("reference") or fit_reference(loaded.schema, cohort.rows).to_json(),
        "combiner": combiner,
    }
    interval = {} if fitted.interval is None else {INTERVAL_FILE: fitted.interval}
    return UpdatedModel(manifest, data | interval, Packaging(loaded.schema, loaded.outcome, documents))


def _check_predictions(model: UpdatedModel, cohort: NewCohort, expected: np.ndarray) -> None:
    """The members of an earlier release's model have only ever run under that release's code."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(Path(scratch), model.files(run_id=""))
        found = open_model(Path(scratch)).predict_encoded(cohort.rows.features[:CHECKED_ROWS])
    if not np.allclose(found[:, : expected.shape[1]], expected[:CHECKED_ROWS], atol=1e-4 * np.abs(expected).max()):
        raise StudyError(
            "Under this release the model's members do not predict what they did, so nothing was registered. "
            "Rebuild the model with `stackstudy ensemble`, and update that."
        )


def _figures(cohort: NewCohort, answers: np.ndarray) -> Figures:
    estimate = estimate_untouched("external", cohort.rows, answers, None, cohort.outcome, seed=0)
    return Figures(estimate.metrics, overall_calibration(cohort.outcome, cohort.rows, answers))


def _log(loaded: LoadedModel, cohort: NewCohort, fitted: FittedUpdate, before: Figures, after: Figures) -> UpdateLog:
    method, origin = fitted.recalibration.method, loaded.served.manifest["alias"]
    changes = [
        f"{label(metric)} went from {shown(before.all[metric].value)} to {shown(after.all[metric].value)}"
        for metric in ("observed_over_expected", cohort.outcome.loss)
        if metric in before.all and metric in after.all
    ]
    sentences = [
        f"This is @{origin}, updated on {len(cohort.rows):,} rows.",
        FINDINGS[method],
        *["The prediction intervals were refitted."] * (fitted.interval is not None),
        *[f"In {FOLDS}-fold cross-validation, {', and '.join(changes)}."] * (before != after),
    ]
    sides = {"before": before, "after": after}
    metrics = {f"{side}_{name}": one.value for side, figures in sides.items() for name, one in figures.all.items()}
    params = {"model": origin, "from_version": loaded.version, "table": cohort.table.path, "rows": len(cohort.rows)}
    return UpdateLog(" ".join(sentences), metrics, params | {"method": method, "slope": fitted.recalibration.slope})
