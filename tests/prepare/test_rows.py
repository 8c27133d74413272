"""Every way in counts rows alike, and leaves out the same ones."""

import pytest
from support import close, run, run_json

import betahat as bh

NAMES = ["Ann", "Smith, Jo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ida", "Jan", "Kit", "Lou"]
Y = [1.1, 1.9, 3.2, 3.9, 5.1, 6.2, 40, 7.8, 9.1, 10.2, 10.9, 12.1]


@pytest.fixture
def data(tmp_path):
    lines = (
        f'"{name}",{k},{1000 + k},{k},{y}\n'
        for k, (name, y) in enumerate(zip(NAMES, Y, strict=True), 1)
    )
    (path := tmp_path / "d.csv").write_text("A study\n\nname,case,key,x,y\n" + "".join(lines))
    return path


def slope_without(*places):
    kept = [k for k in range(12) if k not in places]
    return bh.fit("y ~ x", {"x": [k + 1 for k in kept], "y": [Y[k] for k in kept]}).coefficients[
        "estimate"
    ][1]


@pytest.mark.parametrize(
    ("options", "places"),
    [
        (["--exclude=4,10"], [0, 6]),
        (["--exclude=4, 10", "--exclude=5"], [0, 1, 6]),
        (["--id=name", "--exclude=Gus"], [6]),
        (["--id=name", "--exclude=Smith, Jo"], [1]),
        (["--id=name", "--exclude=Ann,Gus,5"], [0, 1, 6]),
        (["--id=key", "--exclude=1007"], [6]),
        (["--id=case", "--exclude=7"], [3]),
        (["--id=case", "--exclude=case=7"], [6]),
    ],
)
def test_rows_are_excluded_by_number_or_name(data, options, places):
    found = run_json("fit", data, "y ~ x", "--brief", *options)
    assert found["coefficients"][1]["estimate"] == close(slope_without(*places))
    assert sorted(place + 4 for place in places) in [each["rows"] for each in found["findings"]]


def test_a_number_that_is_also_an_id_says_how_it_was_taken(data):
    assert '--exclude "case=7"' in run("fit", data, "y ~ x", "--id=case", "--exclude=7").stdout


@pytest.mark.parametrize(
    ("options", "said"),
    [(["--exclude=Gus"], "--id"), (["--id=name", "--exclude=Guss"], "No row has “Guss” in name")],
)
def test_a_name_that_is_no_row_is_refused(data, options, said):
    assert said in run("fit", data, "y ~ x", *options).stderr


@pytest.mark.parametrize("before", ["", "SELECT IF x > 1.\nSORT CASES BY y (D).\n"])
def test_syntax_calls_a_row_what_fit_does(data, before):
    regression = (
        "REGRESSION /DEPENDENT y /METHOD=ENTER x /CASEWISE OUTLIERS(2) /RESIDUALS ID(name)."
    )
    (syntax := data.with_name("a.sps")).write_text(before + regression)
    for fit in (bh.fit("y ~ x", data), bh.run_syntax(syntax, data).models[0]):
        assert [each.rows for each in fit.findings if each.code == "outlier"] == [(10,)]
    listed = [line.split() for line in run("spss", syntax, "--data", data).stdout.splitlines()]
    assert ["10", "Gus"] in [words[:2] for words in listed]


@pytest.mark.parametrize("at", ["x=100", "x=abc", "x=0"])
def test_a_given_point_is_no_row(data, at):
    result = run("fit", data, "y ~ log(x)", "--brief", "--at", at)
    said = " ".join((result.stdout + result.stderr).split())
    assert "in the given point" in said
    assert "row 1" not in said


def test_a_moment_names_its_own_row():
    moments = [f"2020-01-{1 + k // 2:02} {12 * (k % 2):02}:00:00" for k in range(1, 13)]
    data = {"t": moments, "x": list(range(12)), "y": Y}
    assert "2020-01-04 12:00:00 (row 7)" in bh.fit("y ~ x", data, id="t").findings[0].message
    assert bh.fit("y ~ x", data, id="t", exclude="2020-01-04 12:00:00").findings[0].rows == (7,)


def test_a_split_into_mostly_single_cases_fits_the_rest(tmp_path):
    (syntax := tmp_path / "a.sps").write_text("SPLIT FILE BY g.\nREGRESSION /DEP y /ENTER x.")
    data = {"g": [0] * 12 + list(range(1, 201)), "x": list(range(1, 213)), "y": Y + [1] * 200}
    found = bh.run_syntax(syntax, data, brief=True).to_dict()
    assert len(found["unfitted"]) == 200
    assert found["models"][0]["coefficients"][1]["estimate"] == close(slope_without())


def test_a_whole_float_is_a_row_number_and_the_note_names_the_row(data):
    findings = bh.fit("y ~ x", data, id="name", exclude=[13.0], brief=True).findings
    assert findings[0].message == "Row 13 was excluded by request. That leaves out Jan (row 13)."
