"""Erases a study, in an order that leaves nothing half readable and lets the same command finish the job."""

import uuid
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from stackstudy.errors import StudyError
from stackstudy.tracking import keys
from stackstudy.tracking.store import embedded
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.store.reading import Experiment, every_page
from stackstudy.tracking.studies.lease import hold
from stackstudy.tracking.studies.outbox import Outbox
from stackstudy.tracking.studies.stored import no_study


@dataclass(frozen=True)
class Holdings:
    versions: int
    copied_to: list[str]  # other registered models whose versions point at this study's files


def find_erasable(store: Store, name: str) -> Experiment:
    """A study, even one that was only half made, half erased, or deleted in MLflow's UI."""
    experiment = store.read.experiment(name)
    if experiment is None or keys.FORMAT_TAG not in experiment.tags:
        raise no_study(store, name)
    return experiment


def erase(store: Store, experiment: Experiment, approve: Callable[[Holdings], None]) -> str | None:
    """`approve` may raise to stop it. Gives the id of the experiment, if a server keeps it until it is purged."""
    run_id = experiment.tags.get(keys.STUDY_RUN_TAG)
    owners = [version.name for version in store.read.versions(run_id)] if run_id else []
    approve(Holdings(owners.count(experiment.name), sorted(set(owners) - {experiment.name})))
    # A server takes no lease, and no writes, for a deleted experiment.
    with hold(store, experiment.name) if experiment.is_active or store.database else nullcontext():
        # SQLite gives an erased study's id to the next, and the question may have waited for long.
        if find_erasable(store, experiment.name).artifact_location != experiment.artifact_location:
            raise StudyError(f"Another study has taken the name {experiment.name!r} meanwhile. Nothing was deleted.")
        if store.read.registered_model(experiment.name):
            store.client.delete_registered_model(experiment.name)
        if run_id:
            Outbox(store, run_id).erase()
        if store.database is None:
            _hide_on_server(store, experiment)
            return experiment.id
        if experiment.is_active:
            store.client.delete_experiment(experiment.id)
        # Never the recorded place: in a copy of the database alone, that holds the original's files.
        folder = embedded.artifact_folder(store.database, experiment.artifact_location)
        store.files(folder.as_uri()).delete()
        # What `mlflow gc` calls. The client has no public way to do more than hide an experiment.
        store.client._tracking_client.store._hard_delete_experiment(experiment.id)
        embedded.scrub(store.database)
        return None


def _hide_on_server(store: Store, experiment: Experiment) -> None:
    if not experiment.is_active:
        store.client.restore_experiment(experiment.id)  # only an active one can be renamed
    _delete_files(store, experiment)  # while the same command can still find the study
    # MLflow keeps the name of a deleted experiment, so the study gives it up first.
    store.client.rename_experiment(experiment.id, f"deleted-{uuid.uuid4().hex}")
    store.client.delete_experiment(experiment.id)


def _delete_files(store: Store, experiment: Experiment) -> None:
    from mlflow.entities import ViewType

    files = store.files(experiment.artifact_location)
    if files.local_folder is None:
        files.delete()
        return
    # With no server, MLflow's folder is ./mlruns/<id>, which an experiment of another store can have too.
    for run in every_page(partial(store.client.search_runs, [experiment.id], run_view_type=ViewType.ALL)):
        store.files((files.local_folder / run.info.run_id).as_uri()).delete()
