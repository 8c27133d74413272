"""From a table and a formula to a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from betahat.design.schema import Schema, Tally, key_and_number
from betahat.formula.terms import Formula, read_formula
from betahat.language import msg
from betahat.model.fit import Fit
from betahat.model.sandwich import robust_covariance
from betahat.model.settings import Settings
from betahat.passes.learning import learn_design, respelt
from betahat.passes.runner import Runner, Threads
from betahat.passes.sample import Sample
from betahat.passes.summing import solve_sample, watched
from betahat.problems import DataError
from betahat.table.base import Column, Table
from betahat.table.names import resolve

_NAMING = ("weights", "frequency", "cluster", "order", "id")


@dataclass(frozen=True, eq=False)
class FitWithRows:
    fit: Fit
    sample: Sample
    settings: Settings  # with its columns spelt as in the data


def resolved(settings: Settings, names: Sequence[str]) -> Settings:
    given = {option: getattr(settings, option) for option in _NAMING}
    changes = {option: resolve(name, names) for option, name in given.items() if name is not None}
    return replace(settings, **changes) if changes else settings  # type: ignore[arg-type]


def formula_for(
    table: Table, text: str, settings: Settings, reserved: Sequence[str] = ()
) -> Formula:
    """Read a formula, whose dot leaves out `reserved` and the columns with another role."""
    named = resolved(settings, table.names)
    roles = {
        named.weights,
        named.frequency,
        named.cluster,
        named.id,
        table.source.frequency,
        table.row_names,
        *table.beside,
    }
    others = [name for name in table.names if name not in roles and name not in reserved]
    try:
        return read_formula(text, partial(resolve, names=table.names), others)
    except DataError as error:
        # The names may stand in a row that was taken for a subheading.
        for finding in table.findings(()):
            if any("header_row" in dict(remedy.options) for remedy in finding.remedies):
                raise DataError(*error.sentences, *finding.sentences) from None
        raise


def schema_for(
    table: Table, formula: Formula, settings: Settings, also: Sequence[Column] = ()
) -> Schema:
    """Return the model's schema. `settings` must already spell columns as the data do."""
    return Schema.of(
        table,
        formula,
        weights=settings.weights,
        frequency=settings.frequency,
        cluster=settings.cluster,
        order=settings.order,
        also=also,
        exclude=tuple(map(int, settings.exclude)),
    )


def require_excluded(schema: Schema, tally: Tally) -> None:
    if unknown := sorted(set(schema.exclude) - set(tally.excluded)):
        raise DataError(
            msg(
                "The data have no row {rows} to exclude. Use the row numbers that a report shows.",
                rows=unknown,
            )
        )


def fit_table(
    table: Table,
    formula: Formula,
    settings: Settings,
    *,
    runner: Runner | None = None,
    also: Sequence[Column] = (),
) -> FitWithRows:
    """Fit a formula. Rows that lack an `also` column are dropped too, so models can share rows."""
    settings, runner = resolved(settings, table.names), runner or Threads()
    design = learn_design(table, formula, schema_for(table, formula, settings, also), runner)
    solved = solve_sample(Sample(table, design, runner))
    require_excluded(design.schema, solved.tally)
    if settings.cluster is not None or settings.order is not None:
        solved = replace(solved, sample=_with_exact_keys(solved.sample, settings))
    fit = Fit.of(solved.sample.design, solved.sums, solved.tally, settings.level, solved.solution)
    if settings.error_kind != "classical":
        fit = fit.with_covariance(robust_covariance(fit, solved.sample, settings))
    return FitWithRows(fit, watched(solved), settings)


def _with_exact_keys(sample: Sample, settings: Settings) -> Sample:
    """Settle how clusters and times are read, now that a pass has shown what they hold."""
    design, table = sample.design, sample.table
    schema, formula = design.schema, design.formula
    if settings.cluster is not None:
        schema = respelt(schema, [settings.cluster], table, sample.runner)
    if settings.order is not None and (order := table.column_as_order(settings.order)).ranks:
        numeric = (*formula.response.columns, *formula.predictors, schema.weights, schema.frequency)
        if order.name in numeric:
            raise key_and_number(order.name)
        schema = schema.with_columns([order])
    return replace(sample, design=replace(design, schema=schema))
