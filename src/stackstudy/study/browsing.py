"""The verbs that only look at a store."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from stackstudy.study.summary import Study, estimate_json, summarise
from stackstudy.tracking.store.failures import reason
from stackstudy.tracking.store.opening import NoStore, open_store
from stackstudy.tracking.store.server import probe
from stackstudy.tracking.studies.lease import is_running
from stackstudy.tracking.studies.ledger import read_standings
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.ui.links import Links


def leaderboard(name: str, tracking_uri: str | None) -> Study:
    with open_store(tracking_uri) as store:
        stored = StoredStudy.open(store, name)
        return replace(summarise(stored, read_standings(stored)), is_running=is_running(store, name))


def list_studies(tracking_uri: str | None) -> list[dict[str, Any]]:
    """The newest first. One that cannot be read, such as a colleague's from a later release, has only an `error`."""
    listings = []
    with suppress(NoStore), open_store(tracking_uri) as store:
        for experiment in store.read.studies():
            try:
                listings.append(_listing(StoredStudy(store, experiment)))
            except Exception as error:
                probe(store.uri)  # MLflow words a missing file as it does a server that has gone
                listings.append({"study": experiment.name, "error": reason(store.uri, error)})
    return listings


def _listing(stored: StoredStudy) -> dict[str, Any]:
    return {
        "study": stored.name,
        "created": datetime.fromtimestamp(stored.created / 1000, UTC).isoformat(timespec="seconds"),
        "target": stored.record.outcome.column,
        "rows": sum(stored.record.counts.values()),
        "trials": sum(standing.trials for standing in read_standings(stored).values()),
        **estimate_json(stored.result.estimates[0] if stored.result else None, stored.record.outcome),
        "headline_metrics": stored.record.outcome.headline_metrics[:2],
    }


def browse(name: str | None, tracking_uri: str | None, port: int | None, show: Callable[[str], None]) -> None:
    """Show a link to a study's leaderboard, by default the newest's. Unless the store is a server, serve it."""
    with open_store(tracking_uri) as store:
        newest = next(store.read.studies(), None)
        experiment_id = StoredStudy.open(store, name).experiment_id if name else newest.id if newest else "0"
        link = Links(experiment_id).leaderboard
        if store.is_served:
            show(f"{store.address}/{link}")
            return

        from stackstudy.tracking.ui.serving import serve

        serve(store, port, lambda front_page: show(front_page + link))
