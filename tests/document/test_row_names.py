"""A file that is passed on holds the names of only the rows that it discusses."""

import re
import zipfile

import polars as pl
import pytest
from made_up import mixed
from support import run

FORMATS = ("html", "docx", "md", "tex", "xlsx", "txt", "json")


def names_in(path):
    content = path.read_bytes()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    return {int(number) for number in re.findall(rb"Patient(\d+)", content)}


@pytest.mark.parametrize(
    ("rows", "column", "options", "formats"),
    [
        (120, "name", ["--id", "name"], FORMATS),
        (1500, "name", ["--id", "name", "--style", "spss"], ["html"]),
        (120, "", ["--style", "apa"], ["html"]),  # R's row names need no --id
    ],
)
def test_only_the_unusual_rows_are_named(rows, column, options, formats, tmp_path):
    data = mixed(rows).select(pl.format("Patient{}", "t").alias(column), "y", "x", "t")
    data = data.with_columns(y=pl.col("y") + 90 * (pl.col("t") == 7))
    data.write_csv(source := tmp_path / "data.csv")
    (out := tmp_path / "out").mkdir()
    files = [word for kind in formats for word in ("-o", out / f"report.{kind}")]
    products = ("--plots", out / "plots", "--save", out / "model.json")
    assert run("fit", source, "y ~ x", *options, *files, *products).exit_code == 0
    found = {path.name: names_in(path) for path in out.rglob("*.*")}
    assert all(7 in found[f"report.{kind}"] for kind in formats)
    assert 7 in found["overview.svg"]
    assert not found["model.json"]
    shown = re.sub(r"<title>.*?</title>", "", (out / "report.html").read_text(encoding="utf-8"))
    discussed = set(map(int, re.findall(r"Patient(\d+)", shown)))
    assert set().union(*found.values()) == discussed
    assert len(discussed) < 15
