"""Reading back the rows that betahat has written."""

import csv

import openpyxl
import polars as pl
import pyreadstat
from support import close


def read_back(path, separator=","):
    """Each column as a list, by a library other than the one that betahat reads it with."""
    if path.suffix == ".parquet":
        return pl.read_parquet(path).to_dict(as_series=False)
    if path.suffix == ".sav":
        frame, _ = pyreadstat.read_sav(path, output_format="polars", user_missing=True)
        return frame.to_dict(as_series=False)
    if path.suffix == ".xlsx":
        rows = list(openpyxl.load_workbook(path).active.values)
    else:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else separator))
    return {name: cells for name, *cells in zip(*rows, strict=True)}


def assert_same_fit(first, second):
    assert second.n == first.n
    for figure in ("estimate", "std_error"):
        assert second.coefficients[figure].to_list() == close(first.coefficients[figure].to_list())
