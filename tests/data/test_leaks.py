"""Made-up cohorts with one column each that is known only after the outcome, or that merely looks so."""

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort_of

SEEDS = range(3)


class Followed:
    """Patients who die or are censored, and who may relapse before."""

    def __init__(self, seed, rows=300, hazard=1.0):
        self.random = random = np.random.default_rng(seed)
        self.rows, self.risk = rows, random.normal(size=rows)
        death, end = random.exponential(2500 / hazard * np.exp(-0.7 * self.risk)), random.uniform(700, 2000, rows)
        self.dead, self.days = death < end, np.minimum(death, end).round() + 1
        relapse = np.where(self.chance(0.7), death * random.uniform(0.2, 0.9, rows), np.inf).round()
        self.relapsed, self.relapse_days = relapse < self.days, np.minimum(relapse, self.days)

    def chance(self, share):
        return self.random.random(self.rows) < share

    def among(self, *levels):
        return self.random.choice(levels, self.rows)

    def normal(self, mean=0.0, spread=1.0):
        return self.random.normal(mean, spread, self.rows)

    def findings(self, columns, target="outcome", **options):
        base = {"age": (60 + 8 * self.risk + self.normal(0, 6)).round(), "crp": self.normal(5).round(2)}
        frame = pd.DataFrame(base | {target: self.dead.astype(int)} | columns)
        return cohort_of(frame, target=target, **options).findings


def asked(findings):
    return {name for doubt in findings.doubts for name in doubt.columns}


PROVED = {
    "filled for most events": lambda c: np.where(c.dead & c.chance(0.75), c.among(2015, 2016, 2017, 2018), np.nan),
    "a level of most events": lambda c: np.where(c.dead & c.chance(0.75), "Z", c.among("A", "B", "C")),
    "two levels of events": lambda c: np.where(c.dead & c.chance(0.85), c.among("Y", "Z"), c.among("A", "B")),
    "zero for the others": lambda c: np.where(c.dead & c.chance(0.75), c.days, 0),
    "blank for most events": lambda c: np.where(c.dead & c.chance(0.75), np.nan, c.normal()),
    "one slip": lambda c: (c.dead & c.chance(0.8)) | (np.arange(c.rows) == c.dead.argmin()),
    "filled for most others": lambda c: np.where(~c.dead & c.chance(0.75), c.normal(), np.nan),
    "a date": lambda c: np.where(c.dead & c.chance(0.75), c.among("2020-01-13", "2021-03-14", "2019-07-21"), ""),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", PROVED)
def test_what_only_events_have_is_left_out_under_any_name(kind, seed):
    cohort = Followed(seed, hazard=0.6)
    findings = cohort.findings({"k7": PROVED[kind](cohort)})
    assert (list(findings.left_out), findings.doubts) == (["k7"], ())


@pytest.mark.parametrize("seed", SEEDS)
def test_so_it_is_where_most_patients_have_the_event(seed):
    cohort = Followed(seed, hazard=3)
    assert cohort.dead.mean() > 0.6
    assert list(cohort.findings({"k7": PROVED["filled for most events"](cohort)}).left_out) == ["k7"]


DOUBTED = {
    "ptime": lambda c: c.days,
    "dias": lambda c: c.days,
    "Überlebenszeit": lambda c: c.days,
    "随访时间": lambda c: c.days / 30,
    "kesto": lambda c: np.where(c.dead, c.days.clip(max=1400) / 4, 365 - 20 * c.chance(0.5) * c.among(*range(18))),
    "Tage bis Tod": lambda c: c.normal(500, 100).round(),
    "viimane": lambda c: np.datetime64("2021-01-01") - (c.normal(90, 60) + c.dead * c.days).astype("timedelta64[D]"),
    "icu_days": lambda c: np.exp(c.normal(1 + 0.9 * c.dead, 0.5)).round(),
    "stroke_at_discharge": lambda c: c.dead ^ c.chance(0.12),
    "causa": lambda c: np.where(c.dead & c.chance(0.4), c.among("a", "b", "c"), ""),
    "destination": lambda c: np.where(c.dead & c.chance(0.35), "Deceased", c.among("home", "rehab")),
    "PFS_STATUS": lambda c: c.relapsed | c.dead,
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", DOUBTED)
def test_weak_signs_together_raise_a_doubt_that_either_option_settles(name, seed):
    cohort = Followed(seed)
    columns = {name: DOUBTED[name](cohort)}
    findings = cohort.findings(columns, "stroke")
    assert asked(findings) == set(findings.left_out) == {name}
    if not seed:
        assert not cohort.findings(columns, "stroke", exclude=name).doubts
        kept = cohort.findings(columns, "stroke", keep=name)
        assert (kept.doubts, kept.left_out) == ((), {})


HONEST = {
    "troponin": lambda c: np.exp(c.normal(2.5 * c.dead)),
    "egfr": lambda c: c.normal(80 - 25 * c.dead, 15).round().clip(5, 120),
    "cd4": lambda c: np.exp(c.normal(6 - 1.3 * c.dead, 0.9)).round(),
    "ventilated": lambda c: np.where(c.dead, c.chance(0.7), c.chance(0.08)),
    "metastasis": lambda c: c.dead & c.chance(0.3),
    "lactate": lambda c: np.where(c.chance(0.15 + 0.6 * c.dead), c.normal(2), np.nan),
    "age_years": lambda c: c.normal(55 + 20 * c.dead, 10).round(),
    "prothrombin_time": lambda c: c.normal(12 + c.dead, 1.5).round(1),
    "years_of_education": lambda c: c.normal(13 - 1.5 * c.dead, 3).round().clip(4),
    "year_of_diagnosis": lambda c: c.normal(2012 - 4 * c.dead, 3).round(),
    "previous_stroke": lambda c: c.dead ^ c.chance(0.15),
    "stroke_risk_score": lambda c: c.normal(2 * c.dead),
    "sunnipaev": lambda c: np.datetime64("1960-01-01") - c.normal(7000 * c.dead, 3500).astype("timedelta64[D]"),
    "T3": lambda c: np.exp(c.normal(-1.0 * c.dead, 0.5)),
    "IOP_OS": lambda c: c.normal(15 + 6 * c.dead, 3),
}


@pytest.mark.parametrize("seed", SEEDS)
def test_strong_honest_predictors_stay_without_a_question(seed):
    cohort = Followed(seed)
    findings = cohort.findings({name: make(cohort) for name, make in HONEST.items()}, "stroke")
    assert (findings.left_out, findings.doubts) == ({}, ())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("time", "second", "second_time"),
    [("OS_MONTHS", "DFS_STATUS", "DFS_MONTHS"), ("futime", "pstat", "ptime"), ("aeg1", "tagasi", "aeg2")],
)
def test_a_second_outcome_goes_with_its_time_in_any_language(time, second, second_time, seed):
    cohort = Followed(seed)
    columns = {time: cohort.days, second: cohort.relapsed, second_time: cohort.relapse_days}
    columns["stage"] = cohort.risk + cohort.normal() > 0.5
    findings = cohort.findings(columns)
    assert set(findings.left_out) == {time, second, second_time}
    assert second in asked(findings) and findings.follow_up == time


def test_follow_up_is_asked_about_once_and_only_for_two_classes():
    cohort = Followed(0)
    columns = {"OS_MONTHS": cohort.days / 30, "days_to_death": np.where(cohort.dead, cohort.days, np.nan)}
    (doubt,) = cohort.findings(columns).doubts
    assert [(one.option, one.value) for one in doubt.answers[:2]] == [
        ("--follow-up", "OS_MONTHS"),
        ("--exclude", "OS_MONTHS"),
    ]
    settled = cohort.findings(columns, exclude="OS_MONTHS")
    assert (settled.doubts, set(settled.left_out), settled.follow_up) == ((), set(columns), "OS_MONTHS")
    stages = cohort.findings({"time": cohort.days, "outcome": cohort.among("I", "II", "III")})
    assert (stages.doubts, list(stages.left_out)) == ((), ["time"])


@pytest.mark.parametrize("groups", [3, 6])
@pytest.mark.parametrize("name", ["hospital", "patient_id"])
def test_the_guard_works_whatever_the_groups(name, groups):
    cohort = Followed(0)
    findings = cohort.findings({name: np.arange(300) % groups, "flag": cohort.dead}, group=name, folds=3)
    assert set(findings.left_out) == {name, "flag"}


NUMBER_LEAKS = {
    "rescaled": lambda days: days / 365.25,
    "logarithm": lambda days: -np.log(days).round(2),
    "rounded": lambda days: days // 200,
    "flag": lambda days: days > 900,
    "bands": lambda days: pd.cut(days, [0, 400, 1000, 9999], labels=["low", "mid", "high"]).astype(str),
    "partly filled": lambda days: np.where(np.arange(len(days)) % 2, days * 24, np.nan),
}


@pytest.mark.parametrize("kind", NUMBER_LEAKS)
def test_a_copy_of_a_number_is_left_out_on_any_scale(kind):
    cohort = Followed(0)
    columns = {"outcome": cohort.days, "k7": NUMBER_LEAKS[kind](cohort.days), "time": cohort.normal(9).round(1)}
    findings = cohort.findings(columns | {"at_baseline": cohort.days + cohort.normal(0, 80)})
    assert (list(findings.left_out), findings.doubts) == (["k7"], ())


@pytest.mark.parametrize("kind", ["rescaled", "rounded", "partly filled"])
def test_so_is_a_copy_of_the_follow_up_or_of_the_status(kind):
    cohort = Followed(0)
    columns = {
        "aeg": cohort.days,
        "k7": NUMBER_LEAKS[kind](cohort.days),
        "k8": PROVED["a level of most events"](cohort),
    }
    honest = {name: make(cohort) for name, make in HONEST.items()}
    findings = cohort.findings(columns | honest, "stroke", follow_up="aeg")
    assert (list(findings.left_out), findings.doubts, findings.follow_up) == (["k7", "k8"], (), None)


def test_a_second_outcome_beside_a_time_to_an_event():
    cohort = Followed(0)
    findings = cohort.findings({"aeg": cohort.days, "k7": cohort.relapse_days, "k8": cohort.relapsed}, follow_up="aeg")
    assert (list(findings.left_out), asked(findings)) == (["k7", "k8"], {"k8"})


def test_a_predictor_whose_levels_overlap_is_no_copy_however_strong():
    cohort = Followed(0)
    dose = cohort.among(*range(14))
    findings = cohort.findings({"outcome": dose + cohort.normal(0, 0.3), "dose": dose})
    assert (findings.left_out, findings.doubts) == ({}, ())


def test_a_part_of_a_numeric_outcome_is_asked_about():
    cohort = Followed(0)
    assert asked(cohort.findings({"outcome": cohort.days, "k7": cohort.relapse_days})) == {"k7"}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_wide_table_of_noise_loses_nothing_but_its_one_leak(seed):
    cohort = Followed(seed, rows=60)
    genes = np.c_[cohort.random.normal(size=(60, 700)), cohort.random.poisson(8, (60, 700))]
    genes = np.c_[genes, cohort.random.random((60, 700)) < 0.3]
    genes[:, 1000] = cohort.dead
    findings = cohort.findings({f"gene{at}": values for at, values in enumerate(genes.T)})
    assert (list(findings.left_out), findings.doubts, findings.group) == (["gene1000"], (), None)
