"""The items of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378), and where a report answers each."""

from collections.abc import Sequence
from importlib import resources
from typing import Any

import pandas as pd
import yaml

from stackstudy.report.blocks import Section, Table, listed

AUTHORS = "Left to the authors"


def checklist(sections: Sequence[Section]) -> Section:
    """`sections` are those before it, in the page's order."""
    places = {
        block.name: f"section {number} ({section.title})"
        for number, section in enumerate(sections, 1)
        for block in section.blocks
        if not isinstance(block, str)
    }
    parts = yaml.safe_load(resources.files("stackstudy.report").joinpath("templates/tripod.yaml").read_text("utf-8"))
    lines = pd.DataFrame(
        {"part": part, "item": f"{number}. {item['asks']}", "where it is answered": _answer(item, places)}
        for part, items in parts.items()
        for number, item in items.items()
    )
    items = [item for part in parts.values() for item in part.values()]
    answered = sum(not places.keys().isdisjoint(item.get("in", ())) for item in items)
    finding = (
        f"This report answers {answered} of the {len(lines)} items and subitems of TRIPOD+AI, in whole or in "
        f"part; the others are left to the authors, or do not apply."
    )
    caption = (
        "The items are paraphrased from Collins et al., BMJ 2024;385:e078378. A journal will want the official form, "
        "with the pages of your manuscript."
    )
    return Section("TRIPOD+AI checklist", [finding, Table("checklist", "Each item", caption, lines, grouped_by="part")])


def _answer(item: dict[str, Any], places: dict[str, str]) -> str:
    found = list(dict.fromkeys(places[name] for name in item.get("in", ()) if name in places))
    if not found:
        return str(item.get("otherwise", AUTHORS))
    return f"In {listed(found)}" + (f". The authors add {item['authors']}" if "authors" in item else "")
