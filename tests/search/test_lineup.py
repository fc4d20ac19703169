import json

import pytest
from cohorts import CLASSIFIERS, cohort_of, costs, patients, settings_of
from sklearn.linear_model import LogisticRegression

from stackstudy.errors import InputError
from stackstudy.outcomes.classes import Classes
from stackstudy.outcomes.number import Number
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.search.lineup import line_up
from stackstudy.search.recipes import built_in_recipes

CLASSES = Classes("outcome", ("no", "yes"), "yes")


def specs(outcome=CLASSES, **options):
    settings = settings_of(**options)
    return {spec.name: spec for spec in line_up(settings.search, settings.ensembles, outcome)}


def with_space(folder, text, name="svm", **options):
    (folder / f"{name}.yaml").write_text(text)
    return specs(search_spaces=folder, **options)


def test_all_seventeen_families_run_by_default_and_two_may_not_be_stored():
    found = specs()
    assert list(found) == list(CLASSIFIERS)
    assert len(found) == 17
    assert [name for name, spec in found.items() if not spec.may_store] == ["svm", "knn"]


def test_naming_a_family_in_any_spelling_lets_it_be_stored():
    assert {name: one.may_store for name, one in specs(families="KNN, Random-Forest").items()} == {
        "knn": True,
        "random_forest": True,
    }


def test_a_users_file_replaces_the_built_in_space_and_reads_numbers_as_typed(tmp_path):
    space = with_space(tmp_path, "grid: {C: [1e-2, 1], class_weight: [None, balanced]}")["svm"].space
    assert space.grid == [{"C": [0.01, 1], "class_weight": [None, "balanced"]}]
    assert not space.ranges


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("range: {C: [1]}", "'range' is not known. Did you mean 'ranges'"),
        ("grid: {gama: [1]}", "no parameter 'gama'. Did you mean 'gamma'"),
        ("grid: {C: 1}", "'grid.0.C' cannot be 1"),
        ("ranges: {C: {low: 0, high: 1, log: true}}", "log range needs a low above 0"),
        ("ranges: {C: {low: 2, high: 1}}", "low at most high"),
        ("ranges: {C: {low: 1, hihg: 2}}", "'ranges.C.hihg' is not known"),
        ("fixed: {scale: zscore}", "'scale' cannot be 'zscore'"),
        ("grid: {C: [1]}\ngrid: {C: [2]}", "'grid' is given twice"),
        ("grid: {C: [1", "not plain YAML"),
        ("- 1", "must hold keys"),
        ("fixed: !!python/object/apply:builtins.len [[1]]", "not plain YAML"),
        (
            "a: &a [1]\n"
            + "".join(f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)),
            "expands to over",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_space_is_refused_with_its_file_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        with_space(tmp_path, text)
    assert "svm.yaml" in str(refusal.value)


def test_a_grid_past_the_limit_is_refused(tmp_path):
    values = list(range(1, 101))
    with pytest.raises(InputError, match="1,000,000 cells"):
        with_space(tmp_path, f"grid: {{C: {values}, gamma: {values}, degree: {values}}}", sampler="grid")


def test_a_misnamed_file_suggests_the_family(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'xgboost'"):
        with_space(tmp_path, "grid: {max_depth: [2]}", name="xgbost")


def test_a_family_cannot_take_a_reserved_alias(tmp_path):
    with pytest.raises(InputError, match="cannot be an alias"):
        with_space(tmp_path, "estimator: sklearn.naive_bayes.GaussianNB", name="champion")


@pytest.mark.parametrize("recipe", built_in_recipes())
def test_a_recipes_preprocessing_is_in_every_cell(recipe):
    wanted = settings_of(recipe=recipe).search.preprocessing
    cells = [cell for spec in specs(recipe=recipe).values() for cell in spec.space.all_cells()]
    assert len(cells) > 40
    assert all(cell.items() >= wanted.items() for cell in cells)


def test_flags_override_a_recipe():
    settings = settings_of(recipe="pca-smote", folds=3, families="logistic", refit=False)
    assert (settings.validation.folds, settings.validation.holdout) == (3, 0.2)
    assert (settings.search.families, settings.ensembles.refit) == (("logistic",), False)


@pytest.mark.parametrize(
    ("text", "message"),
    [("hold_out: 0.2", "Did you mean 'holdout'"), ("holdout: 20", "less than 1"), ("tracking_uri: x", "cannot set")],
)
def test_a_wrong_recipe_is_refused_with_its_file(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        settings_of(recipe=tmp_path / "mine.yaml")


@pytest.mark.parametrize(("typed", "seconds"), [("90", 90), ("90s", 90), ("1.5m", 90), ("2H", 7200), (None, 120)])
def test_time_is_read_as_people_type_it(typed, seconds):
    assert settings_of(time=typed).search.seconds == seconds


def test_a_number_gets_the_regression_part_of_a_space_and_if_skewed_both_scales(tmp_path):
    skewed = Number("outcome").fitted(costs()["outcome"].to_numpy())
    forest = specs(skewed)["random_forest"].space
    assert "criterion" not in forest.ranges
    assert [start["outcome_scale"] for start in forest.starts(200)] == ["log", "linear"] * 2

    text = "grid: {C: [1, 2]}\nfixed: {class_weight: balanced}\nregression: {fixed: {epsilon: 0.3}}"
    assert next(with_space(tmp_path, text, outcome=skewed)["svm"].space.all_cells()) == {"C": 1, "epsilon": 0.3}
    assert with_space(tmp_path, text)["svm"].space.fixed == {"class_weight": "balanced"}


@pytest.mark.parametrize(
    ("labels", "weights"), [(("0", "1"), "{0: 1, 1: 5}"), (("1", "2"), "{2: 5, 1: 1}"), (("no", "yes"), "{yes: 5}")]
)
def test_class_weights_go_by_label(tmp_path, labels, weights):
    cohort = cohort_of(patients().replace(dict(zip(("no", "yes"), labels, strict=True))), positive=labels[1])
    spec = with_space(tmp_path, f"fixed: {{class_weight: {weights}}}", "logistic", outcome=cohort.outcome)["logistic"]
    folds, (trained,) = spec.trainer("cpu").train(FoldCache(cohort, 0), [json.loads(json.dumps(spec.space.fixed))])
    split = folds.splits[0]
    expected = LogisticRegression(class_weight={0: 1, 1: 5}).fit(split.train, split.train_targets)
    assert trained.valid_predictions[0] == pytest.approx(expected.predict_proba(split.valid))
    with pytest.raises(InputError, match="class_weight names '7', which is not a class"):
        with_space(tmp_path, "grid: {class_weight: [{7: 2}]}", "logistic", outcome=cohort.outcome)
