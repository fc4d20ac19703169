"""A run's artifacts, as bytes."""

import io
import os
import shutil
import tempfile
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np


def arrays_to_bytes(arrays: Mapping[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def bytes_to_arrays(content: bytes) -> Mapping[str, np.ndarray]:
    return np.load(io.BytesIO(content), allow_pickle=False)


def write_whole(path: Path, content: bytes) -> None:
    """Neither a kill, a full disk nor a power cut leaves half a file under this name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    with ThreadPoolExecutor() as threads:  # so that a slow disk can answer for many files at once
        list(threads.map(write_whole, [folder / name for name in files], files.values()))


class RunFiles:
    """Files on this machine are read and written in place, since a study moves thousands of them."""

    def __init__(self, artifact_uri: str, tracking_uri: str) -> None:
        self._artifact_uri, self._tracking_uri = artifact_uri, tracking_uri
        self.local_folder: Path | None = None
        if artifact_uri.startswith("file:///"):
            self.local_folder = Path(unquote(urlsplit(artifact_uri).path))
        elif artifact_uri.startswith("/"):
            self.local_folder = Path(artifact_uri)

    @cached_property
    def _repository(self) -> Any:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        return get_artifact_repository(self._artifact_uri, self._tracking_uri, self._tracking_uri)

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
        if self.local_folder is not None:
            return (self.local_folder / name).exists()
        return any(entry.path == name for entry in self._repository.list_artifacts())

    def discard(self, name: str | None = None) -> None:
        """Delete what merely takes up room. A server may refuse, or fail on a file that was never there."""
        with suppress(Exception):
            self.delete(name)

    def delete(self, name: str | None = None) -> None:
        """One file, or with no name all of them. What is not there is no error."""
        if self.local_folder is None:
            self._repository.delete_artifacts(name)
        elif name is not None:
            (self.local_folder / name).unlink(missing_ok=True)
        elif self.local_folder.exists():
            shutil.rmtree(self.local_folder)
