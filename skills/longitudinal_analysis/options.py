"""The skill's options."""

from typing import Literal, Self

from pydantic import model_validator

from chelate.skill.tables import TableOptions


class Options(TableOptions):
    formula: str | None = None
    """A mixed model in lme4's syntax, such as `score ~ week + (week | id)`."""
    model: str | None = None
    """A growth, structural equation or mediation model in lavaan's syntax."""
    reml: bool = True
    """For `formula`: restricted maximum likelihood, or else maximum likelihood."""
    growth: bool | None = None
    """For `model`: lavaan's `growth` or its `sem`. If not given, the loadings decide."""
    estimator: Literal["ML", "MLR", "MLM", "GLS", "ULS"] = "ML"
    """For `model`: lavaan's estimator."""
    missing: Literal["listwise", "fiml"] = "listwise"
    """For `model`: leave incomplete rows out, or use full-information maximum likelihood."""
    subject: str | None = None
    """The column that names who was measured. By default, a formula's first grouping column."""
    time: str | None = None
    """The column that says when. By default, a formula's first number that varies in a subject."""
    wide: tuple[str, ...] = ()
    """For `formula` on a table with one row a subject: the response's columns, in time order."""
    times: tuple[float, ...] = ()
    """The time of each column in `wide`. By default 0, 1, 2 and so on."""
    sensitivity: bool = False
    """Fit the model again without each subject in turn."""

    @model_validator(mode="after")
    def _one_time_for_each_column(self) -> Self:
        if self.times and len(self.times) != len(self.wide):
            raise ValueError("`times` needs one number for each column in `wide`")
        return self
