"""Casewise Diagnostics, Residuals Statistics and Outlier Statistics."""

from collections.abc import Iterator, Sequence

from betahat.diagnostics.casewise import Casewise, ListedCases, MeasureSummary
from betahat.document.blocks import Block, Cell, Grid, Paragraph
from betahat.document.spss import parts
from betahat.document.spss.contents import Contents
from betahat.document.spss.parts import Footnotes, count, fixed, grouped, in_units
from betahat.language import Text, msg, msg_in
from betahat.model.fit import Fit

_IN_UNITS = {"PRED", "SEPRED", "ADJPRED", "RESID", "DRESID", "DFFIT", "DEPENDENT"}


def measure_name(keyword: str, fit: Fit) -> Text:
    names: dict[str, Text] = {
        "PRED": msg("Predicted Value"),
        "ZPRED": msg("Std. Predicted Value"),
        "SEPRED": msg("Standard Error of Predicted Value"),
        "ADJPRED": msg("Adjusted Predicted Value"),
        "RESID": msg("Residual"),
        "ZRESID": msg("Std. Residual"),
        "SRESID": msg("Stud. Residual"),
        "DRESID": msg("Deleted Residual"),
        "SDRESID": msg("Stud. Deleted Residual"),
        "MAHAL": msg("Mahal. Distance"),
        "COOK": msg("Cook's Distance"),
        "LEVER": msg("Centered Leverage Value"),
        "DEPENDENT": parts.response(fit),
    }
    return names.get(keyword, keyword)


def case_tables(fit: Fit, found: Casewise, contents: Contents) -> Iterator[Block]:
    listed, *extremes = found.picked
    if listed.listing.most:
        yield _casewise(fit, listed, contents)
    if extremes:
        yield _outliers(fit, extremes, contents)
    yield _summaries(fit, found, contents.summarised)


def _cell(keyword: str, value: float, size: float) -> Cell:
    """Format a measure. Beside figures of an ordinary `size`, a tiny one is rounding error."""
    ordinary = keyword not in _IN_UNITS or (size > 0.01 and abs(value) < 1)
    return fixed(value) if ordinary else in_units(value)


def _case(row: int, contents: Contents) -> list[Cell]:
    return [count(row), *([contents.case_names[1].get(row)] if contents.case_names else [])]


def _case_header(contents: Contents) -> list[Cell]:
    return [msg("Case Number"), *([contents.case_names[0]] if contents.case_names else [])]


def _casewise(fit: Fit, picked: ListedCases, contents: Contents) -> Block:
    listing, notes = picked.listing, Footnotes()
    names = [measure_name(keyword, fit) for keyword in listing.measures]
    if not picked.count:
        sentence = msg(
            "Casewise Diagnostics: no case has a {measure} beyond ±{cutoff:data}.",
            measure=names[0],
            cutoff=listing.cutoff,
        )
        return Paragraph([sentence], minor=True)
    shown = len(picked.rows)
    partial = msg(
        "These are the {shown:count} largest of {count:count} cases.",
        shown=shown,
        count=picked.count,
    )
    more = [partial] if shown < picked.count else []
    caption = notes.title(msg("Casewise Diagnostics"), [fit], *more)
    rows = []
    for row, values in zip(picked.rows.tolist(), picked.values.T, strict=True):
        cells = (_cell(k, v, fit.sigma) for k, v in zip(listing.measures, values, strict=True))
        rows.append([*_case(row, contents), *cells])
    header = _case_header(contents)
    return Grid(caption, [*header, *names], rows, stub=len(header), notes=notes.lettered())


def _outliers(fit: Fit, extremes: Sequence[ListedCases], contents: Contents) -> Grid:
    groups = []
    for picked in extremes:
        (keyword,), (values,) = picked.listing.measures, picked.values
        rows: list[list[Cell]] = []
        for rank, at in enumerate(picked.largest_first, 1):
            case = _case(int(picked.rows[at]), contents)
            rows.append([str(rank), *case, _cell(keyword, values[at], fit.sigma)])
        groups.append((measure_name(keyword, fit), rows))
    notes, header = Footnotes(), [None, None, *_case_header(contents), msg_in("spss", "Statistic")]
    return grouped(notes.title(msg("Outlier Statistics"), [fit]), [("", header)], groups, notes)


def _summaries(fit: Fit, found: Casewise, keywords: Sequence[str]) -> Grid:
    def line(keyword: str, own: MeasureSummary) -> list[Cell]:
        figures = (own.least, own.greatest, own.mean, own.deviation)
        cells = (_cell(keyword, value, fit.sigma) for value in figures)
        return [measure_name(keyword, fit), *cells, count(own.n)]

    notes = Footnotes()
    return Grid(
        notes.title(msg("Residuals Statistics"), [fit]),
        [None, msg("Minimum"), msg("Maximum"), msg_in("spss", "Mean"), msg("Std. Deviation"), "N"],
        [line(keyword, found.summaries[keyword]) for keyword in keywords],
        notes=notes.lettered(),
    )
