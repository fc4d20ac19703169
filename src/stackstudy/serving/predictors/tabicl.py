"""TabICL, a pretrained network that predicts from the training `rows` and `labels` that it is shown. It holds them.

The weights are too large to store with every fold. The settings name them and give their SHA-256.
"""

import hashlib
import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, RemoteEntryNotFoundError
from tabicl import TabICLClassifier, TabICLRegressor

from ..stored import Stored
from . import LibraryError, Predictor
from .outputs import Loss, estimator_outputs, loss_of

REPOSITORY = "jingang/TabICL"
FOLDER_VARIABLE = "STACKSTUDY_WEIGHTS"
_ESTIMATORS = {"log_loss": TabICLClassifier, "squared_error": TabICLRegressor}


def find_weights(params: dict[str, Any], loss: Loss) -> Path:
    """In the folder that the environment names, else where `model_path` says, else from the hub or its cache."""
    name = params.get("checkpoint_version") or _ESTIMATORS[loss]().checkpoint_version
    place = os.environ.get(FOLDER_VARIABLE) or params.get("model_path")
    if not place:
        try:
            return Path(hf_hub_download(REPOSITORY, name))
        except (HfHubHTTPError, LocalEntryNotFoundError, RemoteEntryNotFoundError) as error:
            raise LibraryError(
                f"TabICL's weights, {name}, could not be fetched from {REPOSITORY} on the Hugging Face hub. "
                f"Put that file in a folder, and set {FOLDER_VARIABLE} to the folder."
            ) from error
    path = Path(place, name) if Path(place).is_dir() else Path(place)
    if not path.is_file():
        raise LibraryError(f"TabICL's weights are not at {path}. Set {FOLDER_VARIABLE} to a folder that has {name}.")
    return path.absolute()


def digest(path: Path) -> str:
    return _digest(path, path.stat().st_mtime_ns)


@lru_cache
def _digest(path: Path, modified: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def show_rows(params: dict[str, Any], loss: Loss, rows: np.ndarray, labels: np.ndarray, device: str = "cpu") -> Any:
    """The estimator, ready to predict. Single precision throughout, so that any machine gives the same answers."""
    held = {"model_path": find_weights(params, loss), "device": device, "use_amp": False, "allow_auto_download": False}
    # The classifier checks this name against its own list, even for a file that it is handed.
    own = {name: value for name, value in params.items() if name != "checkpoint_version"}
    return _ESTIMATORS[loss](**own | held).fit(rows.copy(), labels.copy())


def load(stored: Stored) -> Predictor:
    params, loss = stored.settings["params"], loss_of(stored)
    if digest(path := find_weights(params, loss)) != stored.settings["sha256"]:
        raise LibraryError(
            f"{path} is not the file of weights that this model was tuned with. Set {FOLDER_VARIABLE} to a folder "
            f"that has the one whose SHA-256 is {stored.settings['sha256']}."
        )
    estimator, lock = show_rows(params, loss, stored.arrays["rows"], stored.arrays["labels"]), threading.Lock()

    def predict(features: np.ndarray) -> np.ndarray:
        with lock:  # the network keeps state while it works
            return estimator_outputs(estimator, features, loss)

    return predict
