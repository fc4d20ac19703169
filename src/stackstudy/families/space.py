"""One family's search space, as its YAML file gives it."""

import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, StrictInt, model_validator

from stackstudy.preprocessing.preparation import NARROWING
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.settings import Params, Section

Values = Annotated[list[JsonValue], Field(min_length=1)]


class Range(Section):
    choices: Values | None = None
    low: StrictInt | float | None = None
    high: StrictInt | float | None = None
    log: bool = False
    step: Annotated[StrictInt | float, Field(gt=0)] | None = None
    when: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _list_means_choices(cls, value: Any) -> Any:
        if isinstance(value, dict | cls):
            return value
        if not isinstance(value, list):
            raise ValueError("give a list of choices, or low and high; a single value belongs under `fixed`")
        return {"choices": value}

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None:
                raise ValueError("give choices or bounds, not both")
        elif self.low is None or self.high is None or self.low > self.high:
            raise ValueError("give low and high, with low at most high")
        elif self.log and (self.low <= 0 or self.step is not None):
            raise ValueError("a log range needs a low above 0, and no step")
        return self

    @property
    def is_constant(self) -> bool:
        return self.choices is not None and len(self.choices) == 1

    def applies(self, params: Params) -> bool:
        return all(
            params.get(name) in (wanted if isinstance(wanted, list) else [wanted]) for name, wanted in self.when.items()
        )


def _as_grids(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


def _keys_as_text(value: Any) -> Any:
    """Parameters are stored as JSON, so the labels in `class_weight: {0: 1, 1: 5}` must be text."""
    if isinstance(value, dict):
        return {str(key): _keys_as_text(one) for key, one in value.items()}
    return [_keys_as_text(one) for one in value] if isinstance(value, list) else value


class Space(Section):
    estimator: str | None = None
    ranges: dict[str, Range] = Field(default_factory=dict)
    # One grid or, as scikit-learn allows, a list of them.
    grid: Annotated[list[dict[str, Values]], BeforeValidator(_as_grids)] = Field(default_factory=list)
    fixed: dict[str, JsonValue] = Field(default_factory=dict)
    start: list[dict[str, JsonValue]] = Field(default_factory=list)
    # For a number, the keys given here replace those above.
    regression: "Space | None" = Field(default=None, exclude=True)
    # On a wide table, the ranges given here are added to those above, and the starting points replace them.
    wide: "Space | None" = Field(default=None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _as_json(cls, value: Any) -> Any:
        return _keys_as_text(value)

    @model_validator(mode="after")
    def _check_starts(self) -> Self:
        for start in self.start:
            match start.get("rows", [0, 0]):
                case [int() | float(), int() | float()]:
                    pass
                case _:
                    raise ValueError("`rows` in a starting point must be [fewest, most]")
        return self

    def replaced_by(self, other: "Space") -> Self:
        """This space with the keys that the other gives."""
        return self.model_copy(update={key: getattr(other, key) for key in other.model_fields_set})

    def under(self, loss: Loss) -> Self:
        space = self.replaced_by(self.regression) if self.regression and loss == "squared_error" else self
        return space.model_copy(update={"regression": None})

    def for_width(self, is_wide: bool, rows: int) -> Self:
        """If `wide` has no starting points, the usual ones take its choices in turn."""
        # A space that selects or projects columns has its own answer to a wide table.
        plain = self.model_copy(update={"wide": None})
        if not (is_wide and self.wide) or NARROWING & {name for name, value in plain.named_values() if value}:
            return plain
        space = plain.model_copy(
            update={"ranges": self.ranges | self.wide.ranges, "start": self.wide.start or self.start}
        )
        turns = {name: itertools.cycle(one.choices) for name, one in self.wide.ranges.items() if one.choices}
        starts = space.starts(rows)
        if not self.wide.start:
            starts = [{name: next(turn) for name, turn in turns.items()} | start for start in starts]
        return space.model_copy(update={"start": starts})

    @property
    def cells(self) -> int:
        return sum(math.prod(map(len, grid.values())) for grid in self.grid) or 1

    def all_cells(self) -> Iterator[Params]:
        for grid in self.grid or [{}]:
            for values in itertools.product(*grid.values()):
                yield self.fixed | dict(zip(grid, values, strict=True))

    def named_values(self) -> Iterator[tuple[str, Any]]:
        """Every parameter with each value that the file spells out for it."""
        for name, one in self.ranges.items():
            yield from ((name, value) for value in one.choices or (one.low, one.high))
        yield from ((name, value) for grid in self.grid for name, values in grid.items() for value in values)
        yield from self.fixed.items()
        yield from (pair for start in self.start for pair in start.items() if pair[0] != "rows")
        yield from self.wide.named_values() if self.wide else ()

    def starts(self, rows: int) -> list[Params]:
        """The starting points that suit a cohort of this size, in full."""
        points = []
        for start in self.start:
            point: Params = self.fixed | start
            fewest, most = point.pop("rows", (0, math.inf))
            if fewest <= rows <= most:
                for name, one in self.ranges.items():
                    if one.choices and one.is_constant and one.applies(point):
                        point.setdefault(name, one.choices[0])
                points.append(point)
        return points

    def varied(self, choices: dict[str, list[Any]]) -> Self:
        """This space with more choices to search, under each of which every starting point is tried."""
        cells = [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]
        ranges = self.ranges | {name: Range(choices=values) for name, values in choices.items()}
        starts = [start | cell for start in self.start for cell in cells]
        wide = self.wide.varied(choices) if self.wide and self.wide.start else self.wide
        return self.model_copy(update={"ranges": ranges, "start": starts, "wide": wide})

    def pinned(self, params: Params) -> Self:
        """This space with `params` fixed, and no longer searched."""

        def without(values: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in values.items() if name not in params}

        return self.model_copy(
            update={
                "ranges": without(self.ranges),
                "grid": [without(grid) for grid in self.grid],
                "fixed": self.fixed | params,
                "start": [without(start) for start in self.start],
                "wide": self.wide and self.wide.pinned(params),
            }
        )
