"""Which families a study tunes and over which spaces, checked before anything is trained."""

import re
from pathlib import Path
from typing import Any

from stackstudy.errors import InputError, suggest
from stackstudy.families import BUILT_IN, KNOWN, OPTIONAL, family_name, find_family
from stackstudy.families.family import Family
from stackstudy.families.space import Space
from stackstudy.outcomes.outcome import BASELINE, Outcome
from stackstudy.preprocessing.preparation import FOR_SOME_OUTCOMES, Preparation
from stackstudy.search.yaml_files import BUILT_IN_FOLDER, read_yaml
from stackstudy.settings import ENSEMBLES, Ensembles, Params, Search, checked
from stackstudy.trials.family_spec import FamilySpec

MAX_GRID_CELLS = 100_000


def line_up(search: Search, ensembles: Ensembles, outcome: Outcome) -> list[FamilySpec]:
    own_files = _own_files(search.search_spaces)
    known = list(dict.fromkeys([*KNOWN, *own_files, *search.spaces]))
    stackers = [stacker for stacker in (ensembles.stack, ensembles.super_learner) if stacker]
    members = [member for stacker in stackers for member in stacker.members]
    by_spelling = {family_name(name): name for name in known}
    for name in [*search.families, *members]:
        if family_name(name) not in by_spelling:
            raise InputError(f"There is no family {name!r}. {suggest(name, known)}")
    for stacker in stackers:
        learners = [one.name for one in map(find_family, BUILT_IN) if _serves(one, outcome) and not one.holds_rows]
        if stacker.meta_learner not in learners:
            raise InputError(f"{stacker.meta_learner!r} cannot be a meta-learner. {suggest('', learners)}")
        _check_parameters(stacker.meta_learner, Space(fixed=stacker.params), "The meta-learner's params", outcome)
    for step, value in search.preprocessing.items():
        _check_step(step, value, "The recipe's preprocessing", outcome)

    named = [by_spelling[family_name(name)] for name in search.families]
    specs = []
    for name in dict.fromkeys(named or known):
        space = _space(name, own_files.get(name), search.spaces.get(name), search.preprocessing, outcome)
        spec = FamilySpec(name, space, name in own_files, name in named or name in members)
        if name in OPTIONAL and not spec.is_named and space.estimator is None:
            continue
        if not _serves(spec.family, outcome):
            if spec.is_named:
                raise InputError(
                    f"The family {name!r} cannot predict {outcome.column!r}, given its kind ({outcome.kind}). "
                    "Leave it out, or give it an `estimator` for this kind of outcome."
                )
            continue
        if search.sampler == "grid" and space.cells > MAX_GRID_CELLS:
            raise InputError(
                f"The grid of {name} has {space.cells:,} cells, and the limit is {MAX_GRID_CELLS:,}. "
                "List fewer values, or give ranges and use --sampler tpe."
            )
        spec.family.check(space.fixed, next(loss for loss in outcome.learner_losses if loss in spec.family.losses))
        specs.append(spec)
    return specs


def _serves(family: Family, outcome: Outcome) -> bool:
    return any(loss in family.losses for loss in outcome.learner_losses)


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


def _space(
    name: str, own_file: Path | None, from_recipe: Params | None, preprocessing: Params, outcome: Outcome
) -> Space:
    if own_file is not None:
        content, source = read_yaml(own_file), str(own_file)
    else:
        content = read_yaml(BUILT_IN_FOLDER / f"{name}.yaml") if name in KNOWN else {}
        source = f"The recipe's space for {name}"
    space = checked(Space, content, file=source).under(outcome.learner_losses[0])
    if own_file is None:
        space = space.varied(outcome.searched)
    if own_file is None and from_recipe is None:
        return space.pinned(preprocessing)

    # What a user or recipe says of one family outranks the recipe's preprocessing for all.
    written = (
        space
        if own_file is not None
        else checked(Space, from_recipe or {}, file=source).under(outcome.learner_losses[0])
    )
    if name not in KNOWN:
        if written.estimator is None:
            raise InputError(
                f"{source} is not for a built-in family. {suggest(name, KNOWN)} "
                "To add a family, give `estimator: some.module.Class`."
            )
        is_taken = re.fullmatch(r"latest|v\d+", name) or name in (*ENSEMBLES, BASELINE)
        if is_taken or not re.fullmatch(r"[a-z0-9_]+", name):
            raise InputError(f"{name!r} cannot be an alias in MLflow. Rename {source} with letters, digits and _.")
    _check_parameters(name, written, source, outcome)
    spelled_out = dict(written.named_values())
    if own_file is None:
        if written.ranges or written.start:  # what the built-in space does on a wide table goes with its own
            space = space.model_copy(update={"wide": None})
        space = space.replaced_by(written).pinned(written.fixed)
    return space.pinned({key: value for key, value in preprocessing.items() if key not in spelled_out})


def _check_parameters(name: str, space: Space, source: str, outcome: Outcome) -> None:
    family, known = find_family(name, space.estimator), None
    others = (names for loss, names in family.only_under.items() if loss not in outcome.learner_losses)
    unsuited = {parameter for names in others for parameter in names}
    for parameter, value in space.named_values():
        if parameter in Preparation.model_fields:
            _check_step(parameter, value, source, outcome)
            continue
        known = known or [*family.parameter_names(), *Preparation.model_fields]
        if parameter not in known:
            raise InputError(f"{source}: {name} has no parameter {parameter!r}. {suggest(parameter, known)}")
        if parameter in unsuited:
            raise _unsuited(parameter, source, outcome)
        if _serves(family, outcome):
            outcome.learner_params({parameter: value})


def _check_step(step: str, value: Any, source: str, outcome: Outcome) -> None:
    is_used = dict(checked(Preparation, {step: value}, file=source)) != dict(Preparation())
    if is_used and step in FOR_SOME_OUTCOMES and step not in outcome.own_parameters:
        raise _unsuited(step, source, outcome)
    outcome.for_trial({step: value})


def _unsuited(parameter: str, source: str, outcome: Outcome) -> InputError:
    return InputError(
        f"{source}: {parameter!r} does not apply to {outcome.column!r}, given its kind ({outcome.kind}). Remove it."
    )
