"""What stackstudy reads from a store, and how it reads it through MLflow's client."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from stackstudy.errors import InputError
from stackstudy.tracking.keys import KIND_TAG, STUDY_RUN_TAG, STUDY_TAG

if TYPE_CHECKING:
    from mlflow import MlflowClient


@dataclass(frozen=True)
class Experiment:
    id: str
    name: str
    is_active: bool
    artifact_location: str
    tags: dict[str, str]


@dataclass(frozen=True)
class Run:
    id: str
    status: str
    started: int  # milliseconds since 1970
    artifact_uri: str
    tags: dict[str, str]
    metrics: dict[str, float]


@dataclass(frozen=True)
class RegisteredModel:
    aliases: dict[str, int]
    latest: int | None


@dataclass(frozen=True)
class Version:
    name: str  # of its registered model
    number: int
    tags: dict[str, str]


class Reader(Protocol):
    def experiment(self, name: str) -> Experiment | None:
        """Deleted or not."""

    def studies(self) -> Iterator[Experiment]:
        """The newest first."""

    def run(self, run_id: str) -> Run: ...

    def runs(self, experiment_id: str, kind: str) -> Iterator[Run]:
        """Those that are not deleted, in no particular order."""

    def registered_model(self, name: str) -> RegisteredModel | None: ...

    def version_location(self, name: str, version: int) -> str | None: ...

    def versions(self, study_run_id: str) -> Iterator[Version]:
        """Those that a study made, and copies of them in other models."""


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while True:
        page = search(page_token=token)
        yield from page
        if not (token := page.token):
            return


def _is_forbidden(error: Exception) -> bool:
    return getattr(error, "error_code", None) == "PERMISSION_DENIED" and "Permission denied" in str(error)


def _unless_absent(get: Callable[..., Any], *args: str) -> Any:
    from mlflow.exceptions import MlflowException

    try:
        return get(*args)
    except MlflowException as error:
        # A server with accounts gives the second answer for a model that does not exist, too.
        if error.error_code == "RESOURCE_DOES_NOT_EXIST" or _is_forbidden(error):
            return None
        raise


def _experiment(found: Any) -> Experiment:
    is_active = found.lifecycle_stage == "active"
    return Experiment(found.experiment_id, found.name, is_active, found.artifact_location, dict(found.tags))


def _run(found: Any) -> Run:
    info, data = found.info, found.data
    return Run(info.run_id, info.status, info.start_time, info.artifact_uri, dict(data.tags), dict(data.metrics))


@dataclass(frozen=True)
class ClientReader:
    client: "MlflowClient"

    def experiment(self, name: str) -> Experiment | None:
        try:
            found = self.client.get_experiment_by_name(name)
        except Exception as error:
            if _is_forbidden(error):
                raise InputError(
                    f"{name!r} belongs to another account on this server. Ask for access, or use another name."
                ) from None
            raise
        return None if found is None else _experiment(found)

    def studies(self) -> Iterator[Experiment]:
        search = partial(self.client.search_experiments, filter_string=f"tags.`{STUDY_RUN_TAG}` != ''")
        return map(_experiment, every_page(search))

    def run(self, run_id: str) -> Run:
        return _run(self.client.get_run(run_id))

    def runs(self, experiment_id: str, kind: str) -> Iterator[Run]:
        search = partial(self.client.search_runs, [experiment_id], f"tags.`{KIND_TAG}` = '{kind}'")
        return map(_run, every_page(search))

    def registered_model(self, name: str) -> RegisteredModel | None:
        if (found := _unless_absent(self.client.get_registered_model, name)) is None:
            return None
        aliases = {alias: int(version) for alias, version in found.aliases.items()}
        return RegisteredModel(aliases, max((int(one.version) for one in found.latest_versions or ()), default=None))

    def version_location(self, name: str, version: int) -> str | None:
        return _unless_absent(self.client.get_model_version_download_uri, name, str(version))

    def versions(self, study_run_id: str) -> Iterator[Version]:
        search = partial(self.client.search_model_versions, f"tags.`{STUDY_TAG}` = '{study_run_id}'")
        return (Version(found.name, int(found.version), dict(found.tags)) for found in every_page(search))
