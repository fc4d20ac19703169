"""A whole study as one scikit-learn classifier or regressor."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from stackstudy.bundle import open_model
from stackstudy.data.reading import Table, read_table
from stackstudy.errors import InputError
from stackstudy.outcomes.number_values import read_values
from stackstudy.serving.outcomes.classes import typed_labels
from stackstudy.serving.parsing.cells import category_key, read_categories
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.settings import Reading, checked, given
from stackstudy.study import models, running
from stackstudy.study.listener import Listener


class _StackStudy(BaseEstimator, ABC):
    """`fit` runs a study and keeps its champion.

    The parameters are the options of `stackstudy run`; `options` takes any others, such as `{"group": "patient"}`.
    Without `tracking_uri` the study lives in a temporary store, so that cross-validating this leaves nothing behind.
    `X` may also be a file's path, and `y` the name of one of its columns.
    After fitting, `study_` has the leaderboard and the estimate.
    """

    _outcome: ClassVar[str]

    def __init__(
        self,
        *,
        time: float | str | None = None,
        trials: int | None = None,
        families: str | Sequence[str] | None = None,
        recipe: str | None = None,
        folds: int | None = None,
        random_state: int | None = None,
        workers: int | None = None,
        tracking_uri: str | None = None,
        name: str | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.time = time
        self.trials = trials
        self.families = families
        self.recipe = recipe
        self.folds = folds
        self.random_state = random_state
        self.workers = workers
        self.tracking_uri = tracking_uri
        self.name = name
        self.options = options

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.non_deterministic = self.trials is None or self.time is not None
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        # Then tables to predict may hold that column too.
        self._names_outcome = isinstance(y, str) and (isinstance(X, str | Path) or hasattr(X, "columns"))
        table = Table(pd.DataFrame())
        if self._names_outcome or isinstance(X, str | Path):
            table = read_table(X, self._reading())
            X = table.frame
        if self._names_outcome:
            y = self._known(table.cells(y, "y"), table)
            X = X.drop(columns=y.name).loc[y.index]
        frame = self._frame(X, reset=True)
        targets = self._checked(check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"))
        check_consistent_length(frame, targets)
        # Under its own name, by which a column such as `days_to_stroke` is known for a leak.
        target = name if isinstance(name := getattr(y, "name", None), str) and name.strip() else "outcome"
        while target in frame:
            target += "_"
        options = self.get_params() | {"seed": self.random_state, "target": target, "no_report": True}
        options |= {"outcome": self._outcome, "as_given": True}
        del options["random_state"], options["options"]
        with tempfile.TemporaryDirectory(prefix="stackstudy-") as scratch:
            options["tracking_uri"] = self.tracking_uri or f"sqlite:///{scratch}/mlflow.db"
            options |= self.options or {}
            labelled = replace(table, frame=frame.assign(**{target: targets}), path=None)
            self.study_ = running.run(labelled, options, Listener(), continues=False)
            champion = f"{self.study_.name}@champion"
            with models.model_folder(champion, options["tracking_uri"], Listener()) as (folder, _):
                files = (path for path in folder.rglob("*") if path.is_file())
                # As bytes, so that the estimator can be pickled and outlives its store.
                self._files = {path.relative_to(folder): path.read_bytes() for path in files}
        self._model = self._open()
        return self

    @abstractmethod
    def _known(self, cells: pd.Series, table: Table) -> pd.Series:
        """The cells of a table's outcome column as `y`, without its blanks."""

    @abstractmethod
    def _checked(self, targets: np.ndarray) -> np.ndarray: ...

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_model"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_files" in state:
            self._model = self._open()

    def _predict_table(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        if isinstance(X, str | Path):
            X = read_table(X, self._reading())
        elif not (self._names_outcome and hasattr(X, "columns")):
            X = self._frame(X, reset=False)
        return self._model.predict_table(X, keep=self._model.columns)  # an estimator never asks

    def _reading(self) -> Reading:
        return checked(Reading, given(Reading, self.options or {}))

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        is_frame = hasattr(X, "columns")
        values = validate_data(self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False)
        frame = (
            read_table(values, Reading()).frame
            if is_frame and not isinstance(X, pd.DataFrame)
            else pd.DataFrame(values)
        )
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)])
        return frame.set_axis(list(names), axis=1).infer_objects()

    def _open(self) -> models.LoadedModel:
        with tempfile.TemporaryDirectory(prefix="stackstudy-") as folder:
            for name, content in self._files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(content)
            return models.LoadedModel(open_model(Path(folder)), None, Listener())


class StackStudyClassifier(ClassifierMixin, _StackStudy):
    __doc__ = f"A study of two classes or more. {_StackStudy.__doc__}"
    _outcome = "classes"

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predict_table(X).filter(regex="^probability_").to_numpy()[:, self._order]

    def predict(self, X: Any) -> np.ndarray:
        predicted = self._predict_table(X)["prediction"]
        return self.classes_[pd.Index(self._model.classes_[self._order]).get_indexer(predicted)]

    @property
    def _order(self) -> np.ndarray:
        """The model's classes are text, in natural order."""
        return self._model.outcome.read_targets([pd.Series(self.classes_)], Spelling())

    def _known(self, cells: pd.Series, table: Table) -> pd.Series:
        """A file's labels are typed as pandas would read them."""
        classes = read_categories(cells)
        labels = cells[classes.codes >= 0]
        if not table.path:
            return labels
        typed = typed_labels(tuple(map(classes.label, range(len(classes.keys)))))
        return pd.Series(typed[classes.codes[classes.codes >= 0]], labels.index, name=cells.name)

    def _checked(self, targets: np.ndarray) -> np.ndarray:
        if not self._names_outcome:
            check_classification_targets(targets)
        self.classes_ = np.unique(targets)
        if len({category_key(str(label)) for label in self.classes_} - {""}) < len(self.classes_):
            raise InputError(f"Among the classes {self.classes_}, one is blank or two differ only in case or spaces.")
        return targets


class StackStudyRegressor(RegressorMixin, _StackStudy):
    __doc__ = f"A study of a number. {_StackStudy.__doc__}"
    _outcome = "number"

    def predict(self, X: Any) -> np.ndarray:
        return self._predict_table(X)["prediction"].to_numpy(copy=True)

    def predict_interval(self, X: Any) -> np.ndarray:
        """(rows, 2): the ends of each row's 95% prediction interval."""
        return self._predict_table(X)[["low", "high"]].to_numpy(copy=True)

    def _known(self, cells: pd.Series, table: Table) -> pd.Series:
        return pd.Series(read_values(cells, table.spelling), cells.index, name=cells.name).dropna()

    def _checked(self, targets: np.ndarray) -> np.ndarray:
        return check_array(targets, ensure_2d=False, dtype=np.float64, ensure_min_samples=2, input_name="y")
