"""Where a model's validations and updates are kept: with its study or, at a hospital that lacks that, by themselves."""

import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from stackstudy.tracking import keys
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.store.reading import Version
from stackstudy.tracking.studies.stored import StoredStudy, create_experiment
from stackstudy.tracking.ui.links import Links
from stackstudy.tracking.ui.view import EXPERIMENT_KIND


@dataclass(frozen=True)
class Home:
    store: Store
    name: str
    experiment_id: str
    owner: str  # its model versions are tagged with this, and `delete` finds them by it
    study: StoredStudy | None

    @classmethod
    def find(cls, store: Store, name: str) -> Self | None:
        """None if the name is free."""
        experiment = store.read.experiment(name)
        if experiment and experiment.is_active and (owner := experiment.tags.get(keys.UPDATES_TAG)):
            return cls(store, name, experiment.id, owner, None)
        study = StoredStudy.find(store, name)
        return None if study is None else cls(store, name, study.experiment_id, study.run_id, study)

    @classmethod
    def create(cls, store: Store, name: str, table: Path | None) -> Self:
        owner = uuid.uuid4().hex
        experiment_id = create_experiment(store, name, {keys.UPDATES_TAG: owner} | EXPERIMENT_KIND)
        if experiment := store.read.experiment(name):
            store.files(experiment.artifact_location).restrict(table)
        return cls(store, name, experiment_id, owner, None)

    @property
    def links(self) -> Links:
        return Links(self.experiment_id)

    def version_of(self, digest: str) -> Version | None:
        own = (version for version in self.store.read.versions(self.owner) if version.name == self.name)
        return next((version for version in own if version.tags.get(keys.DIGEST_TAG) == digest), None)
