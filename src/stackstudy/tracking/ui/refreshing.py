"""Keeps a study's pages up to date: its tables as trials finish, and whatever quotes its result."""

import hashlib
import re
from collections.abc import Sequence
from functools import partial

from stackstudy.evaluation.verdict import headline, performance, verdict
from stackstudy.outcomes.metrics import label
from stackstudy.tracking import keys
from stackstudy.tracking.store.reading import Run, every_page
from stackstudy.tracking.studies.records import ModelRecord, ResultRecord
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.ui import notes
from stackstudy.tracking.ui.view import rounded, saved_views, trial_cells
from stackstudy.trials.records import Trial

SEAL = re.compile(r"\n\n<!-- stackstudy \w+ -->$")
MOST_VALIDATIONS = 5  # in a note, which MLflow cuts at 5,000 characters


class Tables:
    """The saved views, whose columns follow the trials' parameters and the study's metrics."""

    def __init__(self, study: StoredStudy) -> None:
        self._study, self._metrics = study, study.shown_metrics
        self._saved: dict[str, str] = {}
        self._missing_cells: dict[str, dict[str, float]] = {}

    def check(self, run: Run, trial: Trial) -> None:
        """A trial that was logged while the study showed other metrics lacks the cells of these."""
        if not (cells := trial_cells(trial, self._metrics)).keys() <= run.metrics.keys():
            self._missing_cells[run.id] = cells

    def refresh(self, trials: Sequence[Trial]) -> None:
        write, views = self._study.store.write, saved_views(self._metrics, trials, self._study.created)
        write.tag_experiment(self._study.experiment_id, dict(views.items() - self._saved.items()))
        self._saved = views
        for run_id in list(self._missing_cells):
            write.log(run_id, self._missing_cells[run_id])
            del self._missing_cells[run_id]


def refresh_pages(study: StoredStudy) -> None:
    """For a study that has a result. The pages link to the report only if that is of this champion."""
    result, outcome, links = study.result, study.record.outcome, study.links
    assert result
    has_report = study.tags.get(keys.REPORT_OUTDATED_TAG) != "true" and study.files.has(keys.REPORT_FILE)
    others = {"Report": links.report(study.run_id)} if has_report else {}
    if version := result.models["champion"].version:
        others["Champion"] = links.version(study.name, version)
    sentences = verdict(result.estimates[0], outcome, study.record.findings.follow_up)
    elsewhere = "".join(
        f"\n\n{notes.describe(one.summary(outcome))} [External validation]({links.report(str(one.run))})"
        for one in study.validations[:MOST_VALIDATIONS]
    )
    study.set_tags({keys.NOTE_TAG: notes.note(sentences, links, others) + elsewhere})
    above_table = notes.experiment_note(headline(result.estimates[0], outcome), sentences, links, others) + elsewhere
    study.store.write.tag_experiment(study.experiment_id, {keys.NOTE_TAG: above_table})

    client, current = study.store.client, {model.version: model for model in result.models.values()}
    for found in list(every_page(partial(client.search_model_versions, f"tags.`{keys.STUDY_TAG}` = '{study.run_id}'"))):
        earlier = SEAL.sub("", found.description or "")
        if found.name != study.name or (earlier and _sealed(earlier) != found.description):
            continue  # a copy in another model, or a description that somebody has edited
        if model := current.get(int(found.version)):
            figures = sentences if model.alias == "champion" else _figures(study, result, model)
            own = {name: target for name, target in others.items() if (name, model.alias) != ("Champion", "champion")}
            text = notes.version_note(study.name, model, figures, links, own)
        else:
            text = notes.replaced(earlier, links)
        if text != earlier:
            client.update_model_version(study.name, found.version, _sealed(text))


def _figures(study: StoredStudy, result: ResultRecord, model: ModelRecord) -> str:
    metric = study.built_under.search.metric
    score = rounded(model.scores).get(f"cv_{metric}")
    rank = "" if score is None else f"Its {label(metric)} of {score} in cross-validation only ranks it. "
    champion = performance(result.estimates[0], study.record.outcome)
    return f"{rank}Only the champion has an estimate to publish. {champion}"


def _sealed(text: str) -> str:
    """With a comment, which the UI hides, by which to tell later that nobody has changed the text."""
    return f"{text}\n\n<!-- stackstudy {hashlib.sha256(text.encode()).hexdigest()[:12]} -->"
