"""The demo's tables, one for each kind of outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes

from stackstudy.data.outputs import OutputKind
from stackstudy.errors import InputError, suggest

SECONDS = 20


@dataclass(frozen=True)
class Demo:
    path: Path
    make: Callable[[], pd.DataFrame]
    options: dict[str, str]

    def write_table(self) -> Path:
        """Into the working folder, so that the commands which the demo suggests can be typed as they are."""
        content = self.make().to_csv(index=False, lineterminator="\n").encode()
        own = OutputKind("the demo's table", (".csv",), lambda path: path.read_bytes() == content)
        if not own.may_replace(self.path):
            raise InputError(
                f"The demo would overwrite your {self.path}. Move that file, or run the demo in another folder."
            )
        own.write(self.path, content)
        return self.path


def _breast_cancer() -> pd.DataFrame:
    """scikit-learn's copy of the Wisconsin cohort."""
    cohort = load_breast_cancer(as_frame=True)
    return cohort.data.assign(diagnosis=cohort.target_names[cohort.target])


def _diabetes() -> pd.DataFrame:
    """scikit-learn's copy of the cohort of Efron et al. (2004), with the disease's progression after a year."""
    serum = ("cholesterol", "ldl", "hdl", "cholesterol_to_hdl", "log_triglycerides", "glucose")
    names = {f"s{number}": name for number, name in enumerate(serum, 1)} | {"target": "progression"}
    return load_diabetes(as_frame=True, scaled=False).frame.rename(columns=names)


DEMOS = {
    "classes": Demo(Path("breast_cancer_demo.csv"), _breast_cancer, {"target": "diagnosis", "positive": "malignant"}),
    "number": Demo(Path("diabetes_demo.csv"), _diabetes, {"target": "progression"}),
}


def find_demo(kind: str | None) -> Demo:
    if (demo := DEMOS.get(kind or "classes")) is None:
        raise InputError(f"--outcome cannot be {kind!r}. {suggest(kind or '', DEMOS)}")
    return demo
