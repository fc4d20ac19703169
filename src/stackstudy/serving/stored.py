"""The one form in which anything fitted is kept: JSON settings and plain arrays, never a pickle."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from safetensors.numpy import load, save


@dataclass(frozen=True, eq=False)
class Stored:
    kind: str  # the module of `predictors` that loads it
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    parts: tuple["Stored", ...] = ()
    requires: tuple[str, ...] = ()  # distributions that loading needs, besides MLflow and its own

    def walk(self) -> Iterator["Stored"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def as_array(content: bytes | bytearray) -> np.ndarray:
    """A library's own model file, as an entry for `Stored.arrays`."""
    return np.frombuffer(content, dtype=np.uint8)


def pack(stored: Stored) -> bytes:
    """A Zstandard-compressed safetensors file, whose `outline` entry is the JSON of everything but the arrays."""
    tensors: dict[str, np.ndarray] = {}

    def outline(node: Stored, path: str) -> dict[str, Any]:
        tensors.update({f"{path}/{name}": np.asarray(array, order="C") for name, array in node.arrays.items()})
        parts = [outline(part, f"{path}/{index}") for index, part in enumerate(node.parts)]
        return {**vars(node), "arrays": list(node.arrays), "parts": parts}

    tensors["outline"] = as_array(json.dumps(outline(stored, "")).encode())
    return bytes(pa.compress(save(tensors), codec="zstd", asbytes=True))


def unpack(content: bytes) -> Stored:
    tensors = load(pa.input_stream(pa.py_buffer(content), compression="zstd").read())

    def build(node: dict[str, Any], path: str) -> Stored:
        arrays = {name: tensors[f"{path}/{name}"] for name in node["arrays"]}
        parts = tuple(build(part, f"{path}/{index}") for index, part in enumerate(node["parts"]))
        return Stored(node["kind"], node["settings"], arrays, parts, tuple(node["requires"]))

    return build(json.loads(tensors["outline"].tobytes()), "")
