"""A user's own scikit-learn estimator, stored by skops. It loads only under the releases that fitted it."""

from importlib.metadata import version

import skops.io

from ..stored import Stored
from . import LibraryError, Predictor
from .outputs import estimator_outputs, loss_of


def load(stored: Stored) -> Predictor:
    for distribution, fitted_under in stored.settings["versions"].items():
        installed = version(distribution)
        if installed.split(".")[:2] != fitted_under.split(".")[:2]:
            raise LibraryError(
                f"This model holds a {stored.settings['estimator']} fitted under {distribution} {fitted_under}, but "
                f"{installed} is installed. Run: pip install {distribution}=={fitted_under}"
            )
    # A model folder carries its own code, so trusting the types that it names grants it nothing more.
    estimator = skops.io.loads(stored.arrays["model"].tobytes(), trusted=stored.settings["types"])
    return lambda features: estimator_outputs(estimator, features, loss_of(stored))
