"""A run's artifacts, as bytes."""

import io
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from stackstudy.errors import StudyError, public_address
from stackstudy.permissions import restrict
from stackstudy.tracking.store import failures

_STORAGE_PACKAGES = {"botocore": "boto3", "google": "google-cloud-storage", "azure": "azure-storage-blob"}


class DamagedFile(StudyError):
    """A file of a study is missing, or is not what was written."""

    def __init__(self, files: "RunFiles", name: str, remedy: str) -> None:
        super().__init__(f"The file {files.address}/{name} is missing or damaged. {remedy}")


def arrays_to_bytes(arrays: Mapping[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def bytes_to_arrays(content: bytes | None, names: Sequence[str] | None = None) -> dict[str, np.ndarray] | None:
    """All of them, or the named ones. None if the file is missing or damaged."""
    try:
        archive = np.load(io.BytesIO(content or b""), allow_pickle=False)
        return {name: archive[name] for name in names or archive}
    except Exception:  # NumPy and zipfile have a dozen ways to say so
        return None


def make_folder(folder: Path) -> None:
    """Each new folder is no more open than the one that it is in."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=folder.parent.stat().st_mode & 0o777, exist_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    """Neither a kill, a full disk nor a power cut leaves half a file under this name. It is as open as its folder."""
    make_folder(path.parent)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(draft, "wb", opener=partial(os.open, mode=path.parent.stat().st_mode & 0o666)) as stream:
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

    @property
    def address(self) -> str:
        """Fit to print."""
        return str(self.local_folder or public_address(self._artifact_uri))

    @contextmanager
    def _repository(self) -> Iterator[Any]:
        """A server may leave its clients to reach S3 or the like, through a library that MLflow does not install."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        where = f"The tracking server keeps this study's files at {self.address}"
        try:
            yield get_artifact_repository(self._artifact_uri, self._tracking_uri, self._tracking_uri)
        except ModuleNotFoundError as error:
            package = _STORAGE_PACKAGES.get((error.name or "").partition(".")[0], error.name)
            raise StudyError(f"{where}, which takes a library that is missing. Run: pip install {package}") from None
        except Exception as error:
            if self._artifact_uri.startswith(("mlflow-artifacts:", "http")) or failures.is_full(error):
                raise
            raise StudyError(
                f"{where}, and this machine cannot use that: {failures.reason(self._artifact_uri, error)} Set that "
                "storage's credentials and address here, or have the server pass files on (--artifacts-destination)."
            ) from None

    def restrict(self, table: Path | None) -> None:
        """Close these files, and later ones, to those who cannot read the table. A server guards its own."""
        if self.local_folder is not None:
            make_folder(self.local_folder)
            with suppress(PermissionError):  # they are a colleague's to open or close
                if restrict(self.local_folder, table):
                    for path in self.local_folder.rglob("*"):
                        restrict(path, table)

    def write(self, files: Mapping[str, bytes]) -> None:
        if self.local_folder is not None:
            write_tree(self.local_folder, files)
            return
        with tempfile.TemporaryDirectory() as folder:
            write_tree(Path(folder), files)
            with self._repository() as repository:
                repository.log_artifacts(folder)

    def find(self, name: str) -> bytes | None:
        """None if there is no such file."""
        if self.local_folder is not None:
            try:
                return (self.local_folder / name).read_bytes()
            except FileNotFoundError:
                return None
        try:
            with tempfile.TemporaryDirectory() as folder, self._repository() as repository:
                return Path(repository.download_artifacts(name, folder)).read_bytes()
        except Exception:
            if self.has(name):  # MLflow words a missing file as it does a server that has gone
                raise
            return None

    def download(self, folder: Path) -> None:
        with self._repository() as repository:
            repository.download_artifacts("", str(folder))

    def has(self, name: str) -> bool:
        if self.local_folder is not None:
            return (self.local_folder / name).exists()
        with self._repository() as repository:
            return any(entry.path == name for entry in repository.list_artifacts(name.rpartition("/")[0] or None))

    def discard(self, name: str | None = None) -> None:
        """Delete what merely takes up room. A server may refuse, or fail on a file that was never there."""
        with suppress(Exception):
            self.delete(name)

    def delete(self, name: str | None = None) -> None:
        """One file, or with no name all of them. What is not there is no error.

        On S3, servers up to MLflow 3.15 delete whatever begins with the address, so that `1` takes `10` with it.
        """
        if self.local_folder is None:
            with self._repository() as repository:
                repository.delete_artifacts(name)
        elif name is not None:
            (self.local_folder / name).unlink(missing_ok=True)
        elif self.local_folder.exists():
            shutil.rmtree(self.local_folder)
