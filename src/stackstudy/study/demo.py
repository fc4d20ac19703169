"""The demo's tables, one for each kind of outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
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


def _heart_failure() -> pd.DataFrame:
    """Made-up patients, who join over six years. Both high and low sodium are bad, and the class matters most early."""
    rng, rows = np.random.default_rng(0), 1200
    age, sodium = rng.normal(70, 10, rows).round(), rng.normal(138, 4, rows).round()
    ejection_fraction = rng.normal(38, 10, rows).clip(12, 70).round()
    creatinine, nyha, diabetes = (
        rng.lognormal(0.1, 0.35, rows).round(2),
        rng.integers(4, size=rows),
        rng.random(rows) < 0.3,
    )
    log_ratio = 0.04 * (age - 70) + 0.05 * np.maximum(40 - ejection_fraction, 0) + np.log(creatinine) + 0.3 * diabetes
    log_ratio += 0.015 * (sodium - 139) ** 2 + 0.25 * nyha
    death = 4000 * (rng.exponential(size=rows) / np.exp(log_ratio)) ** (0.8 + 0.15 * nyha)
    last_contact = rng.uniform(180, 2370, rows)
    return pd.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["female", "male"], rows),
            "nyha_class": np.array(["I", "II", "III", "IV"])[nyha],
            "ejection_fraction": ejection_fraction,
            "creatinine": creatinine,
            "sodium": np.where(rng.random(rows) < 0.05, np.nan, sodium),
            "diabetes": np.where(diabetes, "yes", "no"),
            "days": np.ceil(np.minimum(death, last_contact)).astype(int),
            "status": np.where(death <= last_contact, "dead", "alive"),
        }
    )


DEMOS = {
    "classes": Demo(Path("breast_cancer_demo.csv"), _breast_cancer, {"target": "diagnosis", "positive": "malignant"}),
    "number": Demo(Path("diabetes_demo.csv"), _diabetes, {"target": "progression"}),
    "time_to_event": Demo(
        Path("heart_failure_demo.csv"), _heart_failure, {"target": "status", "follow_up": "days", "horizon": "365,1825"}
    ),
}


def find_demo(kind: str | None) -> Demo:
    if (demo := DEMOS.get(kind or "classes")) is None:
        raise InputError(f"--outcome cannot be {kind!r}. {suggest(kind or '', DEMOS)}")
    return demo
