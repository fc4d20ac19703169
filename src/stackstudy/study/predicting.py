"""The verbs that apply a registered model to a table: predict and evaluate."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from stackstudy.data.cohort import Outcome
from stackstudy.data.reading import read_in_chunks, read_table
from stackstudy.data.writing import write_csv
from stackstudy.errors import InputError
from stackstudy.evaluation.estimate import Estimate, Judge, estimate_untouched
from stackstudy.evaluation.verdict import performance
from stackstudy.serving.schema import Schema, counted
from stackstudy.settings import Ensembles, Reading, checked, given
from stackstudy.study.listener import Listener
from stackstudy.study.models import LoadedModel, load


def _threshold(model: LoadedModel, options: Mapping[str, Any]) -> float | None:
    threshold = checked(Ensembles, given(Ensembles, options)).threshold
    if threshold is not None and model.served.manifest["positive"] is None:
        raise InputError("--threshold is for two classes, and this model has more. Leave it out.")
    return threshold or model.served.manifest["threshold"]


@contextmanager
def _destination(output: Path | None) -> Iterator[TextIO]:
    """A file is replaced only once all of its rows are predicted."""
    if output is None:
        yield sys.stdout
        return
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"Cannot write {output}. Give a file's name, in a folder that exists.")
    is_special = output.exists() and not output.is_file()
    draft = output if is_special else output.with_name(f".{output.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        if not is_special:
            draft.replace(output.resolve())
    finally:
        if not is_special:
            draft.unlink(missing_ok=True)


class _Tally(Listener):
    """A large file is read in chunks, each with the same notes. This adds up the rows that they count."""

    def __init__(self) -> None:
        self._rows: Counter[tuple[str, str]] = Counter()

    def note(self, text: str) -> None:
        match = re.fullmatch(r"(.* in )([\d,]+) rows?\b(.*)", text, re.DOTALL)
        self._rows[(match[1], match[3]) if match else (text, "")] += int(match[2].replace(",", "")) if match else 0

    def tell(self, listener: Listener) -> None:
        for (before, after), rows in self._rows.items():
            listener.note(f"{before}{counted(rows, 'row') if rows else ''}{after}")


def predict(model: str, table: Path, options: Mapping[str, Any], listener: Listener) -> None:
    reading, output, identifier = checked(Reading, given(Reading, options)), options.get("output"), options.get("id")
    if output is not None and output.resolve() == table.resolve():
        raise InputError(f"-o {output} would overwrite the table. Give another file.")
    tally = _Tally()
    loaded = load(model, options.get("tracking_uri"), tally)
    threshold = _threshold(loaded, options)
    with _destination(output) as stream:
        for index, chunk in enumerate(read_in_chunks(table, reading)):
            for note in chunk.notes:
                tally.note(note)
            predicted = loaded.predict_table(chunk.frame, threshold)
            if identifier is not None:
                column = chunk.column(identifier, "--id")
                predicted.insert(0, column, chunk.frame[column], allow_duplicates=True)
            write_csv(predicted, stream, header=index == 0)
    tally.tell(listener)


@dataclass(frozen=True)
class Evaluation:
    outcome: Outcome
    estimate: Estimate
    threshold: float | None
    run_id: str | None  # None for a model that did not come from the registry


def evaluate(model: str, source: Any, options: Mapping[str, Any], listener: Listener) -> Evaluation:
    from stackstudy.data.preparation import labelled_rows

    table = read_table(source, checked(Reading, given(Reading, options)))
    loaded = load(model, options.get("tracking_uri"), listener)
    manifest, threshold = loaded.served.manifest, _threshold(loaded, options)
    target = table.column(options.get("target") or manifest["target"], "--target")
    outcome = Outcome(target, tuple(manifest["classes"]), manifest["positive"])
    group = table.column(options["group"], "--group") if options.get("group") else manifest["group"]
    notes = list(table.notes)
    rows = labelled_rows(table, Schema.from_json(manifest["schema"]), outcome, group, notes)
    for note in notes:
        listener.note(note)
    risks = loaded.served.predict_proba(table.frame.iloc[rows.positions])
    estimate = estimate_untouched("external", rows, risks, None, Judge(outcome.positive_index, threshold), seed=0)
    if loaded.version is None:
        return Evaluation(outcome, estimate, threshold, None)

    from stackstudy.study.ensembling import restore
    from stackstudy.tracking.evaluations import log_evaluation
    from stackstudy.tracking.store import open_store
    from stackstudy.tracking.studies import StoredStudy

    params = {"model": manifest["alias"], "version": loaded.version, "table": table.path, "rows": len(rows)}
    with open_store(options.get("tracking_uri")) as store:
        stored = StoredStudy.open(store, manifest["study"])
        with suppress(InputError):
            restore(stored, table.frame)  # which refuses any table but the study's own
            estimate = replace(estimate, kind="apparent")
        run_id = log_evaluation(stored, estimate, params, performance(estimate, f"Version {loaded.version}"))
    return Evaluation(outcome, estimate, threshold, run_id)
