"""Results on their way to the store. Each is on disk first, where it outlasts this process and an absent server."""

import json
import uuid
from dataclasses import asdict

import numpy as np

from stackstudy.tracking.store.files import arrays_to_bytes, bytes_to_arrays, write_whole
from stackstudy.tracking.store.opening import Store, private_state_folder
from stackstudy.trials.records import Result, Trial

_FOLD = "fold_"


class Outbox:
    """Only the holder of the study's lease may use it."""

    def __init__(self, store: Store, study_location: str, study_run_id: str) -> None:
        home = store.files(study_location).local_folder if store.database else None
        self.folder = (home or private_state_folder()) / f"outbox-{study_run_id}"
        self._files = store.files(self.folder.as_uri())

    def tickets(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.npz"))

    def put(self, result: Result) -> str:
        """Gives the ticket under which it waits."""
        header = json.dumps({"trial": asdict(result.trial), "versions": result.versions}).encode()
        arrays = {f"{_FOLD}{metric}": scores for metric, scores in result.fold_scores.items()}
        arrays["header"] = np.frombuffer(header, np.uint8)
        if result.risks is not None:
            arrays["risks"] = result.risks
        if result.model is not None:
            arrays["model"] = np.frombuffer(result.model, np.uint8)
        ticket = uuid.uuid4().hex
        write_whole(self.folder / f"{ticket}.npz", arrays_to_bytes(arrays))
        return ticket

    def get(self, ticket: str) -> Result | None:
        """None if it has been delivered, or was damaged while it waited."""
        if (arrays := bytes_to_arrays(self._files.find(f"{ticket}.npz"))) is None:
            return None
        header = json.loads(arrays["header"].tobytes())
        fold_scores = {name.removeprefix(_FOLD): arrays[name] for name in arrays if name.startswith(_FOLD)}
        model = arrays["model"].tobytes() if "model" in arrays else None
        return Result(Trial(**header["trial"]), fold_scores, arrays.get("risks"), model, header["versions"])

    def remove(self, ticket: str) -> None:
        self._files.delete(f"{ticket}.npz")

    def erase(self) -> None:
        self._files.delete()
