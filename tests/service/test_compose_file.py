import json

import pytest
from compose import ROOT, SECRETS, compose_config


@pytest.fixture(scope="module")
def config():
    done = compose_config(SECRETS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("missing", SECRETS)
def test_no_password_has_a_default(missing):
    done = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert done.returncode != 0
    assert missing in done.stderr


def test_only_mlflow_is_published_and_only_on_loopback(config):
    published = [(name, port["host_ip"]) for name, one in config["services"].items() for port in one.get("ports", ())]
    assert published == [("mlflow", "127.0.0.1")]


def test_workers_can_reach_neither_the_store_nor_the_outside(config):
    services = config["services"]
    for name in ("scheduler", "worker"):
        assert all(config["networks"][network]["internal"] for network in services[name]["networks"])
        assert not set(services[name]["networks"]) & {
            *services["mlflow"]["networks"],
            *services["postgres"]["networks"],
        }
        assert "environment" not in services[name]


def test_what_must_last_is_in_named_volumes(config):
    mounts = {one["target"]: one for service in config["services"].values() for one in service.get("volumes", ())}
    assert mounts.pop("/tables")["read_only"]
    assert {one["source"] for one in mounts.values()} == set(config["volumes"])


def test_the_image_runs_as_a_user_and_takes_in_only_files_that_exist():
    assert "\nUSER stackstudy\n" in (ROOT / "Dockerfile").read_text()
    taken = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    assert [name for name in taken if not (ROOT / name).exists()] == []


def test_up_builds_the_image_of_every_service_even_one_that_it_does_not_start(config):
    ours = [one for name, one in config["services"].items() if name != "postgres"]
    [built] = [one for one in ours if "build" in one]
    assert "profiles" not in built
    assert {(one["image"], one["pull_policy"]) for one in ours} == {(built["image"], "never")}
