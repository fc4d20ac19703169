"""What a study writes to a store. All of it goes through MLflow's client."""

import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count, takewhile
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlflow import MlflowClient

Tags = Mapping[str, str]

# MLflow's limits. It would cut a longer text with a warning, or refuse it.
MAX_PARAMETER_CHARACTERS = 6000
MAX_TAG_CHARACTERS = 8000
MAX_EXPERIMENT_TAG_CHARACTERS = 5000


@dataclass(frozen=True)
class Place:
    run_id: str
    artifact_uri: str


def milliseconds_now() -> int:
    return int(time.time() * 1000)


def json_tags(key: str, value: Any) -> dict[str, str]:
    """A value as JSON, in as many tags as it takes: `key`, `key.1` and so on."""
    text = json.dumps(value)
    parts = (text[start : start + MAX_TAG_CHARACTERS] for start in range(0, len(text), MAX_TAG_CHARACTERS))
    return dict(zip(_continued(key), parts, strict=False))


def read_json_tags(key: str, tags: Tags) -> Any:
    """The value that `json_tags` was given. Parts that are left from a longer one do not matter."""
    text = "".join(tags[name] for name in takewhile(tags.__contains__, _continued(key)))
    return json.JSONDecoder().raw_decode(text)[0]


def _continued(key: str) -> Iterator[str]:
    return chain([key], (f"{key}.{number}" for number in count(1)))


@dataclass(frozen=True)
class Writer:
    client: "MlflowClient"

    def create_experiment(self, name: str, artifact_location: str | None, tags: Tags) -> str:
        return self.client.create_experiment(name, artifact_location, dict(tags))

    def tag_experiment(self, experiment_id: str, tags: Tags) -> None:
        for key, value in tags.items():
            self.client.set_experiment_tag(experiment_id, key, value[:MAX_EXPERIMENT_TAG_CHARACTERS])

    def create_run(self, experiment_id: str, name: str, tags: Tags, started: int | None = None) -> Place:
        info = self.client.create_run(experiment_id, started, dict(tags), name).info
        return Place(info.run_id, info.artifact_uri)

    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float] | None = None,
        params: Mapping[str, Any] | None = None,
        tags: Tags | None = None,
    ) -> None:
        """One call for all, which is several times faster than one for each."""
        from mlflow.entities import Metric, Param, RunTag

        now = milliseconds_now()
        self.client.log_batch(
            run_id,
            [Metric(key, value, now, 0) for key, value in (metrics or {}).items()],
            [Param(key, str(value)[:MAX_PARAMETER_CHARACTERS]) for key, value in (params or {}).items()],
            [RunTag(key, value[:MAX_TAG_CHARACTERS]) for key, value in (tags or {}).items()],
            synchronous=True,
        )

    def end_run(self, run_id: str, status: str = "FINISHED", ended: int | None = None) -> None:
        self.client.set_terminated(run_id, status, ended)

    def create_registered_model(self, name: str, description: str) -> None:
        self.client.create_registered_model(name, description=description)

    def create_version(self, name: str, source: str, run_id: str, tags: Tags, description: str = "") -> int:
        return int(self.client.create_model_version(name, source, run_id, dict(tags), description=description).version)

    def tag_version(self, name: str, version: int, key: str, value: str) -> None:
        self.client.set_model_version_tag(name, str(version), key, value)

    def point_alias(self, name: str, alias: str, version: int) -> None:
        self.client.set_registered_model_alias(name, alias, str(version))
