"""One model for each group. Each equals the ordinary fit to that group's rows."""

import operator
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from betahat.arrays import Floats, Ints, Mask
from betahat.design.design import Design
from betahat.design.factors import Factor, Level, level_names
from betahat.design.schema import Schema, Tally
from betahat.formula.terms import Formula
from betahat.inference.by_group.batched import BatchedFits, shared_design
from betahat.language import msg, msg_n
from betahat.lazy import cached_property
from betahat.model.fit import Fit
from betahat.model.fitting import FitWithRows, fit_table, require_excluded, resolved, schema_for
from betahat.model.settings import Settings
from betahat.model.standardised import betas, variance_inflation
from betahat.model.summary import statistics
from betahat.passes.group_sums import REFUSED, ROWS, GroupCounts, N, places_among
from betahat.passes.group_tables import GroupedTable
from betahat.passes.learning import IDENTIFIER_SHARE, respelt
from betahat.passes.runner import Runner
from betahat.passes.sample import Sample
from betahat.problems import BetahatError, DataError, Finding, UsageError, note, warning
from betahat.table.base import Batch, Table

_REASONS_GIVEN = 6


@dataclass(frozen=True, eq=False)
class Groups:
    grouped: GroupedTable
    formula: Formula
    settings: Settings
    group_counts: GroupCounts  # in the order of the groups
    batched_fits: BatchedFits | None
    apart: Mapping[int, Fit]  # the groups that went through the ordinary fit
    refusals: Mapping[int, BetahatError]
    excluded: Mapping[int, int]  # the group of each row left out by request; -1 for none

    @cached_property
    def names(self) -> tuple[str, ...]:
        by, keys = self.grouped.by, self.group_counts.keys
        return tuple(map(str, keys) if by.kind == "text" else level_names(by, keys))

    @cached_property
    def labels(self) -> list[Any]:
        """The groups' labels for JSON and tables, where plain numbers stay numbers."""
        by, keys = self.grouped.by, self.group_counts.keys
        if by.kind == "boolean":
            return list(map(bool, keys))
        if (
            by.kind != "number"
            or by.value_labels
            or not np.isfinite(values := np.array(keys)).all()
        ):
            return list(self.names)
        whole = (values == np.rint(values)).all() and np.abs(values).max() < 2.0**53
        return list(values.astype(np.int64).tolist() if whole else keys)

    @cached_property
    def usable(self) -> Mask:
        return np.isin(np.arange(len(self.group_counts.keys)), list(self.refusals), invert=True)

    @cached_property
    def terms(self) -> list[str]:
        """The names of all the groups' coefficients, as they first appear."""
        fits = (
            self.apart.get(group, self.batched_fits)
            for group in np.flatnonzero(self.usable).tolist()
        )
        return list(dict.fromkeys(name for fit in fits if fit for name in fit.design.names))

    def fit(self, group: int) -> Fit:
        if group in self.apart:
            return self.apart[group]
        assert self.batched_fits is not None
        return self.batched_fits.fit(group)

    def with_rows(self, only: int | None = None) -> Iterator[tuple[int, FitWithRows]]:
        """Yield each fitted group. Its rows are read only if needed, and released afterwards."""
        groups = np.flatnonzero(self.usable).tolist() if only is None else [only]
        for group, table, runner in _tables(self.grouped, self.group_counts, groups):
            fit = self.fit(group)
            unchanged = None if table.height is not None else self._unchanged
            yield (
                group,
                FitWithRows(
                    fit, Sample(table, fit.design, runner, False, unchanged), self.settings
                ),
            )

    def _unchanged(self) -> bool:
        self.grouped.verify()
        return True

    def coefficients(self) -> tuple[list[str], dict[str, np.ndarray]]:
        """Return the coefficient names and the long table, whose groups and terms are indices."""
        terms: dict[str, int] = {}

        def rows(groups: Ints, names: Sequence[str]) -> dict[str, np.ndarray]:
            places = [terms.setdefault(name, len(terms)) for name in names]
            return {"group": np.repeat(groups, len(names)), "term": np.tile(places, len(groups))}

        parts = []
        if (batched_fits := self.batched_fits) is not None:
            stub = rows(np.flatnonzero(batched_fits.accepted), batched_fits.design.names)
            parts.append(stub | batched_fits.coefficient_columns())
        for group, fit in self.apart.items():
            figures = {"beta": betas(fit), "vif": variance_inflation(fit)}
            stub = rows(np.array([group]), fit.design.names)
            parts.append(stub | fit.coefficients.columns() | figures)
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        order = np.argsort(joined["group"], kind="stable")
        return list(terms), {name: values[order] for name, values in joined.items()}

    def statistics(self) -> dict[str, Floats]:
        """Return each fit statistic for every group, with NaN where it is undefined."""
        columns: dict[str, Floats] = defaultdict(lambda: np.full(len(self.usable), np.nan))
        if (batched_fits := self.batched_fits) is not None:
            for name, values in batched_fits.statistics().items():
                columns[name][batched_fits.accepted] = values
        for group, fit in self.apart.items():
            for name, value in statistics(fit).items():
                if name != "level" and isinstance(value, int | float | None):
                    columns[name][group] = value
        return dict(columns)

    def residuals(self) -> tuple[Floats, Floats, Floats]:
        """Return each fitted group's residual norm, residual degrees of freedom and rank."""
        rows = [(f.solution.residual_norm, f.n, f.solution.rank) for f in self.apart.values()]
        figures = np.array(rows, float).reshape(-1, 3).T
        if (batched_fits := self.batched_fits) is not None:
            rank = np.full(len(self.usable), len(batched_fits.design.names))
            every = np.array([batched_fits.solutions.residual, self.group_counts.counts[N], rank])
            figures = np.hstack([figures, every[:, batched_fits.accepted]])
        roots, n, ranks = figures
        return roots, n - ranks, ranks

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        grouped, found = self.grouped, []
        if self.group_counts.ungrouped:
            sentence = msg_n(
                "{count:count} row has no value of {column}, and is in no group.",
                "{count:count} rows have no value of {column}, and are in no group.",
                self.group_counts.ungrouped,
                column=grouped.by.name,
            )
            found.append(note("rows_dropped", sentence))
        refused = list(self.refusals)
        found += map(self.refusal, refused[:_REASONS_GIVEN])
        if others := [self.names[group] for group in refused[_REASONS_GIVEN:]]:
            found.append(
                warning(
                    "group", msg("Other groups cannot be fitted either: {names}.", names=others)
                )
            )
        return (*grouped.table.findings([grouped.by, *grouped.columns]), *found)

    def refusal(self, group: int) -> Finding:
        about = msg("Group {name} cannot be fitted.", name=self.names[group])
        return warning("group", about, *self.refusals[group].sentences)


def fit_groups(
    table: Table, formula: Formula, settings: Settings, runner: Runner, by: str
) -> Groups:
    settings = resolved(settings, table.names)
    schema = schema_for(table, formula, settings)
    if by in schema:
        raise UsageError(
            msg(
                "{column} is the same throughout each group, so the model cannot use it too. "
                "Leave it out of the formula and the other options.",
                column=by,
            )
        )
    grouped = GroupedTable(table, runner, table.column_as_factor(by), schema.columns).watched()
    grouped, design, group_counts = _respell_and_count(grouped, formula, schema, settings)
    schema = replace(schema, columns=grouped.columns)
    excluded = _groups_of_excluded(grouped, group_counts, schema)
    # Only the ordinary fit tells a row left out by request from one without weight.
    group_counts.counts[REFUSED, [group for group in excluded.values() if group >= 0]] = 1
    batched_fits, rest = None, np.arange(len(group_counts.keys))
    if design is not None and group_counts.grams is not None:
        batched_fits = BatchedFits.of(grouped, design, group_counts, settings.level)
        rest = rest[~batched_fits.accepted]
    apart, refusals = {}, {}
    for group, rows, own in _tables(
        replace(grouped, original_hashes=None), group_counts, rest.tolist()
    ):
        within = replace(settings, exclude=tuple(r for r, g in excluded.items() if g == group))
        try:
            apart[group] = fit_table(rows, formula, within, runner=own, also=schema.columns).fit
        except DataError as error:
            refusals[group] = DataError(*error.sentences)  # without the frames that hold the rows
    groups = Groups(
        grouped, formula, settings, group_counts, batched_fits, apart, refusals, excluded
    )
    if not groups.usable.any():
        raise DataError(
            msg("No group of {column} can be fitted.", column=by), *groups.refusal(0).sentences
        )
    return groups


def _respell_and_count(
    grouped: GroupedTable, formula: Formula, schema: Schema, settings: Settings
) -> tuple[GroupedTable, Design | None, GroupCounts]:
    """Count the groups, starting again if a pass shows a level typed in several cases.

    Such levels are named from the whole table, so that every group has the same reference.
    """
    design = shared_design(grouped, formula, schema) if settings.error_kind == "classical" else None
    read = Schema((grouped.by, *schema.columns))
    names = [column.name for column in read.columns]
    spelt = (
        respelt(read, names, grouped.table, grouped.runner) if design and design.factors else read
    )
    if spelt == read:
        work = partial(GroupCounts.of, by=grouped.by.name, schema=schema, design=design)
        group_counts = _count_groups(grouped, work)
        if (spelt := respelt(read, names, grouped.table, grouped.runner)) == read:
            return grouped, design, group_counts
    by, columns = spelt.columns[0], spelt.columns[1:]
    grouped = replace(grouped, by=by, columns=columns).watched()
    return _respell_and_count(grouped, formula, replace(schema, columns=columns), settings)


def _count_groups(grouped: GroupedTable, work: "partial[GroupCounts]") -> GroupCounts:
    by = grouped.by
    group_counts = grouped.runner.reduce(
        grouped.table, [by, *grouped.columns], work, GroupCounts.merge
    )
    keys: list[Level] = (
        sorted(compress(group_counts.keys, group_counts.counts[ROWS].tolist()))
        if group_counts
        else []
    )
    if group_counts is None or not keys:
        raise DataError(
            msg("No row has a value of {column}. Choose another column.", column=by.name)
        )
    rows = group_counts.counts[ROWS].sum()
    if len(keys) > max(100, IDENTIFIER_SHARE * rows):
        raise DataError(
            msg(
                "{column} has {count:count} different values in {n:count} rows, too many to make "
                "groups of. Choose another column.",
                column=by.name,
                count=len(keys),
                n=rows,
            )
        )
    return group_counts.in_order(
        list(Factor.of(by, keys, None).values) if by.levels or by.numerals else keys
    )


def _groups_of_excluded(
    grouped: GroupedTable, group_counts: GroupCounts, schema: Schema
) -> dict[int, int]:
    if not schema.exclude:
        return {}
    by, known = grouped.by, group_counts.places

    def work(batch: Batch) -> list[tuple[int, int]]:
        batch = batch.take(np.isin(batch.row_numbers, schema.exclude))
        places = places_among(batch.columns[by.name], known).tolist()
        return list(zip(batch.row_numbers.tolist(), places, strict=True))

    found = dict(grouped.runner.reduce(grouped.table, [by], work, operator.add) or [])
    require_excluded(schema, Tally(excluded=tuple(found)))
    return found


def _tables(
    grouped: GroupedTable, group_counts: GroupCounts, groups: list[int]
) -> Iterator[tuple[int, Table, Runner]]:
    remaining = iter(groups)
    keys = [group_counts.keys[group] for group in groups]
    for group_batch in grouped.group_batches(keys, group_counts.counts[ROWS, groups]):
        for table, runner in group_batch.tables():
            yield next(remaining), table, runner
        group_batch.release()
