"""An estimate in plain sentences, for the console, MLflow's UI and the report."""

from stackstudy.evaluation.estimate import Estimate, Interval


def with_interval(interval: Interval, sign: str = "") -> str:
    return f"{interval.value:{sign}.3f} (95% interval {interval.low:{sign}.3f} to {interval.high:{sign}.3f})"


def kind_of_figure(estimate: Estimate) -> str:
    text = f"{estimate.description}, {estimate.rows:,} rows"
    if estimate.kind in ("holdout", "test"):
        text += ", scored " + ("once" if estimate.times_scored == 1 else f"{estimate.times_scored} times")
    return text


def performance(estimate: Estimate, model: str = "The champion") -> str:
    figures = [
        f"{name} {with_interval(estimate.metrics[metric])}"
        for metric, name in (("roc_auc", "AUC"), ("log_loss", "log loss"))
        if metric in estimate.metrics
    ]
    return f"{model} has {' and '.join(figures)}, {kind_of_figure(estimate)}."


def comparison(estimate: Estimate) -> str:
    gain = estimate.against_logistic.get("log_loss")
    if gain is None:
        return ""
    if gain.high < 0:
        judgement = "It beats plain logistic regression"
    elif gain.low > 0:
        judgement = "It does worse than plain logistic regression, which is the better choice"
    else:
        judgement = "It is not shown to beat plain logistic regression, which is simpler"
    return f"{judgement}: the difference in log loss is {with_interval(gain, '+')}."


def caveats(estimate: Estimate, follow_up: str | None) -> list[str]:
    found = []
    if follow_up is not None:
        found.append(f"Follow-up varied ({follow_up!r}) and censoring was ignored, so this is no risk by a set time.")
    if estimate.times_scored > 1:
        found.append("Choosing between runs by this figure makes it optimistic.")
    return found


def verdict(estimate: Estimate, follow_up: str | None) -> str:
    return " ".join(filter(None, [performance(estimate), comparison(estimate), *caveats(estimate, follow_up)]))
