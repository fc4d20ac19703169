"""A built model as the files of an MLflow model folder."""

from typing import Any

from stackstudy.bundle import serving_code
from stackstudy.data import dictionary
from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.built import BuiltModel, required_by
from stackstudy.preprocessing.reference import fit_reference
from stackstudy.serving.model import FORMAT
from stackstudy.settings import Ensembles
from stackstudy.tracking.registry.packaging import Packaging, digest_of


class FolderMaker:
    """Makes the folders of one study's models, which share all but their members."""

    def __init__(self, study: str, cohort: Cohort, ensembles: Ensembles) -> None:
        outcome = cohort.outcome.under(ensembles)
        self._common = {
            "format": FORMAT,
            "package": serving_code()[0],
            "study": study,
            "outcome": outcome.to_json(),
            "group": cohort.findings.group,
            "refit": ensembles.refit,
            "schema": cohort.schema.to_json(),
            "reference": fit_reference(cohort.schema, cohort.train).to_json(),
        }
        entries = cohort.findings.dictionary
        documents = {dictionary.FILE_NAME: dictionary.to_csv(entries)} if entries else {}
        self._packaging = Packaging(cohort.schema, outcome, documents)

    def manifest(self, model: BuiltModel) -> dict[str, Any]:
        members = [
            {"file": one.file, "family": one.trial.family, "params": one.trial.params | one.trial.settled}
            for one in model.members
        ]
        return self._common | {"alias": model.alias, "members": members, "combiner": model.combiner}

    def digest(self, model: BuiltModel) -> str:
        return digest_of(self.manifest(model))

    def files(self, model: BuiltModel, run_id: str) -> dict[str, bytes]:
        required = set[str]().union(*(one.requires for one in model.members), *map(required_by, model.files.values()))
        data = {one.file: one.content for one in model.members} | model.files
        return self._packaging.files(self.manifest(model), data, required, run_id)
