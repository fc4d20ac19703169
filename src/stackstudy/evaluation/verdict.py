"""An estimate in plain sentences, for the console, MLflow's UI and the report."""

from stackstudy.evaluation.estimate import Estimate, Interval
from stackstudy.outcomes.metrics import decimals, label
from stackstudy.outcomes.outcome import Outcome

SHORT_KINDS = {
    "corrected": "corrected for selection",
    "nested": "nested cross-validation",
    "sites": "at unseen sites",
    "temporal": "in later periods",
}


def spelled(interval: Interval, sign: str = "") -> tuple[str, str]:
    """The value, and its range. An end that rounds to zero keeps its sign, since the verdict turns on it."""
    form = f",.{decimals([interval.low, interval.high])}f"
    return f"{interval.value:{sign}z{form}}", f"{interval.low:{sign}{form}} to {interval.high:{sign}{form}}"


def with_interval(interval: Interval, sign: str = "") -> str:
    return "{} (95% interval {})".format(*spelled(interval, sign))


def kind_of_figure(estimate: Estimate) -> str:
    text = f"{estimate.description}, {estimate.rows:,} rows"
    if estimate.kind in ("holdout", "test"):
        text += ", scored " + ("once" if estimate.times_scored == 1 else f"{estimate.times_scored} times")
    return text


def headline(estimate: Estimate, outcome: Outcome) -> str:
    """The one figure, for a place that has room for a single line."""
    metric = next(metric for metric in outcome.headline_metrics if metric in estimate.metrics)
    (value, ends), kind = spelled(estimate.metrics[metric]), SHORT_KINDS.get(estimate.kind, estimate.description)
    return f"Publish {label(metric)} {value} ({ends}), {kind}"


def performance(estimate: Estimate, outcome: Outcome, model: str = "The champion") -> str:
    figures = [
        f"{label(metric)} {with_interval(estimate.metrics[metric])}"
        for metric in outcome.headline_metrics[:2]
        if metric in estimate.metrics
    ]
    return f"{model} has {' and '.join(figures)}, {kind_of_figure(estimate)}."


def comparison(estimate: Estimate, outcome: Outcome) -> str:
    gain, baseline = estimate.against_baseline.get(outcome.loss), outcome.baseline.description
    if gain is None:
        return ""
    if gain.high < 0:
        judgement = f"It beats {baseline}"
    elif gain.low > 0:
        judgement = f"It does worse than {baseline}, which is the better choice"
    else:
        judgement = f"It is not shown to beat {baseline}, which is simpler"
    return f"{judgement}: the difference in {label(outcome.loss)} is {with_interval(gain, '+')}."


def caveats(estimate: Estimate, follow_up: str | None) -> list[str]:
    found = []
    if follow_up is not None:
        found.append(f"Follow-up varied ({follow_up!r}) and censoring was ignored, so this is no risk by a set time.")
    if estimate.times_scored > 1:
        found.append("Choosing between runs by this figure makes it optimistic.")
    return found


def verdict(estimate: Estimate, outcome: Outcome, follow_up: str | None) -> str:
    sentences = [performance(estimate, outcome), comparison(estimate, outcome), *caveats(estimate, follow_up)]
    return " ".join(filter(None, sentences))
