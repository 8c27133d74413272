"""How the data were read, and the means to read them otherwise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from markupsafe import Markup

from betahat.document.blocks import Block, Paragraph, Verdict
from betahat.document.reports.peek import first_rows_grid, kind_name, values_summary
from betahat.language import Number, Text, msg, msg_n
from betahat.problems import AmbiguousError, BetahatError, Finding, Remedy
from betahat.spec.kinds import Whole
from betahat.spec.options import OPTIONS
from betahat.table.peek import BINS, ColumnPeek, Peek
from betahat.web import words
from betahat.web.choices import LISTED_READING, READING, Choices
from betahat.web.controls import Field
from betahat.web.markup import blocks_fragment, fill, problem, remedy_buttons

_BAR_HEIGHT = 24


def data_view(seen: Peek, choices: Choices, prompt: Text | None) -> Markup:
    size = msg_n("The data have {count:count} row.", "The data have {count:count} rows.", seen.n)
    refused = [column.problem for column in seen.columns if column.problem]
    doubts = {error.option: error for error in refused[::-1] if isinstance(error, AmbiguousError)}
    notes: list[Block] = []
    if seen.findings:
        findings = list(map(_with_sheets, seen.findings))
        notes.append(Verdict(Paragraph([msg("Notes on the reading")]), findings))
    return fill(
        "data",
        choices,
        prompt=prompt,
        problems=[problem(error, choices) for error in doubts.values()],
        sentences=[size, *filter(None, [seen.reading])],
        notes=blocks_fragment(notes, choices),
        columns=[_described(column, choices) for column in seen.columns],
        first_rows=blocks_fragment([first_rows_grid(seen)] if seen.first_rows else [], choices),
        fields=list(_fields(choices)),
    )


def unread_view(error: BetahatError, choices: Choices) -> Markup:
    problems, fields = [problem(error, choices)], list(_fields(choices))
    return fill("data", choices, prompt=None, problems=problems, columns=None, fields=fields)


def _with_sheets(finding: Finding) -> Finding:
    """Give the note on a workbook's sheets a button for each of the other sheets."""
    values = finding.values
    others = [name for name in values.get("sheets", ()) if name != values["sheet"]]
    buttons = (Remedy(options=(("sheet", name),)) for name in others)
    return replace(finding, remedies=(*finding.remedies, *buttons))


def _described(column: ColumnPeek, choices: Choices) -> dict[str, object]:
    doubtful = isinstance(column.problem, AmbiguousError)
    return {
        "name": column.name,
        "label": column.column and column.column.label,
        "kind": "?" if doubtful else kind_name(column),
        "gaps": "" if column.problem else Number(column.gaps, "count"),
        "summary": values_summary(column) or "",
        "refusal": column.problem.sentences if column.problem and not doubtful else (),
        "remedy": remedy_buttons(column.problem, choices) if column.problem else "",
        "bars": _bars(column.histogram or [count for _, count in column.levels[:BINS]]),
    }


def _bars(counts: Sequence[int]) -> list[int]:
    """Return the bars' heights in pixels, on which one row among millions still shows."""
    return [count and max(1, round(_BAR_HEIGHT * count / max(counts))) for count in counts]


def _fields(choices: Choices) -> Iterator[Field]:
    for name in READING:
        value, values = choices.reading.get(name, ""), words.VALUES.get(name)
        menu = values and {"": words.WORDS["automatic"], **values}
        yield Field(name, value, menu, numeric=isinstance(OPTIONS[name].kind, Whole))
    for name in LISTED_READING:
        yield Field(name, "; ".join(choices.codes.get(name, ())))
