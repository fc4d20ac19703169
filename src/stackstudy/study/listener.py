"""How a verb tells its caller what is happening."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stackstudy.search.coordinator import Progress


class Listener:
    """Prints notes to standard error, and nothing else."""

    study: str | None = None  # once the store holds it

    def note(self, text: str) -> None:
        """Something that was done to the user's table or study, or that they should look at."""
        print(text, file=sys.stderr)

    def stage(self, text: str) -> None:
        """What is being done now."""

    def progress(self, progress: "Progress") -> None:
        """How the search stands."""


class QuietListener(Listener):
    def note(self, text: str) -> None:
        """For a table that is read a second time."""
