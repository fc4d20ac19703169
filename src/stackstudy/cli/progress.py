"""Live progress on standard error: one moving line on a terminal, and a line now and then in a log."""

import time
from types import TracebackType
from typing import TYPE_CHECKING, Self

from rich.console import Console
from rich.text import Text

from stackstudy.cli.shell import command
from stackstudy.study.listener import Listener

if TYPE_CHECKING:
    from stackstudy.search.coordinator import Progress

LOG_EVERY_SECONDS = 10.0


def _clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02d}"


class Display(Listener):
    def __init__(self, tracking_uri: str | None) -> None:
        self._tracking_uri = tracking_uri
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._status = self._console.status("Starting", refresh_per_second=5)
        self._first_count: int | None = None
        self.stage("Starting")

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._status.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._console.is_terminal:
            self._status.stop()
        if isinstance(error, KeyboardInterrupt) and self.study is not None:
            build = command("ensemble", self.study, tracking_uri=self._tracking_uri)
            self.note(
                "Stopped. The finished trials are kept. Run the same command to continue, or build the models from "
                f"them now:\n  {build}"
            )

    def note(self, text: str) -> None:
        self._console.print(text)

    def stage(self, text: str) -> None:
        self._stage, self._since, self._first_count = text, time.monotonic(), None
        self._next_line = self._since + LOG_EVERY_SECONDS / 5
        self._status.update(Text(text))

    def progress(self, progress: "Progress") -> None:
        from stackstudy.outcomes.metrics import label, shown
        from stackstudy.serving.notes import counted

        now, best = time.monotonic(), progress.best
        if self._first_count is None:
            self._first_count = progress.trials
            self._since = now
        parts = [counted(progress.trials, "trial") + (f" ({progress.failed} failed)" if progress.failed else "")]
        if best and progress.metric in best.scores:
            parts.append(
                f"best tuning {label(progress.metric)} {shown(best.scores[progress.metric], 4)} ({best.family})"
            )
        if progress.seconds_left is not None:
            parts.append(f"at most {_clock(progress.seconds_left)} left")
        elif progress.remaining is not None and (done := progress.trials - self._first_count):
            parts.append(
                f"{progress.remaining:,} to go, about {_clock((now - self._since) / done * progress.remaining)} left"
            )
        line = f"{self._stage}: {', '.join(parts)}"
        self._status.update(Text(line))
        if not self._console.is_terminal and now >= self._next_line:
            self._next_line = now + LOG_EVERY_SECONDS
            self.note(line)
