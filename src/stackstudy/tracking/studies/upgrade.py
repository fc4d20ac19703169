"""Reads what earlier formats stored as if this one had. Nothing in the store is rewritten."""

from typing import Any, Literal

from stackstudy.bundle import format_1_outcome

Document = dict[str, Any]
_IDENTIFIES_PATIENTS = "it identifies patients"
_LOST_WORKERS = "workers in a row"


def from_format_1(part: Literal["study", "result", "trial"], stored: Document) -> Document:
    """A document of a later format comes back as it is."""
    if part == "trial":
        # Only its error's words said that the machine had failed it.
        return {"is_lost": _LOST_WORKERS in (stored.get("error") or "")} | stored
    if "format" in stored:
        return stored
    upgraded = {name: value for name, value in stored.items() if name != "settings"}
    if sections := stored.get("settings"):
        upgraded["options"] = {name: value for section in sections.values() for name, value in section.items()}
    if part == "result":
        for estimate in upgraded["estimates"]:
            estimate["against_baseline"] = estimate.pop("against_logistic")
        return upgraded
    # Only the words of a reason said that a column identifies patients.
    identifiers = [name for name, reason in stored["findings"]["left_out"].items() if reason == _IDENTIFIES_PATIENTS]
    if stored.get("nested_file"):
        upgraded["breakdown"] = {"kind": "nested", "searches": upgraded["options"]["outer_folds"]}
    return upgraded | {
        "outcome": format_1_outcome(**stored["outcome"]),
        "heeds_display": False,
        "findings": stored["findings"] | {"identifiers": identifiers},
        "counts": stored["class_counts"],
        "families": stored["entrants"],
    }
