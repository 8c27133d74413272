import subprocess

import pytest
from render import samples
from support import program

from betahat.document import blocks as b
from betahat.language import ENGLISH
from betahat.render.latex.document import to_latex
from betahat.render.output import write_document


def compiled(document, folder, name="report"):
    """The PDF's text, after checking that nothing ran off the page."""
    write_document(document, folder / f"{name}.tex", ENGLISH)
    (folder / f"{name}.tex").rename(folder / "main.tex")
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "main.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    assert "Overfull" not in run.stdout
    command = [program("pdftotext"), "-layout", "main.pdf", "-"]
    return subprocess.check_output(command, cwd=folder, encoding="utf-8")


@pytest.mark.parametrize("style", ["modern", "spss", "apa"])
def test_a_report_compiles(style, tmp_path):
    text = compiled(samples.report(style, drawn=False), tmp_path)
    assert all(part in text for part in ("Table 3", "28.230", "4.658", "--se hc3"))


def test_names_stay_text(tmp_path):
    text = compiled(samples.awkward(drawn=False), tmp_path)
    assert all(name in text for name in samples.AWKWARD[:4])
    assert "[U+4F53]" in text


def test_no_character_stops_the_compiler(tmp_path):
    blocks = ((0x20, 0x500), (0x1D40, 0x1D60), (0x2000, 0x2300))
    characters = " ".join(chr(code) for ends in blocks for code in range(*ends))
    document = samples.only(samples.paragraph(characters), samples.paragraph("a1" * 90))
    assert set("€øñç") <= set(compiled(document, tmp_path))


def test_long_tables_and_tall_figures_run_over_pages(tmp_path):
    table = samples.coefficients([f"x{at}" for at in range(90)])
    figure = samples.figure("many", *[samples.scatter(5)] * 4)
    text = compiled(samples.only(table, table, figure), tmp_path, name="my 5% #1")
    assert text.count("Estimate") > 2
    assert text.count("x89") == 2
    assert "Table 2." in text
    assert "Table 3" not in text


def test_a_figure_without_a_file_is_described():
    source = to_latex(samples.only(samples.figures()[1], b.Bullets([])), ENGLISH)
    assert "What the bands look like." in source
    assert "\\includegraphics" not in source
    assert "itemize" not in source
