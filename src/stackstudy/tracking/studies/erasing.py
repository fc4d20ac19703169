"""Erases what a study made and nothing else, in an order that lets the same command finish the job after a kill."""

import os
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from stackstudy.errors import InputError, StudyError
from stackstudy.tracking import keys
from stackstudy.tracking.store import databases, upkeep
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.store.reading import Experiment, every_page
from stackstudy.tracking.studies.lease import hold
from stackstudy.tracking.studies.outbox import Outbox
from stackstudy.tracking.studies.stored import no_study

DELETING_THREADS = 8


@dataclass(frozen=True)
class Holdings:
    """What is the study's own, and what is mixed in with it."""

    experiment: Experiment
    runs: dict[str, bool]  # by id, whether it is active
    versions: list[int]
    copied_to: list[str]  # other registered models whose versions point at this study's files
    is_shared: bool  # someone has logged work of their own to the experiment
    files_elsewhere: Path | None  # a folder that is on another machine, or is another store's
    files_shared_with: list[Path]  # copies of the database, which still need the files
    backups: list[Path]  # of the database, made before it was upgraded


@dataclass(frozen=True)
class Erased:
    holdings: Holdings
    keeps_model: bool  # for the versions that others added
    is_purged: bool  # a server only hides runs


def find_erasable(store: Store, name: str) -> Experiment:
    """A study, even one that was only half made, half erased, or deleted in MLflow's UI."""
    experiment = store.read.experiment(name)
    if experiment is None or keys.FORMAT_TAG not in experiment.tags:
        raise no_study(store, name)
    return experiment


def erase(store: Store, name: str, approve: Callable[[Holdings], None]) -> Erased:
    """`approve` may raise to stop it."""
    experiment = find_erasable(store, name)
    store.check_writable()
    if experiment.artifact_location.startswith("mlflow-artifacts:") and not store.is_served:
        raise InputError(f"Only its MLflow server can reach the files of {name!r}. Pass that as --tracking-uri.")
    folder = store.files(experiment.artifact_location).local_folder
    if folder and folder.exists() and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise InputError(f"You may not change {folder}, which has the files of {name!r}. Ask its owner to delete it.")
    approve(_holdings(store, experiment))
    # A server takes no lease, and no writes, for a deleted experiment.
    with hold(store, name) if experiment.is_active or store.database else nullcontext():
        # SQLite gives an erased study's id to the next, and the question may have waited for long.
        if (current := find_erasable(store, name)).artifact_location != experiment.artifact_location:
            raise StudyError(f"Another study has taken the name {name!r} meanwhile. Nothing was deleted.")
        holdings = _holdings(store, current)
        keeps_model = _delete_versions(store, name, holdings.versions)
        if not holdings.files_elsewhere and not holdings.files_shared_with:
            _delete_files(store, holdings)
        with upkeep.scrubbing(store.database) if store.database else nullcontext():
            (_leave_experiment if holdings.is_shared else _delete_experiment)(store, holdings)
        return Erased(holdings, keeps_model, not store.is_served)


def _holdings(store: Store, experiment: Experiment) -> Holdings:
    from mlflow.entities import ViewType

    runs, has_other_runs = {}, False
    for run in every_page(partial(store.client.search_runs, [experiment.id], run_view_type=ViewType.ALL)):
        if keys.KIND_TAG in run.data.tags:
            runs[run.info.run_id] = run.info.lifecycle_stage == "active"
        else:
            has_other_runs = True
    owner = experiment.tags.get(keys.STUDY_RUN_TAG) or experiment.tags.get(keys.UPDATES_TAG)
    versions = list(store.read.versions(owner)) if owner else []
    folder = store.files(experiment.artifact_location).local_folder
    if store.database:  # a copy of the database alone still names the original's folder
        is_here = folder is None or folder.parent == store.database.parent / "artifacts"
    else:
        is_here = folder is None or not runs or any((folder / run).is_dir() for run in runs)
    copies = upkeep.others_with(store.database, experiment.artifact_location) if store.database else []
    return Holdings(
        experiment=experiment,
        runs=runs,
        versions=[version.number for version in versions if version.name == experiment.name],
        copied_to=sorted({version.name for version in versions} - {experiment.name}),
        is_shared=has_other_runs or _has_models_or_traces(store, experiment),
        files_elsewhere=None if is_here else folder,
        files_shared_with=[path for path in copies if not upkeep.is_upgrade_backup(path)],
        backups=[path for path in copies if upkeep.is_upgrade_backup(path)],
    )


def _has_models_or_traces(store: Store, experiment: Experiment) -> bool:
    """These need no run, and a study logs neither."""
    from mlflow.exceptions import MlflowException

    try:
        return bool(
            store.client.search_logged_models([experiment.id], max_results=1)
            or store.client.search_traces(locations=[experiment.id], max_results=1, include_spans=False)
        )
    except MlflowException as error:
        if error.error_code != "ENDPOINT_NOT_FOUND":  # a server from before they existed
            raise
        return False


def _delete_versions(store: Store, name: str, versions: list[int]) -> bool:
    """Whether the registered model stays."""
    if (registered := store.read.registered_model(name)) is None:
        return False
    for alias, version in registered.aliases.items():
        if version in versions:
            store.client.delete_registered_model_alias(name, alias)
    for version in versions:
        store.client.delete_model_version(name, str(version))
    if (left := store.read.registered_model(name)) and left.latest is not None:
        return True
    store.client.delete_registered_model(name)
    return False


def _delete_files(store: Store, holdings: Holdings) -> None:
    """Run by run. The experiment's folder can hold others' runs, and on S3 its name can begin another's."""
    location = holdings.experiment.artifact_location
    if run_id := holdings.experiment.tags.get(keys.STUDY_RUN_TAG):
        Outbox(store, location, run_id).erase()
    with ThreadPoolExecutor(DELETING_THREADS) as threads:
        list(threads.map(lambda run: store.files(f"{location.rstrip('/')}/{run}").delete(), holdings.runs))
    files = store.files(location)
    if store.database and files.local_folder and not holdings.is_shared:
        files.delete()  # with the files of a run that a kill kept out of the database
    elif files.local_folder:
        with suppress(OSError):  # unless it is empty
            files.local_folder.rmdir()


def _delete_experiment(store: Store, holdings: Holdings) -> None:
    client, experiment = store.client, holdings.experiment
    if not store.is_served:
        if experiment.is_active:
            client.delete_experiment(experiment.id)
        databases.purge_experiment(store.uri, experiment.id)
        return
    if not experiment.is_active:
        client.restore_experiment(experiment.id)  # only an active one can be renamed
    # MLflow keeps the name of a deleted experiment, so the study gives it up first.
    client.rename_experiment(experiment.id, f"deleted-{uuid.uuid4().hex}")
    client.delete_experiment(experiment.id)


def _leave_experiment(store: Store, holdings: Holdings) -> None:
    """It stays under its name, for the others' work, and is a study no more."""
    client, experiment = store.client, holdings.experiment
    if not experiment.is_active:
        client.restore_experiment(experiment.id)  # only an active one takes changes to its tags
    if store.is_served:
        for run_id, is_active in holdings.runs.items():
            if is_active or not experiment.is_active:
                client.delete_run(run_id)
    else:
        databases.purge_runs(store.uri, list(holdings.runs))
    own = [key for key in experiment.tags if key.startswith(keys.OWN_EXPERIMENT_TAGS)]
    for key in sorted(own, key=lambda key: key == keys.FORMAT_TAG):  # by that one, the same command finds it again
        client.delete_experiment_tag(experiment.id, key)
    if not experiment.is_active:
        client.delete_experiment(experiment.id)
