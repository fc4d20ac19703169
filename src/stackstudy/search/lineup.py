"""Which families a study tunes and over which spaces, checked before anything is trained."""

import re
from pathlib import Path

from stackstudy.errors import InputError, suggest
from stackstudy.families import BUILT_IN, family_name, find_family
from stackstudy.families.space import Space
from stackstudy.preprocessing.preparation import Preparation
from stackstudy.search.yaml_files import BUILT_IN_FOLDER, read_yaml
from stackstudy.settings import ENSEMBLES, Ensembles, Params, Search, checked
from stackstudy.trials.family_spec import FamilySpec

MAX_GRID_CELLS = 100_000


def line_up(search: Search, ensembles: Ensembles) -> list[FamilySpec]:
    own_files = _own_files(search.search_spaces)
    known = list(dict.fromkeys([*BUILT_IN, *own_files, *search.spaces]))
    stackers = [stacker for stacker in (ensembles.stack, ensembles.super_learner) if stacker]
    members = [member for stacker in stackers for member in stacker.members]
    by_spelling = {family_name(name): name for name in known}
    for name in [*search.families, *members]:
        if family_name(name) not in by_spelling:
            raise InputError(f"There is no family {name!r}. {suggest(name, known)}")
    for stacker in stackers:
        if stacker.meta_learner not in BUILT_IN or find_family(stacker.meta_learner).holds_rows:
            learners = [name for name in BUILT_IN if not find_family(name).holds_rows]
            raise InputError(f"{stacker.meta_learner!r} cannot be a meta-learner. {suggest('', learners)}")
        _check_parameters(stacker.meta_learner, Space(fixed=stacker.params), "The meta-learner's params")
    checked(Preparation, search.preprocessing, file="The recipe's preprocessing")

    named = [by_spelling[family_name(name)] for name in search.families]
    specs = []
    for name in dict.fromkeys(named or known):
        space = _space(name, own_files.get(name), search.spaces.get(name), search.preprocessing)
        if search.sampler == "grid" and space.cells > MAX_GRID_CELLS:
            raise InputError(
                f"The grid of {name} has {space.cells:,} cells, and the limit is {MAX_GRID_CELLS:,}. "
                "List fewer values, or give ranges and use --sampler tpe."
            )
        specs.append(FamilySpec(name, space, name in own_files, name in named or name in members))
    return specs


def _own_files(folder: Path | None) -> dict[str, Path]:
    if folder is None:
        return {}
    if not folder.is_dir():
        raise InputError(f"--search-spaces {folder} is not a folder. Give the folder that holds the YAML files.")
    paths = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in (".yaml", ".yml")]
    files = {family_name(path.stem): path for path in paths if not path.name.startswith(".")}
    if not files:
        raise InputError(f"--search-spaces {folder} holds no YAML file. Name each after its family, as in svm.yaml.")
    return files


def _space(name: str, own_file: Path | None, from_recipe: Params | None, preprocessing: Params) -> Space:
    if own_file is not None:
        content, source = read_yaml(own_file), str(own_file)
    else:
        content = read_yaml(BUILT_IN_FOLDER / f"{name}.yaml") if name in BUILT_IN else {}
        source = f"The recipe's space for {name}"
    space = checked(Space, content, file=source)
    if own_file is None and from_recipe is None:
        return space.pinned(preprocessing)

    # What a user or recipe says of one family outranks the recipe's preprocessing for all.
    written = space if own_file is not None else checked(Space, from_recipe or {}, file=source)
    if name not in BUILT_IN:
        if written.estimator is None:
            raise InputError(
                f"{source} is not for a built-in family. {suggest(name, BUILT_IN)} "
                "To add a family, give `estimator: some.module.Class`."
            )
        if not re.fullmatch(r"[a-z0-9_]+", name) or re.fullmatch(r"latest|v\d+", name) or name in ENSEMBLES:
            raise InputError(f"{name!r} cannot be an alias in MLflow. Rename {source} with letters, digits and _.")
    _check_parameters(name, written, source)
    spelled_out = dict(written.named_values())
    if own_file is None:
        space = space.model_copy(update={key: getattr(written, key) for key in written.model_fields_set})
        space = space.pinned(written.fixed)
    return space.pinned({key: value for key, value in preprocessing.items() if key not in spelled_out})


def _check_parameters(name: str, space: Space, source: str) -> None:
    known = None
    for parameter, value in space.named_values():
        if parameter in Preparation.model_fields:
            checked(Preparation, {parameter: value}, file=source)
            continue
        known = known or [*find_family(name, space.estimator).parameter_names(), *Preparation.model_fields]
        if parameter not in known:
            raise InputError(f"{source}: {name} has no parameter {parameter!r}. {suggest(parameter, known)}")
