"""Finds the folder of a model that a user names."""

import re
from dataclasses import dataclass
from pathlib import Path

from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from stackstudy.errors import InputError, suggest
from stackstudy.tracking.store import Store, is_absent
from stackstudy.tracking.studies import StoredStudy, registered_model


@dataclass(frozen=True)
class Fetched:
    folder: Path
    name: str | None = None
    version: int | None = None


def fetch_model(store: Store, model: str, scratch: Path) -> Fetched:
    """`model` is NAME, NAME@alias or an MLflow URI. Files that are not on this machine are put in `scratch`."""
    parts = re.fullmatch(r"(?:models:/)?([^/:@]+)(?:@(.+)|/(\d+|latest))?", model)
    if parts is None:
        if ":" not in model:
            raise InputError(f"There is no model folder {model}. Give NAME, NAME@alias, an MLflow URI or a folder.")
        return Fetched(Path(download_artifacts(model, dst_path=str(scratch), tracking_uri=store.uri)))
    name, alias, number = parts.groups()
    version = _version(store, name, alias or "champion", number)
    try:
        files = store.files(store.client.get_model_version_download_uri(name, str(version)))
    except MlflowException as error:
        if is_absent(error):
            raise InputError(f"{name!r} has no version {version}. Leave the number out for its champion.") from None
        raise
    if files.local_folder is None:
        files.download(scratch)
    return Fetched(files.local_folder or scratch, name, version)


def _version(store: Store, name: str, alias: str, number: str | None) -> int:
    registered = registered_model(store, name)
    if registered is None or not registered.latest_versions:
        StoredStudy.open(store, name)  # says so if there is no such study either
        raise InputError(f"The study {name!r} has no models yet. Build them with `stackstudy ensemble`.")
    if number is not None:
        return max(int(one.version) for one in registered.latest_versions) if number == "latest" else int(number)
    if alias not in registered.aliases:
        raise InputError(f"{name!r} has no alias {alias!r}. {suggest(alias, sorted(registered.aliases))}")
    return int(registered.aliases[alias])
