"""What a study writes to a store, and how it writes it through MLflow's client."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from mlflow import MlflowClient

Tags = Mapping[str, str]


@dataclass(frozen=True)
class Place:
    run_id: str
    artifact_uri: str


def milliseconds_now() -> int:
    return int(time.time() * 1000)


class Writer(Protocol):
    def create_experiment(self, name: str, artifact_location: str | None, tags: Tags) -> str: ...

    def tag_experiment(self, experiment_id: str, tags: Tags) -> None: ...

    def create_run(self, experiment_id: str, name: str, tags: Tags, started: int | None = None) -> Place: ...

    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float] | None = None,
        params: Mapping[str, Any] | None = None,
        tags: Tags | None = None,
    ) -> None:
        """One call for all, which is several times faster than one for each."""

    def end_run(self, run_id: str, status: str = "FINISHED", ended: int | None = None) -> None: ...

    def create_registered_model(self, name: str, description: str) -> None: ...

    def create_version(self, name: str, source: str, run_id: str, tags: Tags, description: str) -> int: ...

    def point_alias(self, name: str, alias: str, version: int) -> None: ...


@dataclass(frozen=True)
class ClientWriter:
    client: "MlflowClient"

    def create_experiment(self, name: str, artifact_location: str | None, tags: Tags) -> str:
        return self.client.create_experiment(name, artifact_location, dict(tags))

    def tag_experiment(self, experiment_id: str, tags: Tags) -> None:
        for key, value in tags.items():
            self.client.set_experiment_tag(experiment_id, key, value)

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
        from mlflow.entities import Metric, Param, RunTag

        now = milliseconds_now()
        self.client.log_batch(
            run_id,
            [Metric(key, value, now, 0) for key, value in (metrics or {}).items()],
            [Param(key, str(value)) for key, value in (params or {}).items()],
            [RunTag(key, value) for key, value in (tags or {}).items()],
            synchronous=True,
        )

    def end_run(self, run_id: str, status: str = "FINISHED", ended: int | None = None) -> None:
        self.client.set_terminated(run_id, status, ended)

    def create_registered_model(self, name: str, description: str) -> None:
        self.client.create_registered_model(name, description=description)

    def create_version(self, name: str, source: str, run_id: str, tags: Tags, description: str) -> int:
        return int(self.client.create_model_version(name, source, run_id, dict(tags), description=description).version)

    def point_alias(self, name: str, alias: str, version: int) -> None:
        self.client.set_registered_model_alias(name, alias, str(version))
