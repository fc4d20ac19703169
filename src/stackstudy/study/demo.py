"""The demo's table: scikit-learn's copy of the Wisconsin breast-cancer cohort."""

from pathlib import Path

from sklearn.datasets import load_breast_cancer

from stackstudy.errors import InputError

TABLE = Path("breast_cancer_demo.csv")
OPTIONS = {"target": "diagnosis", "positive": "malignant"}
SECONDS = 20


def write_table() -> Path:
    """Into the working folder, so that the commands which the demo suggests can be typed as they are."""
    cohort = load_breast_cancer(as_frame=True)
    text = cohort.data.assign(diagnosis=cohort.target_names[cohort.target]).to_csv(index=False, lineterminator="\n")
    if TABLE.exists() and TABLE.read_bytes() != text.encode():
        raise InputError(f"The demo would overwrite your {TABLE}. Move that file, or run the demo in another folder.")
    TABLE.write_bytes(text.encode())
    return TABLE
