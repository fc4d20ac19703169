"""The makers' own loading code, on tiny checkpoints with random weights. So nothing here says how well it predicts."""

import shutil

import numpy as np
import pytest
import torch
import yaml
from cohorts import classes_of, patients, settings_of
from families.toy_folds import fit_request, reloaded, toy_rows, train_one
from numpy.testing import assert_allclose
from tabicl import TabICLClassifier, TabICLRegressor
from tabicl._model.tabicl import TabICL

import stackstudy
from stackstudy.errors import InputError
from stackstudy.families import find_family
from stackstudy.search.lineup import line_up
from stackstudy.serving.predictors import LibraryError

TINY = {
    **{"embed_dim": 8, "col_num_inds": 4, "row_num_cls": 2, "num_quantiles": 19, "zero_init": False},
    **{f"{stage}_{size}": 1 for stage in ("col", "row", "icl") for size in ("num_blocks", "nhead")},
}
CLASSIFIER, REGRESSOR = TabICLClassifier().checkpoint_version, TabICLRegressor().checkpoint_version


def write_checkpoint(path, classes=10, seed=0):
    torch.manual_seed(seed)
    config = TINY | {"max_classes": classes}
    torch.save({"config": config, "state_dict": TabICL(**config).state_dict()}, path)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    write_checkpoint(folder / CLASSIFIER)
    write_checkpoint(folder / REGRESSOR, classes=0)
    return folder


@pytest.fixture(autouse=True)
def hub_cache(tmp_path, monkeypatch):
    """Empty, and with the hub out of reach."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.delenv("STACKSTUDY_WEIGHTS", raising=False)
    return tmp_path / "hub"


def trained_on(outputs, **params):
    request = fit_request(*toy_rows(outputs, rows=60))
    return request.splits[0], train_one(find_family("tabicl"), {"n_estimators": 2} | params, request)


def lined_up(**options):
    settings = settings_of(**options)
    return [spec.name for spec in line_up(settings.search, settings.ensembles, classes_of())]


@pytest.mark.parametrize("outputs", [1, 2, 3])
def test_it_scores_and_serves_what_the_makers_estimator_gives_alone_or_in_a_batch(weights, outputs):
    split, trained = trained_on(outputs, model_path=str(weights))
    kind, name = (TabICLRegressor, REGRESSOR) if outputs == 1 else (TabICLClassifier, CLASSIFIER)
    theirs = kind(n_estimators=2, model_path=weights / name, device="cpu", use_amp=False, random_state=7)
    theirs.fit(split.train, split.train_targets)
    expected = theirs.predict(split.valid)[:, None] if outputs == 1 else theirs.predict_proba(split.valid)
    predict = reloaded(trained.export()[0])
    assert np.ptp(expected, axis=0).min() > 1e-3
    assert_allclose(trained.valid_predictions[0], expected, atol=1e-5)
    assert_allclose(predict(split.valid), expected, atol=1e-5)
    assert_allclose(predict(split.valid[:1]), expected[:1], atol=1e-5)


def test_weights_are_found_by_name_in_the_hubs_cache(weights, hub_cache):
    repository, revision = hub_cache / "models--jingang--TabICL", "0" * 40
    shutil.copytree(weights, repository / "snapshots" / revision)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(revision)
    assert lined_up(families="tabicl") == ["tabicl"]
    split, trained = trained_on(2)
    assert_allclose(reloaded(trained.export()[0])(split.valid), trained.valid_predictions[0], atol=1e-5)


def test_a_model_follows_its_weights_to_another_folder_and_refuses_other_weights(weights, tmp_path, monkeypatch):
    first = shutil.copytree(weights, tmp_path / "first")
    split, trained = trained_on(2, model_path=str(first))
    stored, moved = trained.export()[0], first.rename(tmp_path / "moved")
    with pytest.raises(LibraryError, match=r"are not at .*STACKSTUDY_WEIGHTS"):
        reloaded(stored)
    monkeypatch.setenv("STACKSTUDY_WEIGHTS", str(moved))
    assert_allclose(reloaded(stored)(split.valid), trained.valid_predictions[0], atol=1e-5)
    write_checkpoint(moved / CLASSIFIER, seed=1)
    with pytest.raises(LibraryError, match="not the file of weights that this model was tuned with"):
        reloaded(stored)


def test_it_is_tried_only_when_named_and_then_refused_at_once_without_weights():
    assert "tabicl" not in lined_up()
    with pytest.raises(InputError, match=r"could not be fetched .* set STACKSTUDY_WEIGHTS"):
        lined_up(families="tabicl")


def test_a_study_registers_it_and_its_model_predicts(weights, folder):
    (folder / "spaces").mkdir()
    (folder / "spaces" / "tabicl.yaml").write_text(
        yaml.safe_dump({"fixed": {"model_path": str(weights), "n_estimators": 1}})
    )
    options = {"families": "tabicl", "search_spaces": "spaces", "trials": 1, "folds": 2, "no_report": True}
    stackstudy.run(patients(60), target="outcome", name="icl", **options)
    risks = stackstudy.load("icl@tabicl").predict_proba(patients(5, seed=1))
    assert_allclose(np.sum(risks, axis=1), 1)
