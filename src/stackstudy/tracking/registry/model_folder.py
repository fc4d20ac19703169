"""A built model as the files of an MLflow model folder.

MLflow's own classes would cost a second to import, so MLmodel is spelled out. A test has MLflow read it back.
"""

import hashlib
import json
import platform
import uuid
from datetime import UTC, datetime
from typing import Any

import numpy as np
import yaml

from stackstudy.bundle import serving_code
from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.built import BuiltModel, required_by
from stackstudy.serving.model import CODE, DATA, FORMAT, MANIFEST
from stackstudy.settings import Ensembles
from stackstudy.versions import installed, requirement

ALWAYS_REQUIRED = ("mlflow", "numpy", "pandas", "pyarrow", "safetensors", "scipy")


def _column_specs(types: dict[str, str]) -> str:
    return json.dumps([{"type": kind, "name": name, "required": True} for name, kind in types.items()])


class FolderMaker:
    """Makes the folders of one study's models, which share all but their members."""

    def __init__(self, study: str, cohort: Cohort, ensembles: Ensembles) -> None:
        outcome = cohort.outcome.under(ensembles)
        self._common = {
            "format": FORMAT,
            "package": serving_code()[0],
            "study": study,
            "outcome": outcome.to_json(),
            "group": cohort.findings.group,
            "refit": ensembles.refit,
            "schema": cohort.schema.to_json(),
        }
        columns = cohort.schema.columns
        # Any narrower type makes MLflow refuse ordinary input, such as a blank in a column of whole numbers.
        inputs = {column.name: "any" for column in columns}
        kinds = outcome.table(np.empty((0, outcome.width))).dtypes.items()
        outputs = {name: {"i": "long", "f": "double", "b": "boolean"}.get(kind.kind, "string") for name, kind in kinds}
        self._signature = {"inputs": _column_specs(inputs), "outputs": _column_specs(outputs), "params": None}
        self._example = {"columns": [c.name for c in columns], "data": [[c.example for c in columns]]}

    def manifest(self, model: BuiltModel) -> dict[str, Any]:
        members = [
            {"file": one.file, "family": one.trial.family, "params": one.trial.params | one.trial.settled}
            for one in model.members
        ]
        return self._common | {"alias": model.alias, "members": members, "combiner": model.combiner}

    def digest(self, model: BuiltModel) -> str:
        """Equal for two builds of the same model, whose files may still differ in a library's time stamp."""
        return hashlib.sha256(json.dumps(self.manifest(model), sort_keys=True).encode()).hexdigest()[:12]

    def files(self, model: BuiltModel, run_id: str) -> dict[str, bytes]:
        package, code = serving_code()
        needed = set(ALWAYS_REQUIRED).union(
            *(one.requires for one in model.members), *map(required_by, model.files.values())
        )
        pins, python = sorted(map(requirement, needed)), platform.python_version()
        flavour = {
            "loader_module": f"{package}.pyfunc",
            "python_version": python,
            "code": CODE,
            "data": DATA,
            "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        }
        example = {"artifact_path": "input_example.json", "type": "dataframe", "pandas_orient": "split"}
        description = {
            "flavors": {"python_function": flavour},
            "mlflow_version": installed("mlflow")[1],
            "model_uuid": uuid.uuid4().hex,
            "run_id": run_id,
            "saved_input_example_info": example,
            "signature": self._signature,
            "utc_time_created": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}",
        }
        texts = {
            "MLmodel": yaml.dump(description, Dumper=yaml.CSafeDumper),
            "requirements.txt": "\n".join(pins) + "\n",
            "python_env.yaml": yaml.safe_dump(
                {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
            ),
            "conda.yaml": yaml.safe_dump(
                {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": pins}]}
            ),
            "input_example.json": json.dumps(self._example),
            f"{DATA}/{MANIFEST}": json.dumps(self.manifest(model), indent=1),
        }
        data = {one.file: one.content for one in model.members} | model.files
        encoded = {name: text.encode() for name, text in texts.items()}
        return encoded | {CODE: code} | {f"{DATA}/{name}": content for name, content in data.items()}
