"""A pulled model, away from stackstudy and the store."""

import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile

import mlflow
import pandas as pd
import pytest
import requests
from cohorts import patients, stackstudy
from pandas.testing import assert_frame_equal

from stackstudy import InputError, load

FAMILIES = "logistic,random_forest,lightgbm"


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    """A folder with the stack as `model`, new rows and their risks. The store is gone."""
    folder = tmp_path_factory.mktemp("pulled")

    def awkward(frame):
        ward = ["01", "2", "3a", "01"] * (len(frame) // 4)
        return frame.rename(columns={"marker": "dose, mg", "noise": "давление"}).assign(
            ward=ward, visits=frame.index % 4
        )

    awkward(patients()).to_csv(folder / "cohort.csv", index=False)
    new = awkward(patients(8, seed=1)).drop(columns="outcome").assign(ward=["01", "2"] * 4).astype({"visits": "Int64"})
    new.loc[0, "visits"] = None
    new.to_csv(folder / "new.csv", index=False)
    stackstudy(
        "run", "cohort.csv", "--target", "outcome", "--trials", 1, "--families", FAMILIES, "--no-report", cwd=folder
    )
    stackstudy("predict", "cohort@stack", "new.csv", "-o", "risks.csv", cwd=folder)
    stackstudy("pull", "cohort@stack", "model", cwd=folder)
    shutil.rmtree(folder / "mlruns")
    return folder


@pytest.fixture(scope="module")
def bare(pulled):
    """The programs of a new environment that holds the model's requirements and nothing else."""
    subprocess.run([sys.executable, "-m", "venv", pulled / "bare"], check=True)
    programs = pulled / "bare" / "bin"
    install = [
        programs / "pip",
        "install",
        "--quiet",
        "--no-compile",
        "--requirement",
        pulled / "model/requirements.txt",
    ]
    subprocess.run(install, check=True)
    return programs


def test_a_model_lists_only_what_its_members_need(pulled):
    names = {line.partition("==")[0] for line in (pulled / "model/requirements.txt").read_text().split()}
    assert names == {"mlflow", "numpy", "pandas", "pyarrow", "safetensors", "scipy", "threadpoolctl", "lightgbm"}


def test_it_is_served_from_an_environment_without_stackstudy(pulled, bare):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PATH"] = f"{bare}{os.pathsep}{environment['PATH']}"
    assert subprocess.run([bare / "python", "-c", "import stackstudy"], env=environment, capture_output=True).returncode
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        bare / "mlflow",
        "models",
        "serve",
        "-m",
        "model",
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
    ]
    server = subprocess.Popen(command, cwd=pulled, env=environment, start_new_session=True)
    session, address = requests.Session(), f"http://127.0.0.1:{port}"
    session.trust_env = False
    try:
        for _ in range(600):
            try:
                session.get(f"{address}/ping", timeout=5)
                break
            except requests.ConnectionError:
                assert server.poll() is None
                time.sleep(0.2)
        rows = json.loads(pd.read_csv(pulled / "new.csv").to_json(orient="split", index=False))
        as_csv = {"data": (pulled / "new.csv").read_bytes(), "headers": {"Content-Type": "text/csv"}}
        for request in ({"json": {"dataframe_split": rows}}, as_csv):
            answer = session.post(f"{address}/invocations", timeout=60, **request).json()
            assert_frame_equal(
                pd.DataFrame(answer["predictions"]), pd.read_csv(pulled / "risks.csv", keep_default_na=False), atol=1e-9
            )
        rows["data"][0][0] = "old"
        refusal = session.post(f"{address}/invocations", json={"dataframe_split": rows}, timeout=60)
        assert refusal.status_code == 400
        assert "'age'" in refusal.text
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_the_input_example_is_one_that_the_model_takes(pulled):
    model = mlflow.pyfunc.load_model(str(pulled / "model"))
    assert model.predict(model.input_example).iloc[0, 1:-1].sum() == pytest.approx(1)


def test_a_model_with_other_code_runs_that_code_beside_ours(pulled, tmp_path):
    other = shutil.copytree(pulled / "model", tmp_path / "other")
    package = json.loads((other / "data/manifest.json").read_text())["package"]
    for name in ("MLmodel", "data/manifest.json"):
        (other / name).write_text((other / name).read_text().replace(package, "stackstudy_model_other"))
    with (
        zipfile.ZipFile(io.BytesIO((other / "code.zip").read_bytes())) as old,
        zipfile.ZipFile(other / "code.zip", "w") as new,
    ):
        for name in old.namelist():
            swapped = old.read(name).replace(b"np.hstack(columns))", b"np.hstack(columns))[:, ::-1]")
            new.writestr(name.replace(package, "stackstudy_model_other"), swapped)
    rows = pd.read_csv(pulled / "new.csv")

    ours = load(pulled / "model").predict_proba(rows)
    assert (load(other).predict_proba(rows) == ours[:, ::-1]).all()
    assert (mlflow.pyfunc.load_model(str(other)).predict(rows)["probability_no"] == ours[:, 1]).all()
    with pytest.raises(InputError, match="'age'"):
        load(other).predict(rows.assign(age="old"))


def test_a_model_in_a_newer_format_is_refused(pulled, tmp_path):
    manifest = shutil.copytree(pulled / "model", tmp_path / "newer") / "data/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade stackstudy"):
        load(tmp_path / "newer")
