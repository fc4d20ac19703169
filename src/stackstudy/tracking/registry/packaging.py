"""What MLflow needs around a model's own files: its signature, its requirements and its code."""

import hashlib
import json
import platform
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import yaml

from stackstudy.bundle import serving_code
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.answers import NOTE
from stackstudy.serving.model import CODE, DATA, MANIFEST
from stackstudy.serving.pyfunc import PARAMETERS
from stackstudy.serving.schema import Schema as Columns
from stackstudy.versions import pins

ALWAYS_REQUIRED = ("mlflow", "numpy", "pandas", "pyarrow", "safetensors", "scipy", "threadpoolctl")
MOST_INDENTED_COLUMNS = 1000  # indenting JSON is ten times as slow
EXAMPLE = "input_example.json"
MLFLOW_TYPES = {"i": "long", "f": "double", "b": "boolean"}  # by NumPy's kind; any other is a string


def digest_of(manifest: Mapping[str, Any]) -> str:
    """Equal for two builds of the same model, whose files may still differ in a library's time stamp."""
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()[:12]


class Packaging:
    """For any model that takes these columns and gives this outcome. `documents` go along, as files by name."""

    def __init__(self, schema: Columns, outcome: Outcome, documents: Mapping[str, bytes]) -> None:
        self._documents = dict(documents)
        self._outputs = outcome.table(np.empty((0, outcome.answer_width))).dtypes.to_dict() | {NOTE: np.dtype(object)}
        self._parameters = outcome.parameters | PARAMETERS
        self._example: dict[str, list[Any]] = {
            "columns": [column.name for column in schema.columns],
            "data": [[column.example for column in schema.columns]],
        }

    def files(
        self, manifest: Mapping[str, Any], data: Mapping[str, bytes], required: Iterable[str], run_id: str
    ) -> dict[str, bytes]:
        """`required` names the distributions that loading `data` needs."""
        pinned, python = pins({*ALWAYS_REQUIRED, *required}), platform.python_version()
        is_small = len(self._example["columns"]) <= MOST_INDENTED_COLUMNS
        texts = {
            "MLmodel": self._mlmodel(run_id),
            "requirements.txt": "\n".join(pinned) + "\n",
            "python_env.yaml": yaml.safe_dump(
                {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
            ),
            "conda.yaml": yaml.safe_dump(
                {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": pinned}]}
            ),
            EXAMPLE: json.dumps(self._example),
            f"{DATA}/{MANIFEST}": json.dumps(manifest, indent=1 if is_small else None),
        }
        encoded = {name: text.encode() for name, text in texts.items()} | self._documents
        return encoded | {CODE: serving_code()[1]} | {f"{DATA}/{name}": content for name, content in data.items()}

    @cached_property
    def _signature(self) -> dict[str, Any]:
        from mlflow.models import ModelSignature
        from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

        # Any narrower type makes MLflow refuse ordinary input, such as a blank in a column of whole numbers.
        inputs = Schema([ColSpec(AnyType(), name) for name in self._example["columns"]])
        outputs = Schema([ColSpec(MLFLOW_TYPES.get(one.kind, "string"), name) for name, one in self._outputs.items()])
        specs = [
            ParamSpec(name, MLFLOW_TYPES.get(np.array(default).dtype.kind, "string"), default)
            for name, default in self._parameters.items()
        ]
        return ModelSignature(inputs, outputs, ParamSchema(specs)).to_dict()

    def _mlmodel(self, run_id: str) -> str:
        from mlflow.models import Model
        from mlflow.pyfunc import add_to_model

        example = {"artifact_path": EXAMPLE, "type": "dataframe", "pandas_orient": "split"}
        model = Model(run_id=run_id, saved_input_example_info=example)
        add_to_model(
            model,
            f"{serving_code()[0]}.pyfunc",
            data=DATA,
            code=CODE,
            conda_env="conda.yaml",
            python_env="python_env.yaml",
        )
        # `to_yaml` writes in Python, which takes seconds over the signature of a wide table.
        return yaml.dump(model.to_dict() | {"signature": self._signature}, Dumper=yaml.CSafeDumper)
