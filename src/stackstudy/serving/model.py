"""A registered model: raw columns in, the outcome's columns out."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from . import outcomes, predictors
from .predictors import interval
from .predictors.batches import on_all_cores
from .schema import Schema
from .stored import unpack

FORMAT = 2
CODE, DATA, MANIFEST = "code.zip", "data", "manifest.json"


class Combiner:
    """(members, rows, width), (rows, features) -> (rows, answer width)."""

    def __init__(self, outcome: outcomes.Outcome, settings: dict[str, Any], files: dict[str, bytes]) -> None:
        self.outcome, self.settings = outcome, settings
        if settings["kind"] == "stack":
            self.meta_learner, *self.passthrough = map(predictors.load, unpack(files[settings["file"]]).parts)
        self.add_interval = interval.load(unpack(files[settings["interval"]])) if "interval" in settings else None

    def __call__(self, predictions: np.ndarray, features: np.ndarray) -> np.ndarray:
        combined = self._combine(predictions, features)
        for update in self.settings.get("updates", ()):  # each for a cohort other than the study's
            if update["method"] != "none":
                combined = self.outcome.recalibrated(combined, update["slope"], np.array(update["intercepts"]))
        return self.add_interval(combined, features) if self.add_interval else combined

    def _combine(self, predictions: np.ndarray, features: np.ndarray) -> np.ndarray:
        if self.settings["kind"] == "blend":
            return self.outcome.blend(
                predictions, np.array(self.settings["weights"]), np.array(self.settings["intercepts"])
            )
        if self.settings["kind"] == "stack":
            columns = [
                *self.outcome.meta_features(predictions),
                *(transform(features) for transform in self.passthrough),
            ]
            return self.meta_learner(np.hstack(columns))
        return predictions[0]


class Model:
    def __init__(self, folder: str | Path) -> None:
        self.manifest: dict[str, Any] = json.loads(Path(folder, MANIFEST).read_text(encoding="utf-8"))
        _import_from(Path(folder).resolve().with_name(CODE), self.manifest["package"])
        self.schema = Schema.from_json(self.manifest["schema"])
        self.outcome = outcomes.load(self.manifest["outcome"])
        files = {path.name: path.read_bytes() for path in Path(folder).glob("*.zst")}
        self.members = [predictors.load(unpack(files[member["file"]])) for member in self.manifest["members"]]
        self.combiner = Combiner(self.outcome, self.manifest["combiner"], files)

    def predict_encoded(self, features: np.ndarray) -> np.ndarray:
        """(rows, features) as the schema encodes them -> (rows, answer width)."""

        def predict(block: np.ndarray) -> np.ndarray:
            predictions = np.array([member(block) for member in self.members])
            return self.combiner(predictions.reshape(len(self.members), len(block), self.outcome.width), block)

        return on_all_cores(predict, features) if len(features) else np.empty((0, self.outcome.answer_width))


def _import_from(code: Path, package: str) -> None:
    """An earlier model may have brought the same code from a folder that has since gone."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == package and hasattr(module, "__path__"):
            module.__path__ = [str(code.joinpath(*name.split(".")))]
