"""The summary behind a fit, for rows that arrive over time or stay at separate sites."""

from pathlib import Path
from typing import Any, Self

from betahat.analysis import Analysis, Questions
from betahat.api.entry_points import require_formula
from betahat.api.options import QUESTIONS, Options, tidy
from betahat.api.regression import Regression
from betahat.files import PathLike, check_json_target
from betahat.formula.parse import parse_formula
from betahat.language import msg
from betahat.model.accumulation import RunningSums
from betahat.model.fitting import formula_for, resolved, schema_for
from betahat.model.saving.model_file import load_running, save_running
from betahat.model.settings import Settings, check_level
from betahat.problems import DataError, UsageError
from betahat.table.base import Column, Table
from betahat.table.names import resolve


class Accumulator:
    """A fit's running sums. It keeps no rows, so errors are classical and residuals unchecked."""

    def __init__(
        self, formula: str, *, weights: str | None = None, frequency: str | None = None
    ) -> None:
        require_formula(formula)
        parse_formula(formula)
        self.formula = formula
        self._settings = Settings(weights=weights, frequency=frequency)
        self._running: RunningSums | None = None
        self._inputs: set[Path] = set()

    @property
    def n(self) -> float:
        """The number of observations so far."""
        return self._running.summed.tally.n if self._running else 0

    def update(self, batch: object) -> Self:
        """Add the rows of anything that `fit` reads. After a refusal, nothing has been added."""
        table, _ = Options.of({}).open(batch)
        self._inputs.update(table.source.paths)
        if self._running is not None and self.n:
            formula, schema = self._running.design.formula, self._running.design.schema
            own = schema.frequency if schema.own_frequency else None
            if self._settings.frequency is None and table.source.frequency not in (
                own,
                schema.weights or own,
            ):
                raise DataError(
                    msg(
                        "These sums are of different models or kinds of column, so they cannot be "
                        "merged."
                    )
                )
            for column in schema.columns:
                if resolve(column.name, table.names) != column.name:
                    raise DataError(
                        msg("Spell the column {name} as in the earlier rows.", name=column.name)
                    )
            for factor in self._running.design.factors.values():
                _require_floats_suffice(schema[factor.column], table)
        else:
            formula = formula_for(table, self.formula, self._settings)
            schema = schema_for(table, formula, resolved(self._settings, table.names))
        return self._add(RunningSums.of(table, formula, schema))

    def merge(self, other: "Accumulator") -> Self:
        """Add another accumulator's rows to this one, and return this one."""
        if not isinstance(other, Accumulator) or self._settings != other._settings:
            raise UsageError(
                msg("Only accumulators with the same formula and weights can be merged.")
            )
        if other._running is None:
            return self
        if self._running is None and parse_formula(self.formula) != parse_formula(other.formula):
            raise UsageError(
                msg("Only accumulators with the same formula and weights can be merged.")
            )
        self._inputs |= other._inputs
        return self._add(other._running)

    def _add(self, more: RunningSums) -> Self:
        self._running = more if self._running is None else self._running.merge(more)
        return self

    def fit(self, *, level: float = 0.95, **questions: Any) -> Regression:
        """Return the fit to all rows so far. More may be added afterwards."""
        fit = self._started.fit(check_level(level))
        return Regression(Analysis(fit, None, Questions(**tidy(questions, QUESTIONS))))

    def save(self, path: PathLike) -> None:
        """Write the sums as JSON, to continue later or to merge elsewhere."""
        check_json_target(path, self._inputs)
        save_running(self._started, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        running = load_running(path)
        formula, schema = running.design.formula, running.design.schema
        return cls(formula.text, weights=schema.weights, frequency=schema.frequency)._add(running)

    @property
    def _started(self) -> RunningSums:
        if self._running is None:
            raise DataError(msg("The accumulator has no rows yet. Add some with update."))
        return self._running


def _require_floats_suffice(earlier: Column, table: Table) -> None:
    """Refuse keys that would merge, where the earlier rows' levels were read as numbers."""
    if earlier.kind != "number" or earlier.reading.literal:
        return
    if table.column_as_factor(earlier.name).numerals == "exact":
        raise DataError(
            msg(
                "{name} has keys that cannot all be told apart as numbers, as the earlier rows "
                'were read. Start again, and open each batch with read(…, text="{name}").',
                name=earlier.name,
            )
        )
