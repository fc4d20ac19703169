"""What the user has said of the columns, in flags and in a data dictionary. Flags come first."""

from dataclasses import dataclass

from stackstudy.data.cautions import listed
from stackstudy.data.dictionary import Role, read_dictionary
from stackstudy.data.reading import Table
from stackstudy.errors import InputError
from stackstudy.serving.parsing.cells import category_key
from stackstudy.serving.schema import Kind
from stackstudy.settings import Columns

_OPTION_OF_ROLE: dict[Role, str] = {"outcome": "target", "follow_up": "follow_up", "patient": "group", "site": "site"}
# Options that name a column which serves validation, and so is no predictor.
VALIDATING = {
    "site": "it gives the sites",
    "order_by": "it orders the rows",
    "against": "it is the score to compare with",
}
_OUTCOME_OF_KIND = {"number": "number", "category": "classes"}


@dataclass(frozen=True)
class Declared:
    """Every name is as the table spells it."""

    columns: Columns  # with what the dictionary gives filled in
    excluded: dict[str, str]  # each with the reason
    kept: dict[str, str]  # each with what keeps it
    kinds: dict[str, Kind]
    gaps: dict[str, tuple[str, ...]]
    flags: Columns  # without the dictionary

    @property
    def validating(self) -> dict[str, str]:
        """Each column with its purpose."""
        return {name: purpose for option, purpose in VALIDATING.items() if (name := getattr(self.columns, option))}


def declare(table: Table, columns: Columns) -> Declared:
    excluded = dict.fromkeys(table.names(columns.exclude, "--exclude"), "--exclude names it")
    kept = dict.fromkeys(table.names(columns.keep, "--keep"), "--keep")
    if both := [name for name in kept if name in excluded]:
        raise InputError(f"--exclude and --keep both name {listed(both)}. Choose one.")
    given = {option: getattr(columns, option) for option in (*_OPTION_OF_ROLE.values(), *VALIDATING)}
    named = {option: table.column(name, _flag(option)) for option, name in given.items() if name}
    entries = read_dictionary(columns.columns, table) if columns.columns else []
    # A flag about a column replaces its role in the file. An excluded patient column still says who is who.
    flagged = {*kept, *named.values()}
    lines = [
        one for one in entries if one.column not in flagged and (one.column not in excluded or one.role == "patient")
    ]
    for role, option in _OPTION_OF_ROLE.items():
        holders = [entry.column for entry in lines if entry.role == role]
        if option in named:
            excluded |= dict.fromkeys(holders, f"the data dictionary gives it the role {role}")
        elif len(holders) > 1:
            raise InputError(f"--columns {columns.columns} gives {listed(holders)} the role {role}. Give it to one.")
        elif holders:
            named[option] = holders[0]
    excluded |= {entry.column: "the data dictionary excludes it" for entry in lines if entry.role == "excluded"}
    kept |= {entry.column: "the data dictionary" for entry in lines if entry.role == "predictor"}
    if "target" not in named:
        raise InputError(f"--target is required, since no line of {columns.columns} has the role outcome.")
    _refuse_second_roles(named, excluded, kept)

    kinds = {entry.column: entry.kind for entry in entries if entry.kind}
    decided: dict[str, str | None] = {**named}
    if (kind := kinds.get(named["target"])) and "follow_up" not in named:
        if kind not in _OUTCOME_OF_KIND:
            raise InputError(f"--columns {columns.columns}: an outcome cannot be a {kind}. Write number or category.")
        decided["outcome"] = columns.outcome or _OUTCOME_OF_KIND[kind]
    if columns.positive is not None:  # which may be a code, where the cells hold its label
        decided["positive"] = (
            table.aliases.get(named["target"], {}).get(category_key(columns.positive)) or columns.positive
        )
    gaps = {entry.column: entry.gaps for entry in entries if entry.gaps}
    return Declared(columns.model_copy(update=decided), excluded, kept, kinds, gaps, flags=columns)


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _refuse_second_roles(named: dict[str, str], excluded: dict[str, str], kept: dict[str, str]) -> None:
    others = {"--exclude": excluded, "--keep": kept} | {
        _flag(option): {named[option]} for option in ("group", *VALIDATING) if option in named
    }
    for option, noun in (("target", "outcome"), ("follow_up", "follow-up")):
        for flag, names in others.items():
            if named.get(option) in names:
                raise InputError(f"{flag} names the {noun} {named[option]!r}. Take it out of {flag}.")
