"""The command line: parse, call one verb, print."""

import sys
import time

STARTED = time.monotonic()  # --time counts from here


def main() -> None:
    from stackstudy.cli.commands import app
    from stackstudy.errors import InputError, StudyError

    try:
        app(prog_name="stackstudy")
    except (InputError, StudyError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
