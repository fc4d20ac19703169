"""A run's artifacts, as bytes."""

import io
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository


def arrays_to_bytes(arrays: Mapping[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def bytes_to_arrays(content: bytes) -> Mapping[str, np.ndarray]:
    return np.load(io.BytesIO(content), allow_pickle=False)


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


class RunFiles:
    """Files on this machine are read and written in place, since a study moves thousands of them."""

    def __init__(self, artifact_uri: str, tracking_uri: str) -> None:
        self._repository = get_artifact_repository(artifact_uri, tracking_uri, tracking_uri)
        is_local = isinstance(self._repository, LocalArtifactRepository)
        self.local_folder = Path(self._repository.artifact_dir) if is_local else None  # type: ignore[attr-defined]

    def write(self, files: Mapping[str, bytes]) -> None:
        if self.local_folder is not None:
            write_tree(self.local_folder, files)
            return
        with tempfile.TemporaryDirectory() as folder:
            write_tree(Path(folder), files)
            self._repository.log_artifacts(folder)

    def read(self, name: str) -> bytes:
        if self.local_folder is not None:
            return (self.local_folder / name).read_bytes()
        with tempfile.TemporaryDirectory() as folder:
            return Path(self._repository.download_artifacts(name, folder)).read_bytes()

    def download(self, folder: Path) -> None:
        self._repository.download_artifacts("", str(folder))

    def has(self, name: str) -> bool:
        return any(entry.path == name for entry in self._repository.list_artifacts())

    def delete(self, name: str | None = None) -> None:
        self._repository.delete_artifacts(name)
