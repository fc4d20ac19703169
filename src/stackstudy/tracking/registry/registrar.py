"""Registers a study's models: one registered model, with a version and an alias for each."""

import hashlib
import json
from collections.abc import Callable, Mapping

from stackstudy.ensemble.built import BuiltModel
from stackstudy.outcomes.metrics import Scores
from stackstudy.outcomes.outcome import BASELINE
from stackstudy.settings import ENSEMBLES
from stackstudy.tracking import keys
from stackstudy.tracking.registry.model_folder import FolderMaker
from stackstudy.tracking.store.writing import Place
from stackstudy.tracking.studies.records import MemberRecord, ModelRecord
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.studies.trial_runs import cv_metrics
from stackstudy.tracking.ui import notes
from stackstudy.tracking.ui.view import rounded, source_cell


class Registrar:
    def __init__(
        self, study: StoredStudy, folders: FolderMaker, family_runs: Mapping[str, Place], note: Callable[[str], None]
    ) -> None:
        self._study, self._write, self._folders = study, study.store.write, folders
        self._family_runs, self._note = family_runs, note
        self._metric = study.record.settings.search.metric
        if (registered := study.store.read.registered_model(study.name)) is None:
            description = notes.note(f"Predicts {study.record.outcome.column!r}. Use the alias champion.", study.links)
            self._write.create_registered_model(study.name, description)
        self._aliases = registered.aliases if registered else {}
        # A version that was copied to another model keeps its tags.
        own = (version for version in study.store.read.versions(study.run_id) if version.name == study.name)
        self._versions = {version.number: version for version in own}
        self._by_digest = {version.tags.get(keys.DIGEST_TAG): number for number, version in self._versions.items()}
        self._ensemble_runs = {
            run.tags[keys.DIGEST_TAG]: run for run in study.store.read.runs(study.experiment_id, "ensemble")
        }

    def register(self, model: BuiltModel, untouched_scores: Scores) -> ModelRecord:
        """Files, then version, then alias, so that a crash never leaves an alias on half a model."""
        self._study.confirm_lease()
        digest = self._folders.digest(model)
        members = [
            MemberRecord(
                family=one.trial.family,
                trial=one.trial.number,
                params=one.trial.params,
                weight=weight,
                is_whole=one.is_whole,
            )
            for one, weight in zip(model.members, model.weights, strict=True)
            if model.alias != BASELINE  # its one member is no trial
        ]
        scores = cv_metrics(model.scores) | untouched_scores
        if model.alias in (*ENSEMBLES, BASELINE):
            place = self._log_ensemble(model, digest, members, scores)
        else:
            place = self._family_runs[model.alias]
            if untouched_scores:
                self._write.log(place.run_id, rounded(untouched_scores))
        version = None
        if model.may_store:
            if version := self._by_digest.get(digest):
                self._mend_version(version, self._folders.files(model, place.run_id))
            else:
                version = self._create_version(model, digest, place)
            self._point(model.alias, version)
        return ModelRecord(
            alias=model.alias,
            version=version,
            run_id=place.run_id,
            members=members,
            combiner=model.combiner,
            scores=scores,
            holds_rows=model.holds_rows,
        )

    def _log_ensemble(self, model: BuiltModel, digest: str, members: list[MemberRecord], scores: Scores) -> Place:
        tags = {keys.KIND_TAG: "ensemble", keys.FAMILY_TAG: model.alias, keys.DIGEST_TAG: digest}
        if run := self._ensemble_runs.get(digest):
            place = Place(run.id, run.artifact_uri)
        else:
            place = self._write.create_run(self._study.experiment_id, model.alias, tags)
        weights = {member.trial.name: weight for member, weight in zip(model.members, model.weights, strict=True)}
        note = notes.ensemble_note(model.combiner, members, self._study.links)
        shown = {keys.NOTE_TAG: note} | source_cell(model.scores, self._study.shown_metrics)
        shown[keys.LISTED_TAG] = "true" if model.alias in ENSEMBLES else "false"
        params = {"members": ", ".join(weights)} | {f"weight_{name}": f"{w:.4f}" for name, w in weights.items() if w}
        self._write.log(place.run_id, rounded(scores), params, shown)
        listing = json.dumps([member.model_dump() for member in members], indent=1)
        self._study.store.files(place.artifact_uri).write({"members.json": listing.encode()})
        self._write.end_run(place.run_id)
        for other_digest, other in self._ensemble_runs.items():
            is_listed = other.tags.get(keys.LISTED_TAG) == "true"
            if other_digest != digest and other.tags[keys.FAMILY_TAG] == model.alias and is_listed:
                self._write.log(other.id, tags={keys.LISTED_TAG: "false"})
        return place

    def _create_version(self, model: BuiltModel, digest: str, place: Place) -> int:
        source = f"{place.artifact_uri}/model-{digest}"
        files = self._folders.files(model, place.run_id)
        self._study.store.files(source).write(files)
        score = f"{model.scores.get(self._metric, float('nan')):.4f}"
        tags = {
            keys.MODEL_TAG: model.alias,
            f"cv_{self._metric}": score,
            keys.DIGEST_TAG: digest,
            keys.STUDY_TAG: self._study.run_id,
            keys.CHECKSUM_TAG: _checksum(files),
        }
        if model.holds_rows:
            tags[keys.HOLDS_ROWS_TAG] = "true"
        return self._write.create_version(self._study.name, source, place.run_id, tags)  # described with the result

    def _mend_version(self, version: int, files: Mapping[str, bytes]) -> None:
        """`files` are those of the same model, built again."""
        store, name = self._study.store, self._study.name
        if (location := store.read.version_location(name, version)) is None:
            return
        folder = store.files(location)
        stored = {file: folder.find(file) or b"" for file in files}
        if _checksum(stored) != self._versions[version].tags.get(keys.CHECKSUM_TAG):
            folder.write(files)
            self._write.tag_version(name, version, keys.CHECKSUM_TAG, _checksum(files))
            self._note(f"Files of version {version} were missing or damaged, so they were written again.")

    def _point(self, alias: str, version: int) -> None:
        current = self._aliases.get(alias)
        is_users = current is not None and self._was_set_by_user(alias, current)
        tag = f"{keys.ALIAS_TAG}.{alias}"
        if current is not None and self._study.tags.get(tag) != str(version):
            self._study.set_tags({tag: str(version)})
        if current == version:
            return
        if is_users:
            self._note(f"@{alias} stays on version {current}, where someone put it. The new one is version {version}.")
            return
        self._write.point_alias(self._study.name, alias, version)
        if current is not None:
            self._note(f"@{alias} moved from version {current} to {version}.")

    def _was_set_by_user(self, alias: str, current: int) -> bool:
        if current not in self._versions or self._versions[current].tags.get(keys.MODEL_TAG) != alias:
            return True
        meant = self._study.tags.get(f"{keys.ALIAS_TAG}.{alias}")
        if self._study.has_lost_result:
            return meant not in (None, str(current))
        # The tag differs from the result only after a job that was interrupted before it wrote its own.
        recorded = self._study.result.models.get(alias) if self._study.result else None
        return recorded is not None and recorded.version not in (None, current) and meant != str(current)


def _checksum(files: Mapping[str, bytes]) -> str:
    parts = (hashlib.sha256(files[name]).digest() for name in sorted(files))
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]
