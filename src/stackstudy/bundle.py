"""The serving code as it travels inside a model, and opening a model with the code that it came with."""

import hashlib
import importlib.util
import io
import json
import pkgutil
import sys
import zipfile
from functools import cache
from pathlib import Path
from typing import Any
from zipimport import zipimporter

from stackstudy import serving
from stackstudy.errors import InputError, StudyError
from stackstudy.serving.model import CODE, DATA, FORMAT, MANIFEST, Model


@cache
def serving_code() -> tuple[str, bytes]:
    """(package name, zip file). The hash in the name lets models of different releases share a process.

    Python imports straight from the zip, which is one upload to a server instead of dozens.
    """
    root = Path(serving.__file__).parent
    sources = {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(root.rglob("*.py"))}
    package = f"stackstudy_model_{hashlib.sha256(repr(sources).encode()).hexdigest()[:16]}"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, source in sources.items():
            archive.writestr(zipfile.ZipInfo(f"{package}/{name}"), source, zipfile.ZIP_DEFLATED)
    return package, buffer.getvalue()


def format_1_outcome(column: str, classes: list[str], positive: str | None) -> dict[str, Any]:
    return {"kind": "classes", "column": column, "classes": classes, "positive": positive}


def stored_outcome(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format"] > 1:
        return manifest["outcome"]
    outcome = format_1_outcome(manifest["target"], manifest["classes"], manifest["positive"])
    return outcome | {"threshold": manifest["threshold"]}


def open_model(folder: Path) -> Model:
    """A model from another release runs its own code, so it predicts what it always did.

    Every format has `manifest` and `predict_encoded`.
    """
    if not (folder / DATA / MANIFEST).is_file():
        raise InputError(
            f"{folder} is not a stackstudy model: it has no {DATA}/{MANIFEST}. Give a folder that `stackstudy pull` "
            "wrote. If a study's model has lost files, `stackstudy ensemble` rebuilds them."
        )
    try:
        return _open(folder)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # By name, because a model from another release brings its own copy of the class.
        if type(error).__name__ == "LibraryError":
            raise InputError(str(error)) from None
        raise StudyError(
            f"The model cannot be loaded ({type(error).__name__}: {error}). If its files are damaged, "
            "`stackstudy ensemble` rebuilds them; pull it again afterwards."
        ) from error


def _open(folder: Path) -> Model:
    manifest = json.loads((folder / DATA / MANIFEST).read_text(encoding="utf-8"))
    if manifest["format"] > FORMAT:
        raise InputError(
            f"This model has format {manifest['format']}, and this stackstudy reads up to format {FORMAT}. "
            "Upgrade stackstudy."
        )
    package = manifest["package"]
    if package == serving_code()[0]:
        return Model(folder / DATA)
    if package not in sys.modules:
        spec = zipimporter(str(folder / CODE)).find_spec(package)
        if spec is None:
            raise InputError(f"The model in {folder} lacks its code. Pull it again.")
        sys.modules[package] = importlib.util.module_from_spec(spec)
    # A downloaded folder soon goes, so what could be asked of it later is imported now: the entry point that MLflow
    # looks for in a model of the same release, and the networks, which format 1 imports at their first prediction.
    model: Model = importlib.import_module(f"{package}.pyfunc").Model(folder / DATA)
    if networks := sys.modules.get(f"{package}.networks"):
        for module in pkgutil.iter_modules(networks.__path__):
            importlib.import_module(f"{networks.__name__}.{module.name}")
    return model
