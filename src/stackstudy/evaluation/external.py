"""What an external validation found, in the few figures that stay with a study."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from pydantic import TypeAdapter

from stackstudy.evaluation.estimate import Estimate, Interval
from stackstudy.evaluation.verdict import performance, with_interval
from stackstudy.outcomes.metrics import label
from stackstudy.outcomes.outcome import Outcome

CALIBRATION = ("slope", "observed_over_expected")
_MEANINGS = {  # of an interval that lies wholly under 1, and wholly over it
    "slope": ("are too extreme", "vary too little"),
    "observed_over_expected": ("run high", "run low"),
}


def calibration_json(calibration: dict[str, Interval]) -> dict[str, Any]:
    """None for a figure that these rows leave undefined."""
    return dict.fromkeys(CALIBRATION) | {name: asdict(one) for name, one in calibration.items()}


@dataclass(frozen=True)
class Validation:
    model: str  # the alias that it was registered under
    version: int | None  # None for a model that did not come from the registry
    cohort: str  # its file's name
    fingerprint: str
    estimate: Estimate
    calibration: dict[str, Interval]
    calibration_of: str = ""  # the event, where the outcome has several
    run: str | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return TypeAdapter(cls).validate_python(stored)

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("model", "version", "cohort", "run")} | {
            "rows": self.estimate.rows,
            "estimate": asdict(self.estimate)["metrics"],
            "calibration": calibration_json(self.calibration),
            "calibration_of": self.calibration_of or None,
        }

    @property
    def title(self) -> str:
        return f"@{self.model}" + (f" (version {self.version})" if self.version else "")

    @property
    def calibration_finding(self) -> str:
        if not self.calibration:
            return "These rows cannot show its calibration."
        figures = " and ".join(f"{label(name)} {with_interval(one)}" for name, one in self.calibration.items())
        meaning = f"its predictions {' and '.join(self.faults)}" if self.faults else "no miscalibration is shown"
        return f"{f'For {self.calibration_of!r} it' if self.calibration_of else 'It'} has {figures}, so {meaning}."

    @property
    def faults(self) -> list[str]:
        """Those of calibration that these rows show."""
        found = ((_MEANINGS[name], one) for name, one in self.calibration.items() if not one.low <= 1 <= one.high)
        return [over if one.low > 1 else under for (under, over), one in found]

    def summary(self, outcome: Outcome) -> str:
        return f"{performance(self.estimate, outcome, f'In {self.cohort}, {self.title}')} {self.calibration_finding}"
