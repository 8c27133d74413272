"""The report of one model for each group."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from betahat.analysis import Analysis, Questions
from betahat.document.blocks import Block, Cell, Document, Grid, Heading, Paragraph, Span
from betahat.document.estimates import (
    coefficient_names,
    estimate_cells,
    estimate_header,
    interval_span,
)
from betahat.document.figures import Figure, Intervals, Panel
from betahat.document.layout import Layout
from betahat.document.reports.fit import fit_sections
from betahat.document.reports.shared import judged
from betahat.document.sections.provenance import provenance
from betahat.inference.by_group.chow_test import Homogeneity
from betahat.inference.by_group.groups import Groups
from betahat.language import Number, Text, msg
from betahat.model.fit import Fit
from betahat.problems import Finding

_MOST_PRINTED, _MOST_DRAWN, _MOST_PANELS = 50, 30, 9

Named = Sequence[tuple[str, Fit]]


def groups_report(
    groups: Groups,
    analyses: Mapping[int, Analysis],
    test: Homogeneity | None,
    findings: Sequence[Finding],
    layout: Layout,
) -> Document:
    by, table = groups.grouped.by, groups.grouped.table
    column = by.label or by.name
    shown = list(islice(analyses.items(), None if layout.full else _MOST_PRINTED))
    named = [(groups.names[at], analysis.fit) for at, analysis in shown]
    brief = shown[0][1].questions.brief
    blocks: list[Block] = [*_data_line(groups)]
    if len(shown) < len(analyses):
        sentence = msg(
            "These are the first {shown} of {count:count} groups. A file written with -o has all.",
            shown=len(shown),
            count=len(analyses),
        )
        blocks.append(Paragraph([sentence]))
    blocks += [_coefficient_grid(column, named, groups), _fit_grid(column, named)]
    if layout.illustrated and 1 < len(named) <= _MOST_DRAWN:
        blocks += _figure(column, named)
    blocks += [Heading(msg("Do the groups differ?")), Paragraph(list(_difference(test, groups)))]
    if layout.style != "modern" or any(a.questions != Questions(brief) for _, a in shown):
        for at, analysis in shown:
            blocks.append(Heading(msg("{column} = {level}", column=column, level=groups.names[at])))
            blocks += map(_demoted, fit_sections(analysis, replace(layout, figures=False)))
    blocks += [*judged(findings, brief=brief), *provenance(table, layout)]
    title = msg(
        "Linear regression by {column}: {formula}", column=column, formula=groups.formula.text
    )
    return Document(title, blocks, layout.style)


def _data_line(groups: Groups) -> Iterator[Block]:
    reading, settings = groups.grouped.table.source.reading, groups.settings
    sentences: list[Text] = [reading] if reading else []
    if frequency := settings.frequency or groups.grouped.table.source.frequency:
        sentences.append(msg("Each row counts as often as {column} says.", column=frequency))
    if settings.weights:
        sentences.append(
            msg("Rows are weighted by their precision, {column}.", column=settings.weights)
        )
    if sentences:
        yield Paragraph(sentences, minor=True)


def _demoted(block: Block) -> Block:
    return replace(block, level=2) if isinstance(block, Heading) else block


def _coefficient_grid(column: str, named: Named, groups: Groups) -> Grid:
    rows: list[list[Cell]] = []
    starts = []
    for group, fit in named:
        starts.append(len(rows))
        rows += [
            [group, name, *estimate_cells(fit.coefficients, j)]
            for j, name in enumerate(coefficient_names(fit))
        ]
    first = named[0][1]
    errors = {str(fit.covariance.description) for _, fit in named}
    notes = [
        first.covariance.description
        if len(errors) == 1
        else msg(
            "Standard errors are robust ({kind}), within each group.", kind=first.covariance.kind
        )
    ]
    if first.design.factors:
        notes.append(msg("A factor's reference is its first level among the group's own rows."))
    header = [column, msg("Term"), *estimate_header()]
    spans = [Span("", 6), interval_span(groups.settings.level)]
    return Grid(msg("Coefficients"), header, rows, spans, stub=2, rules=starts[1:], notes=notes)


def _fit_grid(column: str, named: Named) -> Grid:
    rows: list[list[Cell]] = [
        [
            group,
            Number(fit.n, "data"),
            *map(Number, (fit.r_squared, fit.adj_r_squared, fit.sigma, fit.overall.f)),
            Number(fit.overall.p_value, "p"),
        ]
        for group, fit in named
    ]
    return Grid(msg("Fit"), [column, "n", "R²", msg("Adjusted R²"), "s", "F", "p"], rows)


def _figure(column: str, named: Named) -> Iterator[Figure]:
    found: dict[str, list[tuple[Any, ...]]] = {}
    for group, fit in named:
        own = fit.coefficients
        for name, *figures in zip(
            fit.design.names, own.estimate, own.ci_low, own.ci_high, strict=True
        ):
            if np.isfinite(figures).all():
                found.setdefault(name, []).append((group, *figures))
    panels = []
    for name, rows in islice(found.items(), _MOST_PANELS):
        names, *columns = zip(*rows, strict=True)
        layer = Intervals(names, *map(np.array, columns))
        panels.append(Panel(msg("Estimate"), column, [layer], name))
    if panels:
        yield Figure(
            "groups",
            msg("The coefficients in each group"),
            msg("Each coefficient with its confidence interval, one line for each group."),
            panels,
            columns=min(2, len(panels)),
        )


def _difference(found: Homogeneity | None, groups: Groups) -> Iterator[Text]:
    if found is not None and found.shared_times:
        yield msg(
            "There is no test of that here. HAC errors need one series, and the groups share "
            "values of {column}.",
            column=groups.settings.order,
        )
        return
    if found is None or np.isnan(found.test.f):
        yield msg(
            "There is no test of that here. It needs two groups with the same variables on the "
            "same scale, and some residual variation to test against."
        )
        return
    test = found.test
    values = {"f": test.f, "df_num": test.df_num, "df_den": test.df_den, "p": test.p_value}
    if test.p_value < 1 - groups.settings.level:
        yield msg(
            "Yes: a model for each group fits better than one for them all, F({df_num:data}, "
            "{df_den:data}) = {f}, {p:p=}.",
            **values,
        )
    else:
        yield msg(
            "There is no clear sign that a model for each group fits better than one for them "
            "all, F({df_num:data}, {df_den:data}) = {f}, {p:p=}.",
            **values,
        )
    yield (
        msg("This is Wald's test of all the coefficients, with the robust errors.")
        if found.robust
        else msg(
            "This is Chow's test of all the coefficients, which assumes independent errors of the "
            "same variance in every group."
        )
    )
