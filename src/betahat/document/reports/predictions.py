"""Predictions as tables."""

from typing import Any

from betahat.document.blocks import Block, Cell, Document, Grid, Paragraph, Span, Verdict
from betahat.document.layout import Layout
from betahat.language import Number, Text, msg, msg_in
from betahat.model.prediction.predictor import Predictions
from betahat.problems import warnings_first


def predictions_report(predictions: Predictions, layout: Layout) -> Document:
    blocks = prediction_tables(predictions)
    if predictions.findings:
        summary = Paragraph([msg("About these predictions:")])
        blocks.append(Verdict(summary, warnings_first(predictions.findings)))
    title = msg("Predictions from {formula}", formula=predictions.fit.design.formula.text)
    return Document(title, blocks, layout.style)


def prediction_tables(predictions: Predictions) -> list[Block]:
    fit, figures = predictions.fit, predictions.figures
    response = fit.design.formula.response
    notes: list[Text] = [
        msg(
            "The confidence interval is for the mean of all such rows; the prediction interval is "
            "for one new row."
        )
    ]
    if figures["extrapolation"].any():
        notes.append(msg("* An extrapolation."))
    blocks: list[Block] = [
        _grid(
            predictions,
            msg("Predicted {response}", response=fit.design.describe(response)),
            {"estimate": msg("Estimate"), "std_error": msg("Std. error")},
            ["ci_low", "ci_high", "pi_low", "pi_high"],
            notes,
        )
    ]
    if "median" in figures.columns:
        blocks.append(
            _grid(
                predictions,
                msg(
                    "Predicted {response}, on its own scale",
                    response=fit.design.describe(response.parts[0]),
                ),
                {"median": msg("Median"), "mean": msg("Mean")},
                ["median_ci_low", "median_ci_high", "response_pi_low", "response_pi_high"],
                [
                    msg(
                        "The median undoes the transformation, and the confidence interval is for "
                        "it. The mean is by Duan's smearing, which assumes equal variance."
                    )
                ],
            )
        )
    if predictions.total > figures.height:
        shown = msg(
            "These are the first {count} of {total:count} rows. For all of them, use -o or "
            "--format csv.",
            count=figures.height,
            total=predictions.total,
        )
        blocks.append(Paragraph([shown], minor=True))
    return blocks


def _grid(
    predictions: Predictions,
    caption: Text,
    leading: dict[str, Text],
    limits: list[str],
    notes: list[Text],
) -> Grid:
    given, figures, level = predictions.given, predictions.figures, predictions.fit.level
    # A few predictors identify a row best; many would bury the figures.
    named = 0 < given.width <= 3 and given.height == figures.height
    stub: list[Cell] = [*given.columns] if named else ["#"]
    rows: list[list[Cell]] = []
    for place, row in enumerate(figures.iter_rows(named=True)):
        first = list(map(_as_given, given.row(place))) if named else [Number(place + 1)]
        cells = [Number(row[name]) for name in (*leading, *limits)]
        rows.append([*first, *cells, "*" if row["extrapolation"] else None])
    ends = [msg_in("interval", "Low"), msg_in("interval", "High")]
    spans = [
        Span("", len(stub) + 2),
        Span(msg("{level:%} confidence", level=level), 2),
        Span(msg("{level:%} prediction", level=level), 2),
        Span("", 1),
    ]
    return Grid(
        caption, [*stub, *leading.values(), *ends, *ends, None], rows, spans, len(stub), notes=notes
    )


def _as_given(value: Any) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Number(value, "data")
    return None if value is None else str(value)
