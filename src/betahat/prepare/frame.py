"""The model frame: a table, the choice of its rows, and the roles of its columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from betahat.formula.terms import Formula, read_formula
from betahat.language import Text, msg
from betahat.prepare.row_ids import excluded_rows, row_ids, row_name
from betahat.prepare.schema import Schema, Tally
from betahat.problems import DataError, Finding
from betahat.spec.kinds import ColumnName
from betahat.spec.options import RowOptions
from betahat.table.base import Column, Table
from betahat.table.names import resolve
from betahat.table.runner import Runner, Threads

ROLES = [name for name, each in RowOptions.declared().items() if isinstance(each.kind, ColumnName)]


@dataclass(frozen=True, eq=False)
class ModelFrame:
    table: Table
    runner: Runner = field(default_factory=Threads)
    roles: RowOptions = field(default_factory=RowOptions)  # with columns spelt as in the data
    excluded: tuple[int, ...] = ()  # row numbers
    required: tuple[Column, ...] = ()  # a row must have these too, so that models can share rows
    remarks: tuple[Finding, ...] = ()

    @staticmethod
    def of(table: Table, options: RowOptions, runner: Runner | None = None) -> "ModelFrame":
        given = {role: getattr(options, role) for role in ROLES}
        named = {role: resolve(n, table.names) for role, n in given.items() if n is not None}
        if (own := table.source.frequency) not in (None, named.get("weights")):
            named.setdefault("frequency", str(own))
        roles = replace(options, **named) if named else options  # type: ignore[arg-type]
        excluded, remarks = excluded_rows(table, roles)
        return ModelFrame(table, runner or Threads(), roles, excluded, (), remarks)

    def formula(self, text: str) -> Formula:
        """Read a formula. Its dot leaves out the columns that have a role, except the time."""
        table = self.table
        taken = {getattr(self.roles, role) for role in ROLES if role != "order"}
        taken |= {table.source.frequency, table.row_names, *table.beside}
        others = [name for name in table.names if name not in taken]
        try:
            return read_formula(text, partial(resolve, names=table.names), others)
        except DataError as error:
            # The names may stand in a row that was taken for a subheading.
            for finding in table.findings(()):
                if any("header_row" in dict(remedy.options) for remedy in finding.remedies):
                    raise DataError(*error.sentences, *finding.sentences) from None
            raise

    def schema(self, formula: Formula) -> Schema:
        """Choose the columns that a model of this formula reads, and the kind of each."""
        roles = self.roles
        computed = [v for v in formula.variables if v.kind != "name" and not v.is_factor_call]
        numeric = [name for node in (formula.response, *computed) for name in node.columns]
        numeric += filter(None, (roles.weights, roles.frequency))
        plain = {v.value for v in formula.variables if v.kind == "name"}
        factors = {node.label for node in formula.variables if node.is_factor_call}
        given = {column.name: column for column in self.required}
        names = [*formula.response.columns, *formula.predictors, *numeric, *given]
        columns = []
        for name in dict.fromkeys([*names, *filter(None, (roles.cluster, roles.order))]):
            uses = _Uses(
                name in numeric,
                name in plain,
                name in factors,
                name == roles.cluster,
                name == roles.order,
            )
            column = uses.column(self.table, name) if any(uses) else given[name]
            if name in given and given[name].spellings and column.kind == "text":
                column = replace(column, spellings=given[name].spellings)
            columns.append(column)
        is_own = roles.frequency is not None and roles.frequency == self.table.source.frequency
        return Schema(tuple(columns), roles.weights, roles.frequency, is_own, self.excluded)

    def shared_by(self, formulas: Iterable[Formula]) -> "ModelFrame":
        """Return the frame of the rows that all these models can use."""
        columns = (column for formula in formulas for column in self.schema(formula).columns)
        return replace(self, required=tuple(columns))

    def part(self, table: Table, runner: Runner, excluded: Iterable[int]) -> "ModelFrame":
        """Return the frame of a table that has some of these rows, such as those of one group."""
        return replace(self, table=table, runner=runner, excluded=tuple(excluded), remarks=())

    def require_excluded(self, tally: Tally) -> None:
        """Refuse to exclude a row that a full pass has not met."""
        if unknown := sorted(set(self.excluded) - set(tally.excluded)):
            raise DataError(
                msg(
                    "The data have no row {rows} to exclude. Use the row numbers that a report "
                    "shows.",
                    rows=unknown,
                )
            )

    def findings(self, columns: Sequence[Column]) -> tuple[Finding, ...]:
        """Return the findings on how these columns were read, and on the choice of rows."""
        return (*self.table.findings(columns), *self.remarks)

    def row_ids(self, rows: Iterable[int]) -> dict[int, Text]:
        """Return the ids of those among the rows that have one."""
        return row_ids(self.table, self.roles.id or self.table.row_names, rows)

    def row_names(self, rows: Iterable[int]) -> dict[int, Text]:
        """Name the rows as a sentence does: "row 7", or "minister (row 7)"."""
        ids = self.row_ids(rows := list(rows))
        return {row: row_name(row, ids.get(row)) for row in rows}


class _Uses(NamedTuple):
    """What a model does with one column, which it can read in only one way."""

    number: bool  # as the response, as a weight, or in a function
    plain: bool  # as a predictor of whatever kind it is
    factor: bool
    cluster: bool
    order: bool

    def column(self, table: Table, name: str) -> Column:
        is_key, is_value = self.factor or self.cluster, self.number or self.plain
        if is_key and not is_value and not self.order:
            return table.column_as_factor(name)
        column = table.column(name)
        if column.categorical and not (self.number or self.order):
            return table.column_as_factor(name)
        column = column.as_numbers() if self.number or self.order else column
        if column.kind == "text" and self.number:
            raise DataError(
                msg(
                    "{column} holds text, but is used where numbers are needed: as the "
                    "response, as a weight, or in a power or function. Choose a numeric "
                    "column, or code this one as numbers.",
                    column=name,
                )
            )
        if column.kind == "text" and self.order:
            raise DataError(
                msg(
                    "{column} holds text, which gives no order in time. Use a number or a date.",
                    column=name,
                )
            )
        is_both = is_key and is_value and column.kind == "number"
        if is_both and table.column_as_factor(name).numerals == "exact":
            raise key_and_number(name)
        return column


def key_and_number(name: str) -> DataError:
    return DataError(
        msg(
            "{column} has keys that cannot all be told apart as numbers, so it cannot serve as "
            "both. Use it in only one way, or make a copy of the column.",
            column=name,
        )
    )
