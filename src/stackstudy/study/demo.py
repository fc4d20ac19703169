"""The demo's table: scikit-learn's copy of the Wisconsin breast-cancer cohort."""

from pathlib import Path

from sklearn.datasets import load_breast_cancer

from stackstudy.data.outputs import OutputKind
from stackstudy.errors import InputError

TABLE = Path("breast_cancer_demo.csv")
OPTIONS = {"target": "diagnosis", "positive": "malignant"}
SECONDS = 20


def write_table() -> Path:
    """Into the working folder, so that the commands which the demo suggests can be typed as they are."""
    cohort = load_breast_cancer(as_frame=True)
    text = cohort.data.assign(diagnosis=cohort.target_names[cohort.target]).to_csv(index=False, lineterminator="\n")
    own = OutputKind("the demo's table", (".csv",), lambda path: path.read_bytes() == text.encode())
    if not own.may_replace(TABLE):
        raise InputError(f"The demo would overwrite your {TABLE}. Move that file, or run the demo in another folder.")
    own.write(TABLE, text.encode())
    return TABLE
