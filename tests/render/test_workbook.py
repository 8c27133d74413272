import openpyxl
import pytest
from render import samples

from betahat.document import blocks as b
from betahat.language import ENGLISH, Number
from betahat.render.output import write_document
from betahat.render.workbook import number_format


def written(document, folder):
    write_document(document, folder / "report.xlsx", ENGLISH)
    return openpyxl.load_workbook(folder / "report.xlsx")


def test_each_table_has_a_sheet_and_the_words_come_first(tmp_path):
    book = written(samples.report("spss"), tmp_path)
    assert book.sheetnames == ["Report", "1 Coefficients", "2 Fit", "3 All coefficients"]
    assert "Try: --se hc3" in [cell.value for cell in book["Report"]["A"]]
    assert [cell.value for cell in book["1 Coefficients"][5]][:3] == ["life", 0.10326, 0.032499]
    marked = book["3 All coefficients"]["G5"]
    assert (marked.value, marked.number_format) == (0.003, "#.000\\ᵇ")


def test_numbers_keep_every_bit(tmp_path):
    values = [0.1 + 0.2, 1 / 3 * 1e-200, 123456789.12345679, 40]
    rows = [[Number(value)] for value in (*values, None, float("inf"))]
    sheet = written(samples.only(b.Grid("x", ["x"], rows, stub=0)), tmp_path).worksheets[1]
    assert [cell.value for cell in sheet["A"]][2:] == [*values, "–", "–"]


@pytest.mark.parametrize(
    ("number", "pattern"),
    [
        (Number(28.23), "0.000"),
        (Number(37), "0"),
        (Number(2.4e-15, "p"), "0.0E+00"),
        (Number(0.0, "p"), '"<1e-300"'),
        (Number(0.339, "%"), "0.0%"),
        (Number(-0.5, ".3f"), "#.000"),
        (Number(1e6, "count"), "#,##0"),
    ],
)
def test_formats_show_what_the_other_reports_print(number, pattern):
    assert number_format(number, 3) == pattern


def test_text_is_never_a_formula_or_a_link(tmp_path):
    names = [*samples.AWKWARD, "{=A1}", "<r><t>x</t></r>", "mailto:a", "'a'"]
    grids = [b.Grid(name, [name], [[name]], [b.Span(name, 1)]) for name in names]
    book = written(samples.only(*grids, *samples.awkward().blocks), tmp_path)
    assert [sheet["A4"].value for sheet in book.worksheets[1 : len(names) + 1]] == names
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
