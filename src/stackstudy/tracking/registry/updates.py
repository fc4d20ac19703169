"""Registers a recalibrated model as one more version beside the model that it came from."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from stackstudy.ensemble.built import required_by
from stackstudy.errors import InputError
from stackstudy.families import KNOWN
from stackstudy.outcomes.outcome import BASELINE
from stackstudy.settings import ENSEMBLES
from stackstudy.tracking import keys
from stackstudy.tracking.registry.packaging import Packaging, digest_of
from stackstudy.tracking.store.reading import Version
from stackstudy.tracking.studies.homes import Home
from stackstudy.tracking.ui import notes
from stackstudy.tracking.ui.view import rounded


@dataclass(frozen=True, eq=False)
class UpdatedModel:
    manifest: dict[str, Any]
    data: dict[str, bytes]  # the members' files and the combiner's
    packaging: Packaging

    def files(self, run_id: str) -> dict[str, bytes]:
        return self.packaging.files(
            self.manifest, self.data, set().union(*map(required_by, self.data.values())), run_id
        )


@dataclass(frozen=True)
class UpdateLog:
    sentences: str
    metrics: Mapping[str, float]
    params: Mapping[str, object]


def check_alias(alias: str, home: Home | None) -> None:
    if not re.fullmatch(r"(?!latest$|v\d+$)[\w-]{1,255}", alias, re.ASCII | re.IGNORECASE):
        raise InputError(
            f"--alias cannot be {alias!r}. Give letters, digits, - and _, as in updated_north, and neither 'latest' "
            "nor a version's name such as v2."
        )
    families = home.study.record.families if home and home.study else ()
    if alias.lower() in (own.lower() for own in (*ENSEMBLES, BASELINE, *KNOWN, *families)):
        raise InputError(f"@{alias} is for a study's own model, and update never moves it. Pass another --alias.")


def register_update(
    home: Home, model: UpdatedModel, source: Version | None, log: UpdateLog, note: Callable[[str], None]
) -> tuple[int, str]:
    """The version, and the run with its figures. Files, version and alias come in that order, as for a study's own."""
    write, alias, digest = home.store.write, model.manifest["alias"], digest_of(model.manifest)
    place = write.create_run(home.experiment_id, f"update @{alias}", {keys.KIND_TAG: "update"})
    if (registered := home.store.read.registered_model(home.name)) is None:
        write.create_registered_model(home.name, "A model from elsewhere, recalibrated here.")
    if same := home.version_of(digest):
        version = same.number
        if location := home.store.read.version_location(home.name, version):
            home.store.files(location).write(model.files(place.run_id))  # which mends any that were damaged
    else:
        location = f"{place.artifact_uri}/model-{digest}"
        home.store.files(location).write(model.files(place.run_id))
        tags = {keys.MODEL_TAG: alias, keys.DIGEST_TAG: digest, keys.STUDY_TAG: home.owner}
        if source and keys.HOLDS_ROWS_TAG in source.tags:
            tags[keys.HOLDS_ROWS_TAG] = "true"
        version = write.create_version(home.name, location, place.run_id, tags, notes.note(log.sentences, home.links))
    write.point_alias(home.name, alias, version)
    if registered and registered.aliases.get(alias, version) != version:
        note(f"@{alias} moved from version {registered.aliases[alias]} to {version}.")
    shown = notes.note(log.sentences, home.links, {"Model": home.links.version(home.name, version)})
    write.log(place.run_id, rounded(log.metrics), {**log.params, "version": version}, {keys.NOTE_TAG: shown})
    write.end_run(place.run_id)
    return version, place.run_id
