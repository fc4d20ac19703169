import io
import re
import struct
import zipfile

import numpy as np
import pyarrow as pa
from cohorts import patients

import stackstudy
from stackstudy.serving.stored import unpack
from stackstudy.trials import training

NUMBERS = [987654.321, -4242.4242, 31.415926]


def contents(name, content):
    """The bytes of a file, and of all that is packed inside it."""
    yield content
    if name.endswith(".zst"):
        yield pa.input_stream(pa.py_buffer(content), compression="zstd").read()
    elif zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield from (archive.read(inner) for inner in archive.namelist())


def test_no_planted_value_reaches_the_store_in_a_default_run(folder):
    frame = patients(151).assign(
        patient_id=[f"MRN-77{row:04d}" for row in range(151)],
        remark=[f"Seen by Dr Quillfeather in room {row}" for row in range(151)],
        centred=np.r_[np.linspace(1, 30, 75), NUMBERS[2], np.linspace(33, 60, 75)],  # the planted value is the median
    )
    frame.loc[0, ["age", "site"]] = NUMBERS[0], "Zyxwich"
    frame.loc[1, "noise"] = NUMBERS[1]
    frame.to_csv("planted.csv", index=False)
    texts = ["MRN-77", "Quillfeather", "Zyxwich", "zyxwich", "4242.42", "31.415926"]
    planted = [text.encode() for text in texts] + [struct.pack("<d", number) for number in NUMBERS]
    planted += [struct.pack("<f", NUMBERS[0])]
    # Not within a longer number or an id, where six digits turn up by chance.
    patterns = [*map(re.escape, planted), rb"(?<![\da-f.])987654"]

    study = stackstudy.run("planted.csv", target="outcome", trials=1, folds=2)

    files = [path for path in (folder / "mlruns").rglob("*") if path.is_file()]
    found = {
        (value, path.name)
        for path in files
        for content in contents(path.name, path.read_bytes())
        for value in patterns
        if re.search(value, content)
    }
    assert found == set()
    assert any(path.name == "report.html" for path in files)
    versions = {line["model"]: line.get("version") for line in study.models}
    assert [model for model, version in versions.items() if version is None] in (["knn", "svm"], ["svm", "knn"])
    assert not [path for path in files if path.name.startswith(("knn", "svm"))]
    assert sum(path.name == "fold_models.zst" for path in files) == 15


def test_no_value_of_a_column_of_five_patients_can_be_read_back(folder):
    recorded = np.array([13.3719, 47.1137, 29.5381, 81.1943, 62.8357])
    frame = patients(100).assign(troponin=np.r_[recorded, np.full(95, np.nan)])
    stackstudy.run(frame, target="outcome", trials=2, families="logistic,xgboost", no_report=True)

    stored = [unpack(path.read_bytes()) for path in (folder / "mlruns").rglob("*.zst")]
    transforms = [node.arrays for one in stored for node in one.walk() if node.kind == "transform"]
    assert transforms
    for arrays in transforms:
        scores = np.concatenate(
            [[0], *(arrays.get(name, np.zeros(0)).ravel() for name in ("fill", "points", "centre", "knots"))]
        )
        read_back = scores * arrays["spread"][-1] + arrays["mean"][-1]
        assert not np.isclose(read_back[:, None], recorded, rtol=1e-6).any()


def test_a_failed_trial_keeps_no_value_that_its_error_quotes():
    error = ValueError("C must be in (0.0, 1.0]. Got -2.5 in 1.9.1, for 3 rows: [72.  -1.2345 80.].")
    assert training._error_text(error, {"C": -2.5}).endswith("(0.0, 1.0]. Got -2.5 in 1.9.1, for 3 rows: [#  -# #].")
