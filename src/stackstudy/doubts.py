"""What a table leaves open and would change a result. `check` shows doubts, and `run` asks."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stackstudy.errors import InputError

_LISTS = ("--exclude", "--keep")  # a second of these flags would replace the first


@dataclass(frozen=True)
class Answer:
    meaning: str
    option: str
    value: str


@dataclass(frozen=True)
class Doubt:
    """It is stored with a study that an estimator made, so it quotes no patient's cell."""

    text: str
    answers: tuple[Answer, ...]
    columns: tuple[str, ...] = ()  # left out until it is settled
    commands: int = 0  # how many of the first answers lead to different studies, and are shown as whole commands


@dataclass(frozen=True)
class Command:
    """The user's command, to be given back with an answer in it."""

    words: tuple[str, ...]
    flags: Mapping[str, str | None]  # None for a flag that takes no value

    def adding(self, option: str, value: str) -> "Command":
        earlier = self.flags.get(option) if option in _LISTS else None
        return Command(self.words, {**self.flags, option: f"{earlier},{value}" if earlier else value})

    def __str__(self) -> str:
        return shlex.join([*self.words, *(word for flag in self.flags.items() for word in flag if word is not None)])


def about_column(name: str, text: str) -> Doubt:
    answers = (
        Answer("If it is known only later", "--exclude", name),
        Answer("If it is known when a prediction is made", "--keep", name),
    )
    return Doubt(text, answers, (name,))


def describe(doubts: Sequence[Doubt], command: Command) -> list[str]:
    """A paragraph for each. A whole command also leaves out every other doubtful column, so that it runs as it is."""
    doubtful = dict.fromkeys(name for doubt in doubts for name in doubt.columns)
    paragraphs = []
    for doubt in doubts:
        lines = [doubt.text]
        for answer in doubt.answers[: doubt.commands]:
            others = [name for name in doubtful if answer.option == "--exclude" or name != answer.value]
            whole = command if answer.option == "--exclude" else command.adding(answer.option, answer.value)
            lines += [f"  {answer.meaning}:", f"    {whole.adding('--exclude', ','.join(others)) if others else whole}"]
        lines += [f"  {one.meaning}: {one.option} {shlex.quote(one.value)}" for one in doubt.answers[doubt.commands :]]
        paragraphs.append("\n".join(lines))
    return paragraphs


def ask(paragraphs: Sequence[str]) -> None:
    if paragraphs:
        count = "a question" if len(paragraphs) == 1 else f"{len(paragraphs)} questions"
        closing = (
            "--exclude and --keep each take one list, with commas between the columns. Roles can also be given in a "
            "data dictionary: write one with `stackstudy check -o columns.csv`, and pass it with --columns."
        )
        raise InputError("\n\n".join([f"The table leaves {count} that only you can answer.", *paragraphs, closing]))
