import subprocess

import docx
import pytest
from render import samples
from support import program

from betahat.language import ENGLISH
from betahat.render.output import write_document
from betahat.render.wording import with_minus_signs


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("word") / "report.docx"
    write_document(samples.report(), path, ENGLISH)
    return path


def written(document, folder):
    write_document(document, folder / "report.docx", ENGLISH)
    return docx.Document(folder / "report.docx")


def test_tables_are_real_repeat_their_headers_and_fit(report):
    word = docx.Document(report)
    first, page = word.tables[0], word.sections[0]
    assert [cell.text for cell in first.rows[3].cells][:3] == ["life", "0.103", "0.032"]
    assert len(first._tbl.xpath("w:tr/w:trPr/w:tblHeader")) == 2
    room = page.page_width - page.left_margin - page.right_margin
    assert all(sum(column.width for column in table.columns) <= room for table in word.tables)


def test_structure_is_words_own(report):
    word = docx.Document(report)
    styles = {paragraph.style.name for paragraph in word.paragraphs}
    assert {"Title", "Heading 1", "Heading 2", "Caption", "List Bullet"} <= styles
    assert word.element.xpath("//w:fldSimple[contains(@w:instr, 'SEQ Table')]//w:t/text()") == [
        *"123"
    ]
    assert word.element.xpath("//wp:docPr/@descr")[1] == "What the bands look like."
    assert word.element.xpath("//m:rad//m:f/m:den//m:t/text()")[-1] == "37"
    assert word.styles.element.xpath("w:docDefaults//w:lang/@w:val") == ["en-GB"]


def test_names_stay_text(tmp_path):
    names = [row.cells[0].text for row in written(samples.awkward(), tmp_path).tables[0].rows]
    assert names[2:-1] == samples.AWKWARD


def test_apa_has_an_italic_title_and_only_horizontal_rules(tmp_path):
    word = written(samples.only(samples.coefficients(), style="apa"), tmp_path)
    assert [run.text for run in word.paragraphs[1].runs if run.italic] == ["Coefficients"]
    assert word.paragraphs[2].text == "Note. Intervals use t on 37 df."
    assert not word.element.xpath("//w:tcBorders/w:left | //w:tcBorders/w:right")


def test_libreoffice_shows_it(report, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = [program("soffice"), profile, "--headless", "--convert-to", "pdf", str(report)]
    subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True)
    command = [program("pdftotext"), "-layout", "report.pdf", "-"]
    text = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
    assert all(part in text for part in ("Table 1. Coefficients", "Figure 5.", "2.4e-15"))
    assert "768.162" in text
    assert "¿" not in text  # its sign for an equation that it cannot read


def test_a_negative_number_in_prose_cannot_lose_its_sign_at_a_line_end():
    assert with_minus_signs("a-1 is -.5 in [-2, -1], --rows") == "a-1 is −.5 in [−2, −1], --rows"
