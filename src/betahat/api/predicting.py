"""Predictions as a report, and as files of any length."""

import json
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from betahat.api.report import Report
from betahat.document.blocks import Document
from betahat.document.layout import Layout
from betahat.document.reports.predictions import predictions_report
from betahat.files import PathLike
from betahat.model.joining import beside
from betahat.model.prediction.predictor import Predictions, Predictor
from betahat.problems import warnings_first
from betahat.table.names import resolve
from betahat.table.writing.originals import OutputRows, originals
from betahat.table.writing.rows import check_extension, write_csv, write_rows


class Predicted(Report):
    def __init__(self, predictions: Predictions, inputs: tuple[Path, ...] = ()) -> None:
        self.predictions, self._inputs = predictions, inputs

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self._inputs

    def to_dict(self) -> dict[str, Any]:
        findings = warnings_first(self.predictions.findings)
        return self.predictions.to_dict() | {"findings": [f.to_dict() for f in findings]}

    def document(self, layout: Layout) -> Document:
        return predictions_report(self.predictions, layout)


def write_predictions(predictor: Predictor, path: PathLike, inputs: tuple[Path, ...]) -> None:
    """Write the new rows with their predictions, as .csv, .tsv, .xlsx, .parquet or .sav."""
    source = replace(predictor.table.source, paths=inputs)
    write_rows(_rows(predictor, check_extension(path)), path, source)


def stream_csv(predictor: Predictor, stream: TextIO) -> None:
    write_csv(_rows(predictor, ".csv"), stream, predictor.table.source)


def _rows(predictor: Predictor, extension: str) -> OutputRows:
    table, design = predictor.table, predictor.fit.design
    used = [
        replace(design.schema[name], name=resolve(name, table.names))
        for name in design.formula.predictors
    ]
    given, results = originals(table, used, extension), iter(predictor)
    first = next(results, pl.DataFrame(schema=dict.fromkeys(predictor.names, pl.Float64)))
    return beside(given, chain([first], results))


def stream_json(predictor: Predictor, stream: TextIO) -> None:
    stream.write('{"predictions": [')
    separator = "\n"
    for piece in predictor:
        stream.write(separator + piece.write_ndjson().rstrip().replace("\n", ",\n"))
        separator = ",\n"
    findings = [finding.to_dict() for finding in warnings_first(predictor.findings())]
    stream.write(f'\n], "findings": {json.dumps(findings, indent=2)}}}\n')
