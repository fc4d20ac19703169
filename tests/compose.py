"""Runs the services of docker-compose.yml as local processes, with the commands and settings that the file gives."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from processes import Running, free_port

ROOT = Path(__file__).resolve().parents[1]
SECRETS = {
    "POSTGRES_PASSWORD": "data/base:pass@word",
    "MLFLOW_ADMIN_PASSWORD": "correct-horse-battery",
    "MLFLOW_SECRET_KEY": "a-key-for-tests-only",
}


def compose_config(variables):
    program = shutil.which("docker-compose", path=f"{ROOT / '.venv-tools' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    if program is None:
        pytest.skip("docker-compose is not installed; .ci/install-services installs it")
    command = [program, "--env-file", ".env.example", "--profile", "study", "config", "--format", "json"]
    return subprocess.run(
        command, cwd=ROOT, env={"PATH": os.environ["PATH"]} | variables, capture_output=True, text=True
    )


class Stack(ExitStack):
    """Every host name becomes the loopback address, every port a free one, and every volume a temporary folder."""

    def __init__(self):
        super().__init__()
        self._config = json.loads(compose_config(SECRETS).stdout)
        self._postgres = next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin"))), None)
        if self._postgres is None:
            pytest.skip("PostgreSQL is not installed; .ci/install-services installs it")
        # Not under pytest's own folder, which the database's user cannot enter.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.folder.chmod(0o755)
        self._ports = {port: str(free_port()) for port in ("5000", "5432", "8786", "8787")}
        self.artifacts = self.folder / "artifacts"
        self.uri, self.scheduler = self._local("http://mlflow:5000"), self._local("scheduler:8786")
        (self.folder / "mlflow-auth.ini").write_text(self._local(self._config["configs"]["mlflow-auth"]["content"]))

    def environment(self, service):
        variables = self._config["services"][service].get("environment", {})
        return {name: self._local(value) for name, value in variables.items()}

    def start(self, service):
        self._ports["8790"] = str(free_port())  # each worker has its own
        described = self._config["services"][service]
        if service == "postgres":
            process = self._start_postgres()
        else:
            command = map(self._local, described["command"])
            process = self.enter_context(Running(command, cwd=self.folder, env=self.environment(service)))
        check = [self._local(word) for word in described["healthcheck"]["test"][1:]]

        def is_healthy():
            with Running(check, env={"no_proxy": "127.0.0.1"}) as checking:
                return checking.popen.wait() == 0

        process.until(is_healthy, f"{service} to be healthy", pause=0.5)
        return process

    def _start_postgres(self):
        """What the official image does with its environment."""
        variables, home = self.environment("postgres"), self.folder / "postgres"
        account = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        home.mkdir()
        (home / "password").write_text(variables["POSTGRES_PASSWORD"])
        if account:
            shutil.chown(home, "postgres")

        def run(program, *words, **options):
            subprocess.run(
                [self._postgres / program, *words], cwd=home, check=True, capture_output=True, **account, **options
            )

        run("initdb", "-D", "data", "-U", variables["POSTGRES_USER"], "--pwfile=password", "-A", "scram-sha-256", "-N")
        run(
            "postgres",
            "--single",
            "-D",
            "data",
            "postgres",
            input=f"CREATE DATABASE {variables['POSTGRES_DB']}\n",
            text=True,
        )
        words = ["-D", "data", "-h", "127.0.0.1", "-p", self._ports["5432"], "-k", "", "-F"]
        process = self.enter_context(Running([self._postgres / "postgres", *words], cwd=home, **account))
        self.callback(lambda: (process.popen.send_signal(signal.SIGQUIT), process.popen.wait()))  # frees shared memory
        return process

    def _local(self, text):
        text = re.sub(r"\b(postgres|mlflow|scheduler)(?=:\d{4}\b)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"(?<=[:=])\d{4}\b", lambda port: self._ports[port[0]], text)
        return re.sub(r"/(srv|etc)/", f"{self.folder}/", text)
