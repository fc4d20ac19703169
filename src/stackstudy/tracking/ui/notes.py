"""The descriptions on a study's pages in MLflow's UI, in Markdown. Each links to the leaderboard."""

import html
import re
from collections.abc import Mapping, Sequence

from stackstudy.settings import Params
from stackstudy.tracking.studies.records import MemberRecord, ModelRecord
from stackstudy.tracking.ui.links import Links
from stackstudy.trials.records import Trial

NO_ENSEMBLE = "No ensemble has been built yet."
REPLACED = "The study has since built other models, and its report is about those."
OPTIMISTIC = "The scores in the table were used to choose the models, so they are optimistic: do not publish them."


def describe(text: str) -> str:
    """Text for a note, which the UI renders as Markdown: column names and labels in it stay text."""
    # Its renderer takes no backslash before < or &, and makes links of addresses and of @names.
    marked = re.sub(r"[\\`*\[\]|#~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", html.escape(text, quote=False))
    return re.sub(r"@|:(?=//)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", marked)


def menu(links: Links, others: Mapping[str, str] | None = None) -> str:
    targets = {"Leaderboard": links.leaderboard, **(others or {})}
    return " · ".join(f"[{describe(name)}]({target})" for name, target in targets.items())


def note(text: str, links: Links, others: Mapping[str, str] | None = None) -> str:
    """The text comes first, since the UI's lists show the start of a note as it is written."""
    return f"{describe(text)}\n\n{menu(links, others)}"


def experiment_note(headline: str, verdict: str, links: Links, others: Mapping[str, str]) -> str:
    """What stands above the table. The UI shows its first line, and unfolds the rest on a click."""
    targets = {**others, "Trials": links.trials()}
    return f"{describe(headline)} · {menu(links, targets)} · The table only ranks.\n\n{describe(verdict)} {OPTIMISTIC}"


def trial_note(trial: Trial, links: Links) -> str:
    return note(f"A trial of {trial.family}.", links, _to_trials(trial.family, links))


def family_note(family: str, trials: int, best: Trial | None, links: Links) -> str:
    if best is None:
        return note(f"No trial of {family} has finished.", links, _to_trials(family, links))
    text = f"The only trial is {best.name}. Its scores are tuning scores."
    if trials > 1:
        text = f"The best of {trials:,} trials is {best.name}. Its scores are tuning scores, and so optimistic."
    parameters = (f"- {describe(f'{name}: {value}')}" for name, value in (best.params | best.settled).items())
    return "\n".join([note(text, links, _to_trials(family, links)), "", *parameters])


def ensemble_note(combiner: Params, members: Sequence[MemberRecord], links: Links) -> str:
    text = f"{_what_it_is(combiner, members)}. Its scores only rank it. The figure to publish is above the leaderboard."
    return f"{note(text, links)}\n\n{_members(members, links)}"


def version_note(study: str, model: ModelRecord, figures: str, links: Links, others: Mapping[str, str]) -> str:
    uri = f"models:/{study}/{model.version}"
    privacy = " It holds patients' rows." if model.holds_rows else ""
    paragraphs = [
        note(f"{_what_it_is(model.combiner, model.members)}.{privacy} {figures}", links, others),
        f"Its URI is `{uri}`. To load it in Python:",
        f'```\nmodel = stackstudy.load("{uri}")\n```',
        f"Its members:\n\n{_members(model.members, links)}" if model.members else "",
    ]
    return "\n\n".join(filter(None, paragraphs))


def replaced(version_note: str, links: Links) -> str:
    """The note of a version that the study's result no longer names, without its links to the report and champion."""
    first, _, *rest = version_note.split("\n\n") if version_note else ["", ""]
    return "\n\n".join([f"{REPLACED} {first.removeprefix(REPLACED).strip()}", menu(links), *rest])


def _what_it_is(combiner: Params, members: Sequence[MemberRecord]) -> str:
    if combiner["kind"] == "regression":
        return f"{combiner['title']} regression, which the champion is compared with. The report has its equation"
    if not members:
        return "One answer for every patient, since no trial did better"
    count, first = len(members), members[0]
    if combiner["kind"] == "blend":
        return f"A calibrated blend of {count} trials" if count > 1 else f"The trial {first.name}, calibrated"
    if combiner["kind"] == "stack":
        families = f"{count} families" if count > 1 else first.family
        return f"The best trial of {families} under a {combiner['meta_learner']} meta-learner"
    return f"The best trial of {first.family}, {first.name}"


def _members(members: Sequence[MemberRecord], links: Links) -> str:
    return "\n".join(
        f"- [{describe(one.name)}]({links.trials(one.family)})" + (f", weight {one.weight:.3f}" if one.weight else "")
        for one in members
    )


def _to_trials(family: str, links: Links) -> dict[str, str]:
    return {f"Trials of {family}": links.trials(family)}
