"""The command line: parse, call one verb, print."""

import atexit
import gc
import signal
import sys
import time

STARTED = time.monotonic()  # --time counts from here
INTERRUPTED = 130


def main() -> None:
    # With the default thresholds, a fifth of the imports' time and most of the exit's go on looking for garbage.
    gc.set_threshold(20_000, 10, 100)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `docker stop` and job schedulers end it as Ctrl-C does

    from stackstudy.errors import InputError, StudyError

    try:
        from stackstudy.cli.commands import app

        app(prog_name="stackstudy")
    except (InputError, StudyError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
