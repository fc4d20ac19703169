"""Finds the folder of a model that a user names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from stackstudy.errors import InputError, suggest
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.studies.stored import StoredStudy, no_models
from stackstudy.tracking.studies.successors import check_latest


@dataclass(frozen=True)
class Fetched:
    folder: Path
    version: int | None = None


def fetch_model(store: Store, model: str, scratch: Path, note: Callable[[str], None] | None = None) -> Fetched:
    """`model` is NAME, NAME@alias or an MLflow URI. Files that are not on this machine are put in `scratch`.

    With `note`, the name is a user's, who is told if a later study has taken its place.
    """
    parts = re.fullmatch(r"(?:models:/)?([^/:@]+)(?:@(.+)|/(\d+|latest))?", model)
    if parts is None:
        if ":" not in model:
            raise InputError(f"There is no model folder {model}. Give NAME, NAME@alias, an MLflow URI or a folder.")

        from mlflow.artifacts import download_artifacts

        store.check_writable()
        return Fetched(Path(download_artifacts(model, dst_path=str(scratch), tracking_uri=store.uri)))
    name, alias, number = parts.groups()
    if note is not None:
        check_latest(store, name, bool(alias or number), note)
    version = _version(store, name, alias or "champion", number)
    if (location := store.read.version_location(name, version)) is None:
        raise InputError(f"{name!r} has no version {version}. Leave the number out for its champion.")
    files = store.files(location)
    if files.local_folder is None:
        files.download(scratch)
    return Fetched(files.local_folder or scratch, version)


def _version(store: Store, name: str, alias: str, number: str | None) -> int:
    registered = store.read.registered_model(name)
    if registered is None or registered.latest is None:
        StoredStudy.open(store, name)  # says so if there is no such study either
        raise no_models(name)
    if number is not None:
        return registered.latest if number == "latest" else int(number)
    if alias not in registered.aliases:
        raise InputError(f"{name!r} has no alias {alias!r}. {suggest(alias, sorted(registered.aliases))}")
    return registered.aliases[alias]
