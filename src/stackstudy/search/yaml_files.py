"""Reads the YAML of spaces and recipes, built in or the user's own."""

import re
from pathlib import Path
from typing import Any

import yaml

from stackstudy.errors import InputError

MAX_BYTES = 2**20
MAX_VALUES = 100_000  # with aliases expanded, which can turn a few lines into billions of values

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the folder inside the package; a checkout has it at the top.
BUILT_IN_FOLDER = next(
    folder for folder in (_PACKAGE / "search_spaces", _PACKAGE.parents[1] / "search_spaces") if folder.is_dir()
)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if len(set(keys)) < len(keys):
            repeated = next(key for key in keys if keys.count(key) > 1)
            raise yaml.MarkedYAMLError(problem=f"the key {repeated!r} is given twice", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-4 and None as text, which nobody writing a search space means.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), "-+0123456789")
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^None$"), "N")


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, the limit for a space or recipe. Is it the right file?")
    try:
        loader = _Loader(path.read_bytes())
        root = loader.get_single_node()
        _refuse_explosion(root, path)
        content = {} if root is None else loader.construct_document(root)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not plain YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold keys with values, such as `grid: {{C: [0.1, 1]}}`.")
    return {str(key): value for key, value in content.items()}


def _refuse_explosion(root: yaml.Node | None, path: Path) -> None:
    waiting, seen = [root], 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            waiting += [part for pair in node.value for part in pair]
        if (seen := seen + 1) + len(waiting) > MAX_VALUES:
            raise InputError(f"{path} expands to over {MAX_VALUES:,} values. Write it out with fewer aliases.")
