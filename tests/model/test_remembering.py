"""New rows are read as the fitted rows were, by a live model and by a saved one."""

from datetime import date

import polars as pl
import pytest
from support import close, run, run_json

import betahat as bh
from betahat.problems import AmbiguousError, DataError


@pytest.fixture
def sheet(tmp_path):
    def write(cells, separator=",", **others):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        others = others or {"n": range(len(cells))}
        pl.DataFrame({"x": cells, **others}).write_csv(path, separator=separator)
        return path

    return write


@pytest.fixture
def model(sheet, tmp_path):
    """Fit the cells to their true values, so that a prediction shows how a cell was read."""

    def fit(cells, values, separator=",", **options):
        data = sheet(cells, separator, y=values) if isinstance(cells, list) else cells
        live = bh.fit("y ~ x", data, brief=True, **options)
        live.save(tmp_path / "model.json")
        saved = bh.load(tmp_path / "model.json")

        def predict(new, **reading):
            estimates = saved.predict(new, **reading)["estimate"].to_list()
            assert estimates == live.predict(new, **reading)["estimate"].to_list()
            return estimates

        return predict

    return fit


def day(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.fixture
def percent_formatted(tmp_path):
    def write(**columns):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.xlsx"
        pl.DataFrame({"n": range(len(columns["x"])), **columns}).write_excel(
            path, column_formats={"x": "0%"}
        )
        return path

    return write


def test_missing_codes(model, sheet):
    predict = model(["1", "2", "4", "-99", "<1"], [1, 2, 4, 0, 0], missing=["-99", "<1"])
    assert predict(sheet(["3", "-99", "<1"])) == close([3, None, None])
    assert predict({"x": [3, -99, 7]}, missing=7) == close([3, None, None])
    assert predict([3, -99]) == close([3, None])
    assert predict({"x": [-99]}, not_missing=-99) == close([-99])


def test_flags(model, sheet):
    assert model(["1 p", "2", "4"], [1, 2, 4], flags="ignore")(sheet(["3 e"])) == close([3])


@pytest.mark.parametrize("options", [{"na": "level"}, {"not_missing": "NA"}])
def test_na_as_a_level(model, sheet, options):
    predict = model(["EU", "NA"] * 2, [1, 5, 3, 7], **options)
    assert predict(sheet(["NA"])) == close([6])
    assert predict(sheet(["EU", "NA"]), na="missing") == close([2, None])


def test_na_as_missing(model, sheet):
    predict = model(["EU", "SA", "EU", "SA", "NA"], [1, 5, 3, 7, 0], na="missing")
    assert predict(sheet(["EU", "NA"])) == predict({"x": ["EU", "NA"]}) == close([2, None])


@pytest.mark.parametrize(
    ("first", "options"), [("01/13/2024", {}), ("01/02/2024", {"date_order": "mdy"})]
)
def test_the_order_of_dates(model, sheet, first, options):
    values = [day(2024, 1, int(first[3:5])), day(2024, 3, 4), day(2024, 5, 6)]
    predict = model([first, "03/04/2024", "05/06/2024"], values, **options)
    assert predict(sheet(["02/03/2024"])) == close([day(2024, 2, 3)])
    assert predict({"x": "02/03/2024"}, date_order="dmy") == close([day(2024, 3, 2)])
    assert predict(sheet(["02/03/2024", "25/03/2024"]))[0] == close(day(2024, 3, 2))


def test_dates_in_full_settle_no_order_but_give_the_century(model):
    predict = model(
        ["1944-01-01", "1950-01-01", "1962-01-01"], [day(y, 1, 1) for y in (1944, 1950, 1962)]
    )
    with pytest.raises(AmbiguousError, match="date_order="):
        predict({"x": "02-03-1950"})
    assert predict({"x": ["25/03/35", "25/03/55"]}) == close([day(1935, 3, 25), day(1955, 3, 25)])


def test_the_century(model):
    years = (1944, 1968, 1991)
    predict = model([f"25/03/{y % 100}" for y in years], [day(y, 3, 25) for y in years])
    assert predict({"x": ["25/03/38", "25/03/02"]}) == close([day(1938, 3, 25), day(2002, 3, 25)])
    assert predict({"x": "25/03/38"}, latest_year=2068) == close([day(2038, 3, 25)])


@pytest.mark.parametrize("century", ["", "19"])
def test_after_a_fit_to_the_seventies(model, century):
    years = (70, 71, 73)
    predict = model([f"25/03/{century}{y}" for y in years], [day(1900 + y, 3, 25) for y in years])
    assert predict({"x": ["25/03/66", "25/03/24"]}) == close([day(1966, 3, 25), day(2024, 3, 25)])


def test_the_decimal_mark(model, sheet):
    predict = model(["0,5", "1,5", "1200"], ["0,5", "1,5", "1200"], ";")
    assert predict(sheet(["1.200"], ";")) == close([1200])
    assert predict({"x": "1,200"}) == predict(sheet(["1,200"], ";")) == close([1.2])
    assert predict(sheet(["1.125"])) == close([1.125])  # as a program writes it
    assert predict(sheet(["1.200", "0.5"], ";")) == close([1.2, 0.5])


def test_grouped_thousands(model, sheet):
    predict = model(["850 €", "1.200 €", "1.450 €"], [850, 1200, 1450])
    assert predict(sheet(["1.300 €"], z=[0.5])) == predict({"x": "1.300"}) == close([1300])
    with pytest.raises(AmbiguousError):
        model(["0.5", "1.5", "1200"], [0.5, 1.5, 1200])({"x": "1,200"})


def test_currencies(model):
    predict = model(["$1", "$2", "$4"], [1, 2, 4])
    assert predict({"x": ["3 USD"]}) == predict({"x": 3}) == close([3])
    for other in ("3 €", "3%"):
        with pytest.raises(DataError, match=rf"“{other}” in row 2, but the fitted rows were in \$"):
            predict({"x": [None, other]})


def test_a_workbooks_format_names_the_currency(model, tmp_path):
    def formatted(code):
        path = tmp_path / f"{len(code)}.xlsx"
        pl.DataFrame({"n": [1, 2], "x": [3, 5]}).write_excel(path, column_formats={"x": code})
        return path

    predict = model(["$1", "$2", "$4"], [1, 2, 4])
    assert predict(formatted('"$"0.00')) == predict(formatted("[$-409]0")) == close([3, 5])
    with pytest.raises(DataError, match="€"):
        predict(formatted("#,##0.00 [$€-407]"))


def test_percentages_in_both_directions(model, percent_formatted):
    points = model(["1%", "2%", "7%"], [1, 2, 7])
    assert (
        points(percent_formatted(x=[0.03])) == points({"x": "3%"}) == points({"x": 3}) == close([3])
    )
    fractions = model(percent_formatted(x=[0.01, 0.02, 0.07], y=[1, 2, 7]), None)
    assert fractions({"x": "3%"}) == fractions({"x": 0.03}) == close([3])
    assert fractions(percent_formatted(x=[0.03])) == close([3])
    with pytest.raises(DataError, match="no percent sign"):
        model(["0.01", "0.02", "0.07"], [1, 2, 7])({"x": "3%"})


def test_minutes_and_seconds(model):
    predict = model(["45:00", "54:00", "58:30", "1:03:00"], [45.0, 54.0, 58.5, 63.0])
    assert predict({"x": "50:30"}) == close([50.5])


def test_codes_that_have_lost_their_zeros(model):
    predict = model(["08001", "17002"] * 2, [1, 5, 3, 7])
    assert predict({"x": [8001, 17002]}) == predict({"x": ["08001", "17002"]}) == close([2, 6])


def test_the_command_remembers(sheet, tmp_path):
    path, saved = sheet(["$1", "$2", "$4", "999"], y=[1, 2, 4, 0]), tmp_path / "model.json"
    run("fit", path, "y ~ x", "--missing", "999", "--save", saved)
    estimates = [row["estimate"] for row in run_json("predict", saved, path)["predictions"]]
    assert estimates == close([1, 2, 4, None])
    assert "were in $" in run("predict", saved, "--at", "x=3 €").stderr


def test_an_accumulator_remembers():
    def rows(sign):
        return {"x": [f"{sign}1", f"{sign}2", f"{sign}4", "-99"], "y": [1, 2, 5, 0]}

    dollars = bh.Accumulator("y ~ x").update(bh.read(rows("$"), missing=-99))
    assert dollars.update(rows("$")).n == 6
    with pytest.raises(DataError, match=r"were in \$"):
        dollars.update(rows("€"))
    with pytest.raises(DataError, match="cannot be merged"):
        dollars.merge(bh.Accumulator("y ~ x").update(rows("€")))
