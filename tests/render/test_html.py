import re
from functools import partial

import pytest
from browser import PHONE, chromium, page  # noqa: F401
from markupsafe import Markup
from render import samples

from betahat.language import ENGLISH
from betahat.render.html.document import STYLESHEET, to_fragment, to_html, to_notebook


@pytest.fixture
def show(page, tmp_path):  # noqa: F811
    def open_(html):
        (path := tmp_path / "report.html").write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    return open_


def test_the_page_is_self_contained_and_opens_with_the_verdict(show):
    shown = show(to_html(samples.report(), ENGLISH))
    assert (shown.requested, shown.complaints) == ([shown.url], [])
    tops = [
        shown.locator(part).first.bounding_box()["y"] for part in (".bh-verdict", "nav", "table")
    ]
    assert tops == sorted(tops)
    shown.get_by_role("link", name="Plots").click()
    assert shown.locator(":target").inner_text() == "Plots"
    assert shown.locator("mfrac").first.bounding_box()["height"] > 30


def test_a_screen_reader_finds_its_way(show):
    shown = show(to_html(samples.report(), ENGLISH))
    assert shown.locator("html").get_attribute("lang") == "en"
    table = shown.get_by_role("table", name="Coefficients", exact=True)
    assert table.get_by_role("rowheader").all_inner_texts() == ["(Intercept)", "life", "ses"]
    assert shown.locator("th:not([scope])").count() == 0
    assert shown.get_by_role("img", name="What the bands look like.").count() == 1


@pytest.mark.parametrize("style", ["modern", "spss", "apa"])
def test_on_a_phone_tables_scroll_and_the_page_does_not(show, style):
    shown = show(to_html(samples.report(style), ENGLISH))
    shown.set_viewport_size(PHONE)
    assert shown.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    region = shown.get_by_role("region", name="All coefficients")
    assert region.evaluate("it => it.tabIndex == 0 && it.scrollWidth > it.clientWidth")


def test_in_print_every_table_fits_the_paper(show):
    shown = show(to_html(samples.report("spss"), ENGLISH))
    shown.emulate_media(media="print")
    shown.set_viewport_size({"width": 673, "height": 900})  # A4 less its margins
    assert shown.evaluate("document.documentElement.scrollWidth") == 673


def test_hovering_a_point_names_its_row(show):
    shown = show(to_html(samples.only(samples.figure("one", samples.scatter())), ENGLISH))
    shown.locator('[data-row="29"]').hover()
    assert shown.locator("circle:hover > title").text_content() == "Row 29"


def test_names_stay_text(show):
    shown = show(to_html(samples.awkward(), ENGLISH))
    assert shown.locator("script").count() == 0
    for part in ("tbody th", "h2", "circle title", "pre"):
        assert set(samples.AWKWARD) <= set(shown.locator(part).all_text_contents())
    assert set(samples.AWKWARD) <= set(shown.locator("mtext").all_text_contents())


def test_the_fragment_works_under_a_strict_policy(show, tmp_path):
    (tmp_path / "report.css").write_bytes(STYLESHEET.read_bytes())
    policy = "default-src 'none'; style-src file:"
    shown = show(
        f'<!DOCTYPE html><meta charset=utf-8><meta http-equiv="Content-Security-Policy" '
        f'content="{policy}"><link rel=stylesheet href=report.css>'
        f"{to_fragment(samples.report(), ENGLISH)}"
    )
    assert shown.complaints == []
    assert shown.locator("[style], style, [id]").count() == 0
    assert shown.locator("td.bh-num").first.evaluate("it => getComputedStyle(it).textAlign") == (
        "right"
    )


def test_remedies_can_become_buttons():
    def button(remedy):
        return Markup("<button>{}</button>").format(remedy.formula)

    html = to_fragment(samples.only(samples.verdict("a<b")), ENGLISH, remedy=button, title=False)
    assert "<button>impair ~ a&lt;b + a&lt;b^2</button>" in html
    assert "<h1" not in html


def test_a_notebooks_styles_reach_only_the_report():
    styles = re.search("<style>(.*)</style>", to_notebook(samples.only(), ENGLISH), re.S)[1]
    rules = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/", "", styles, flags=re.S))
    selectors = [selector.strip() for rule in rules for selector in rule.split(",")]
    assert len(selectors) > 50
    assert all(selector.startswith((".betahat", "@media")) for selector in selectors)


@pytest.mark.parametrize(
    "make", [samples.crowded, partial(samples.scatter, 2000)], ids=["binned", "dots"]
)
def test_the_largest_reports_stay_under_three_megabytes(make):
    html = to_html(samples.heavy(make()), ENGLISH)
    assert len(html.encode()) < 3_000_000


def test_notable_points_keep_their_names_in_a_crowd():
    panel = samples.scatter(2000)
    html = to_fragment(samples.only(samples.figure("one", panel)), ENGLISH)
    assert all(f"<title>Row {at + 1}</title>" in html for at in panel.layers[1].notable)
    assert html.count("</circle>") + len(re.findall(r"\dh0", html)) == 2000
