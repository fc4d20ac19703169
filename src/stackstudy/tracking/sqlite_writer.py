"""Writes a trial's run to the embedded store in one transaction, and the note above a study's leaderboard.

MLflow's client needs a dozen sessions for it, which cost more than a small trial itself. This is the only kind of run
that bypasses the client, and a test holds the rows of the two equal. For the note alone, `report` would spend two
seconds importing the client.
"""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from stackstudy.tracking.reading import Run
from stackstudy.tracking.sqlite_reader import connect

MAX_PARAMETER_CHARACTERS = 6000  # MLflow's


def insert_run(database: Path, experiment_id: str, run: Run, name: str, params: Mapping[str, Any], ended: int) -> None:
    tags = [(run.id, *tag) for tag in (run.tags | {"mlflow.runName": name}).items()]
    texts = [(run.id, key, str(value)[:MAX_PARAMETER_CHARACTERS]) for key, value in params.items()]
    metrics = [(run.id, key, float(value), ended) for key, value in run.metrics.items()]
    with closing(connect(database)) as connection:
        connection.execute("PRAGMA foreign_keys=ON")
        with connection:
            connection.execute(
                "INSERT INTO runs (run_uuid, experiment_id, name, status, start_time, end_time, artifact_uri, "
                "lifecycle_stage, user_id, source_type, source_name, entry_point_name, source_version) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, 'active', 'unknown', 'UNKNOWN', '', '', '')",
                (run.id, experiment_id, name, run.status, run.started, ended, run.artifact_uri),
            )
            for table, rows in (("tags", tags), ("params", texts)):
                connection.executemany(f"INSERT INTO {table} (run_uuid, key, value) VALUES (?, ?, ?)", rows)
            for table in ("metrics", "latest_metrics"):
                connection.executemany(
                    f"INSERT INTO {table} (run_uuid, key, value, timestamp, step, is_nan) VALUES (?, ?, ?, ?, 0, 0)",
                    metrics,
                )


def set_experiment_tag(database: Path, experiment_id: str, key: str, value: str) -> None:
    with closing(connect(database)) as connection, connection:
        connection.execute(
            "INSERT OR REPLACE INTO experiment_tags (experiment_id, key, value) VALUES (?, ?, ?)",
            (experiment_id, key, value),
        )
