import pytest
from cohorts import cohort_of, patients, settings_of

from stackstudy.report.contents import Ensemble
from stackstudy.search.lineup import line_up
from stackstudy.study.report_inputs.champion import affordable_predictions
from stackstudy.trials.records import Trial


@pytest.mark.parametrize("family", ["lightgbm", "xgboost"])
def test_a_booster_that_stopped_late_is_asked_fewer_questions(family):
    cohort, settings = cohort_of(patients(classes=3)), settings_of(families=family)
    families = {spec.name: spec for spec in line_up(settings.search, settings.ensembles, cohort.outcome)}

    def questions(rounds):
        trial = Trial(family, 0, {}, True, "FINISHED", settled={"n_estimators": rounds})
        return affordable_predictions(Ensemble([(trial, 1.0)], {}, whole_fits=1), cohort, families)

    assert questions(500) == pytest.approx(4 * questions(2000), rel=0.05)
