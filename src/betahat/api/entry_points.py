"""The ways to get a fit: from a formula and a table, from arrays, or from a saved model."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from betahat.analysis import Analysis
from betahat.api.options import QUESTIONS, READING, Options, tidy
from betahat.api.regression import Regression
from betahat.design.schema import Schema
from betahat.files import PathLike
from betahat.formula.nodes import Node
from betahat.formula.terms import MOST_COLUMNS, Formula, too_wide
from betahat.language import msg
from betahat.model.fitting import fit_table, formula_for
from betahat.passes.learning import respelt
from betahat.passes.runner import Threads
from betahat.problems import DataError, UsageError
from betahat.table.base import Labels, ReadOptions, Table, joined
from betahat.table.formats.matrix import MatrixTable, as_numbers

_PER_ROW = ("weights", "frequency", "cluster", "order")


def fit(formula: str, data: object, **options: Any) -> Regression:
    """Fit `formula` to a file, a glob, a data frame or a dict of columns.

    Options have the command's names: `weights="w"`, `se="hc3"`, `decimal=","`, `brief=True`.
    """
    chosen = Options.of(options)
    require_formula(formula)
    table, runner = chosen.open(data)
    parsed = formula_for(table, formula, chosen.settings)
    fitted = fit_table(table, parsed, chosen.settings, runner=runner)
    return Regression(Analysis.of(fitted, chosen.questions))


def require_formula(formula: object) -> None:
    if not isinstance(formula, str):
        raise UsageError(
            msg('The formula comes first, as text such as "y ~ a + b"; then the data.')
        )


def fit_arrays(
    X: Any, y: Any, *, intercept: bool = True, names: Sequence[str] | None = None, **options: Any
) -> Regression:
    """Fit y on the columns of X, named x1, x2, … unless X or `names` says otherwise.

    `weights`, `frequency`, `cluster` and `order` take one value a row. Large arrays are not copied.
    """
    x = as_numbers(X, "X")
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or not (x.shape[1] or intercept):
        raise DataError(
            msg("X must have a row for each observation and a column for each predictor.")
        )
    if x.shape[1] > MOST_COLUMNS:
        raise DataError(too_wide())
    if names is None:
        own = list(getattr(X, "columns", ()))
        named = own and all(isinstance(name, str) for name in own)
        names = own if named else [f"x{j + 1}" for j in range(x.shape[1])]
    names = [str(name) for name in names]
    if len(set(names)) != x.shape[1] or len(names) != x.shape[1]:
        raise DataError(
            msg("X has {count} columns. Give each a name of its own.", count=x.shape[1])
        )

    per_row = {"y": y} | {name: options[name] for name in _PER_ROW if options.get(name) is not None}
    called = {role: _unused(role, names) for role in per_row}
    others = {called[role]: _column(values, role, len(x)) for role, values in per_row.items()}
    _require_aligned({"X": X} | per_row)
    response = Node("name", called.pop("y"))
    chosen = Options.of(
        tidy(options | called, (*_PER_ROW, "se", "lags", "level", "exclude", *QUESTIONS))
    )
    formula = Formula(response, tuple((Node("name", name),) for name in names), bool(intercept))
    fitted = fit_table(MatrixTable(x, names, others), formula, chosen.settings)
    return Regression(Analysis.of(fitted, chosen.questions))


def read(data: object, **options: Any) -> Table:
    """Open a file as `fit` would. The table can be fitted many times, or have `to_polars()`."""
    from betahat.table.sources import open_table

    return open_table(data, ReadOptions(**tidy(options, READING)))


def load(path: PathLike) -> Regression:
    """Open a model written by `save` or by `fit --save`."""
    from betahat.model.saving.model_file import load_model

    return Regression(Analysis.of_saved(load_model(path)), (Path(path),))


def _column(values: Any, role: str, rows: int) -> np.ndarray:
    if role in ("cluster", "order") and _needs_numbering(values, role):
        values = _numbered(values, role)
    column = as_numbers(values, role)
    column = column[:, 0] if column.ndim == 2 and column.shape[1] == 1 else column
    if column.shape != (rows,):
        raise DataError(
            msg(
                "{name} must have one value for each of the {count:count} rows of X.",
                name=role,
                count=rows,
            )
        )
    return column


def _require_aligned(given: Mapping[str, Any]) -> None:
    """Refuse pandas labels in different orders, since rows are paired by position."""
    indexes: dict[str, Any] = {
        role: getattr(values, "index", None) for role, values in given.items()
    }
    labelled = [(role, index) for role, index in indexes.items() if hasattr(index, "isin")]
    for (first, own), (second, other) in pairwise(labelled):
        if not own.equals(other) and own.isin(other).all():
            raise DataError(
                msg(
                    "{first} and {second} have the same row labels in different orders. Sort them "
                    "alike, or pass NumPy arrays to pair them by position.",
                    first=first,
                    second=second,
                )
            )


def _needs_numbering(keys: Any, role: str) -> bool:
    """Tell whether keys are text, or so large that floats might merge some."""
    array = np.asarray(keys)
    if array.dtype.kind not in "biuf":
        return role == "cluster" or array.dtype.kind == "O"
    return array.size > 0 and bool((np.abs(array.astype(np.float64)) >= 2.0**53).any())


def _numbered(keys: Any, role: str) -> np.ndarray:
    """Return a number for each key, which tells clusters apart or sorts as the keys do."""
    from betahat.table.sources import open_table

    is_column = np.ndim(keys) == 2 and np.shape(keys)[1] == 1
    table, runner = open_table({role: np.asarray(keys)[:, 0] if is_column else keys}), Threads()
    column = table.column_as_factor(role) if role == "cluster" else table.column_as_order(role)
    schema = respelt(Schema((column,)), [role], table, runner)
    values = joined(
        [batch.columns[role] for batch in table.batches(schema.columns)] or [np.zeros(0)]
    )
    if not isinstance(values, Labels):
        return values
    return (
        np.where(values.codes < 0, np.nan, values.codes) if role == "cluster" else np.asarray(keys)
    )


def _unused(name: str, taken: Sequence[str]) -> str:
    return name if name not in taken else _unused(name + "_", taken)
