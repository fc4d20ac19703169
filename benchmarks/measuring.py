"""What the benchmarks share: the public tables, and timing a whole process tree."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

TABLES = Path(__file__).resolve().parents[2] / "shared" / "tables"
STACKSTUDY = [sys.executable, "-m", "stackstudy"]


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float  # resident memory summed over all processes, which counts shared libraries more than once
    output: str
    running: float  # the mean number of grandchildren that are at work, which for a study are its workers


def measure(command: Sequence[object], folder: Path) -> Measured:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak, running = time.monotonic(), 0, []
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=errors)
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [root, *root.children(recursive=True)]))
                workers = [worker for child in root.children() for worker in child.children()]
                running.append(sum(worker.status() == psutil.STATUS_RUNNING for worker in workers))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        seconds = time.monotonic() - started
        output.seek(0), errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed:\n{errors.read()[-3000:]}")
        return Measured(seconds, peak / 1e9, output.read(), sum(running) / max(len(running), 1))
