"""Erases a study, in an order that leaves nothing half readable and lets the same command finish the job."""

import uuid
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

from stackstudy.tracking import embedded, keys
from stackstudy.tracking.lease import hold
from stackstudy.tracking.outbox import Outbox
from stackstudy.tracking.reading import Experiment
from stackstudy.tracking.store import Store
from stackstudy.tracking.studies import no_study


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
    # A deleted experiment takes no lease, and no search can be running in it.
    with hold(store, experiment.name) if experiment.is_active else nullcontext():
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
    # MLflow keeps the name of a deleted experiment, so the study gives it up first.
    store.client.rename_experiment(experiment.id, f"deleted-{uuid.uuid4().hex}")
    store.client.delete_experiment(experiment.id)
    store.files(experiment.artifact_location).delete()
