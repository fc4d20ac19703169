"""A registered model: raw columns in, a prediction and each class's probability out."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import predictors
from .combining import blend, decide, meta_features
from .predictors.batches import on_all_cores
from .schema import Schema
from .stored import unpack

FORMAT = 1
CODE, DATA, MANIFEST = "code.zip", "data", "manifest.json"


class Combiner:
    """(members, rows, classes), (rows, features) -> (rows, classes)."""

    def __init__(self, settings: dict[str, Any], files: dict[str, bytes]) -> None:
        self.settings = settings
        if settings["kind"] == "stack":
            self.meta_learner, *self.passthrough = map(predictors.load, unpack(files[settings["file"]]).parts)

    def __call__(self, risks: np.ndarray, features: np.ndarray) -> np.ndarray:
        if self.settings["kind"] == "blend":
            return blend(risks, np.array(self.settings["weights"]), np.array(self.settings["intercepts"]))
        if self.settings["kind"] == "stack":
            return self.meta_learner(meta_features(risks, self.passthrough[0](features) if self.passthrough else None))
        return risks[0]


class Model:
    def __init__(self, folder: str | Path) -> None:
        self.manifest: dict[str, Any] = json.loads(Path(folder, MANIFEST).read_text(encoding="utf-8"))
        _import_from(Path(folder).resolve().with_name(CODE), self.manifest["package"])
        self.schema = Schema.from_json(self.manifest["schema"])
        self.classes_ = typed_labels(self.manifest["classes"])
        files = {path.name: path.read_bytes() for path in Path(folder).glob("*.zst")}
        self.members = [predictors.load(unpack(files[member["file"]])) for member in self.manifest["members"]]
        self.combiner = Combiner(self.manifest["combiner"], files)

    def predict_encoded(self, features: np.ndarray) -> np.ndarray:
        """(rows, features) as the schema encodes them -> (rows, classes)."""

        def predict(block: np.ndarray) -> np.ndarray:
            risks = np.array([member(block) for member in self.members])
            return self.combiner(risks.reshape(len(self.members), len(block), len(self.classes_)), block)

        return on_all_cores(predict, features) if len(features) else np.empty((0, len(self.classes_)))

    def predict_proba(self, frame: pd.DataFrame, notes: list[str] | None = None) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        return self.predict_encoded(self.schema.encode(frame, notes))

    def predict_table(
        self, frame: pd.DataFrame, notes: list[str] | None = None, threshold: float | None = None
    ) -> pd.DataFrame:
        """`prediction` and one `probability_<label>` per class."""
        risks, classes, positive = self.predict_proba(frame, notes), self.manifest["classes"], self.manifest["positive"]
        chosen = decide(
            risks, None if positive is None else classes.index(positive), threshold or self.manifest["threshold"]
        )
        probabilities = {f"probability_{label}": risks[:, index] for index, label in enumerate(classes)}
        return pd.DataFrame({"prediction": self.classes_[chosen], **probabilities}, index=frame.index)


def typed_labels(classes: list[str]) -> np.ndarray:
    """Labels as pandas reads them from a file, so that predictions compare equal to the user's own column."""
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in classes):
        return np.array([int(label) for label in classes])
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,5})(\.\d{0,5}[1-9])?", label) for label in classes):
        return np.array([float(label) for label in classes])
    if {label.casefold() for label in classes} == {"false", "true"}:
        return np.array([label.casefold() == "true" for label in classes])
    return np.array(classes, dtype=object)


def _import_from(code: Path, package: str) -> None:
    """An earlier model may have brought the same code from a folder that has since gone."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == package and hasattr(module, "__path__"):
            module.__path__ = [str(code.joinpath(*name.split(".")))]
