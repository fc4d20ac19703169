"""A built model as the files of an MLflow model folder."""

import hashlib
import json
import platform
from typing import Any

import yaml

from stackstudy.bundle import serving_code
from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.built import BuiltModel, required_by
from stackstudy.serving.model import CODE, DATA, FORMAT, MANIFEST, typed_labels
from stackstudy.settings import Ensembles
from stackstudy.tracking.environment import mlflow_environment
from stackstudy.versions import requirement

ALWAYS_REQUIRED = ("mlflow", "numpy", "pandas", "pyarrow", "safetensors", "scipy")


class FolderMaker:
    """Makes the folders of one study's models, which share all but their members."""

    @mlflow_environment()
    def __init__(self, study: str, cohort: Cohort, ensembles: Ensembles) -> None:
        from mlflow.models import ModelSignature
        from mlflow.types.schema import AnyType, ColSpec, Schema

        self._common = {
            "format": FORMAT,
            "package": serving_code()[0],
            "study": study,
            "target": cohort.outcome.column,
            "classes": cohort.outcome.classes,
            "positive": cohort.outcome.positive,
            "group": cohort.findings.group,
            "threshold": ensembles.threshold,
            "refit": ensembles.refit,
            "schema": cohort.schema.to_json(),
        }
        columns = cohort.schema.columns
        # Any narrower type makes MLflow refuse ordinary input, such as a blank in a column of whole numbers.
        inputs = Schema([ColSpec(AnyType(), column.name) for column in columns])
        label_type = {"i": "long", "b": "boolean"}.get(typed_labels(list(cohort.outcome.classes)).dtype.kind, "string")
        probabilities = [ColSpec("double", f"probability_{label}") for label in cohort.outcome.classes]
        self._signature = ModelSignature(inputs, Schema([ColSpec(label_type, "prediction"), *probabilities]))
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
        from mlflow.models import Model

        package, code = serving_code()
        needed = set(ALWAYS_REQUIRED).union(
            *(one.requires for one in model.members), *map(required_by, model.files.values())
        )
        pins, python = sorted(map(requirement, needed)), platform.python_version()
        description = Model(run_id=run_id, signature=self._signature).add_flavor(
            "python_function",
            loader_module=f"{package}.pyfunc",
            python_version=python,
            code=CODE,
            data=DATA,
            env={"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        )
        description.saved_input_example_info = {
            "artifact_path": "input_example.json",
            "type": "dataframe",
            "pandas_orient": "split",
        }
        texts = {
            "MLmodel": yaml.dump(description.to_dict(), Dumper=yaml.CSafeDumper),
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
