"""The verb that writes a study's report."""

import io
import itertools
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stackstudy.data.outputs import OutputKind
from stackstudy.errors import InputError, StudyError
from stackstudy.report.names import FIGURES, PAGE, SIGNATURE, TABLES
from stackstudy.settings import Output
from stackstudy.study.listener import Listener
from stackstudy.study.options import ReportOptions
from stackstudy.study.restoring import restore
from stackstudy.tracking import keys
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.stored import StoredStudy, no_models
from stackstudy.tracking.ui.refreshing import refresh_pages
from stackstudy.tracking.ui.reports import for_store

SIGNED_WITHIN_BYTES = 512
LISTING = "report_files.txt"
OWN_FILE = re.compile(rf"({FIGURES}|{TABLES})/\w+\.\w+")


def _is_report(path: Path) -> bool:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return archive.comment == SIGNATURE.encode()
    with path.open("rb") as stream:
        return SIGNATURE.encode() in stream.read(SIGNED_WITHIN_BYTES)


REPORT = OutputKind("a stackstudy report", (".html", ".htm", ".zip"), _is_report)


def report(name: str, table: Any, options: ReportOptions, listener: Listener) -> Path:
    """`table` is needed only if it is no longer where the search read it. An output named `.zip` gets every file."""
    if options.output is not None:
        REPORT.check(options.output)
    listener.stage("Writing the report")
    with open_store(options.tracking_uri) as store:
        stored = StoredStudy.open(store, name)
        if stored.result is None:
            raise no_models(name)
        found, cohort = restore(stored, table, options.reading)
        subgroups = found.names(options.subgroups or stored.record.settings.output.subgroups, "--subgroups")

        # Only now: these are slow to import, and if one is broken a run must still end well.
        from stackstudy.report.page import write_report
        from stackstudy.study.report_inputs.contents import gather

        files = write_report(gather(stored, stored.result, found, cohort, subgroups))
        if not store.is_read_only:
            _log(stored, files)
    path = options.output or _default_path(name)
    REPORT.write(path, as_saved(files, path), found.path)
    return path


def report_after_run(name: str, table: Any, output: Output, listener: Listener) -> Path | None:
    """The models are registered by now, so a report that fails costs only a note."""
    try:
        return report(
            name, table, ReportOptions(tracking_uri=output.tracking_uri, subgroups=output.subgroups), listener
        )
    except Exception as error:
        cause = error if isinstance(error, InputError | StudyError) else f"{type(error).__name__}: {error}"
        listener.note(f"The models are registered, but the report failed; `stackstudy report` tries again. {cause}")
        return None


def _log(reported: StoredStudy, files: Mapping[str, bytes]) -> None:
    """No figure or table of an earlier report stays behind, to be taken for this one's."""
    stored = StoredStudy.open(reported.store, reported.name)  # a report takes seconds, and holds no lease
    if (stored.run_id, stored.tags.get(keys.RESULT_TAG)) != (reported.run_id, reported.tags[keys.RESULT_TAG]):
        raise StudyError(f"The models of {stored.name!r} changed while the report was written. Run the command again.")
    earlier = (stored.files.find(LISTING) or b"").decode(errors="replace").splitlines()
    for name in set(earlier) - set(files):
        if OWN_FILE.fullmatch(name):
            stored.files.delete(name)
    stored.files.write({LISTING: "\n".join(files).encode(), **for_store(files)})
    stored.set_tags({keys.REPORT_OUTDATED_TAG: "false"})
    refresh_pages(stored)


def _default_path(name: str) -> Path:
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(filter(REPORT.may_replace, (Path(f"{name}-report{ending}.html") for ending in endings)))


def as_saved(files: Mapping[str, bytes], path: Path) -> bytes:
    """The page alone or, under a name that ends in `.zip`, every file."""
    if path.suffix.lower() != ".zip":
        return files[PAGE]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = SIGNATURE.encode()
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
