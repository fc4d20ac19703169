"""A recipe is a YAML file of options. Flags override it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stackstudy.errors import InputError, suggest
from stackstudy.search.yaml_files import BUILT_IN_FOLDER, read_yaml
from stackstudy.settings import Settings

# Where the rows and results go is for whoever runs a recipe to say, not for whoever wrote it.
FLAGS_ONLY = ("tracking_uri", "scheduler", "recipe")


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted((BUILT_IN_FOLDER / "recipes").glob("*.yaml"))}


def recipe_file(recipe: str) -> Path:
    built_in = built_in_recipes()
    path = built_in.get(recipe.casefold().replace("_", "-"), Path(recipe))
    if not path.is_file():
        raise InputError(f"There is no recipe {recipe!r}, built in or as a file. {suggest(recipe, built_in)}")
    return path


def settings_from(options: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """The settings, and what their recipe says."""
    given = {key: value for key, value in options.items() if value is not None}
    if "recipe" not in given:
        return Settings.from_options(given), {}
    path = recipe_file(str(given["recipe"]))
    recipe = {key.replace("-", "_"): value for key, value in read_yaml(path).items()}
    for key in FLAGS_ONLY:
        if key in recipe:
            raise InputError(f"{path}: a recipe cannot set {key!r}. Pass --{key.replace('_', '-')} instead.")
    Settings.from_options({"target": ""} | recipe, file=str(path))
    files = {key: path.parent / recipe[key] for key in ("search_spaces", "test", "columns") if recipe.get(key)}
    return Settings.from_options(recipe | files | given), recipe
