"""A finding says in JSON what it concerns, and its remedies run as they stand."""

import numpy as np
import pytest
from support import close

import betahat as bh

random = np.random.default_rng(8)
x, z, e = random.uniform(1, 9, 120), *random.normal(size=(2, 120))
PLAIN = {"y": x + z + e, "x": x, "z": z, "t": np.arange(120)}
FAULTS = {
    "nonlinearity": ({"y": x**2 + e}, {}, ["x"], []),
    "heteroscedasticity": ({"y": z + e * x**2}, {}, ["x"], []),
    "outlier": ({"y": x + e + 30 * (np.arange(120) == 6)}, {}, ["y"], [7]),
    "collinearity": ({"z": x + z / 100}, {}, ["x", "z"], []),
    "aliased": ({"z": 2 * x}, {}, ["z"], []),
    "autocorrelation": ({"y": x + e.cumsum()}, {"order": "t"}, ["t"], []),
    "reading": ({"x": np.where(np.arange(120) < 5, 999, x.round(1))}, {}, ["x"], []),
}


@pytest.mark.parametrize("code", FAULTS)
def test_columns_rows_and_remedies(code):
    changed, options, columns, rows = FAULTS[code]
    data = PLAIN | changed
    findings = bh.fit("y ~ x + z", data, **options).to_dict()["findings"]
    finding = next(each for each in findings if each["code"] == code)
    assert (sorted(finding["columns"]), finding["rows"]) == (columns, rows)
    assert finding["remedies"]
    for remedy in finding["remedies"]:
        assert bh.fit(remedy["formula"] or "y ~ x + z", data, **remedy["options"]).n > 100


def test_the_values_are_the_figures_that_the_message_rounds():
    near = x + z / 100
    findings = bh.fit("y ~ x + z", PLAIN | {"z": near}).findings
    values = next(each.values for each in findings if each.code == "collinearity")
    assert values["ratio"] == close((1 - np.corrcoef(x, near)[0, 1] ** 2) ** -0.5, 1e-8)


def test_a_groups_finding_keeps_its_own_values():
    gaps = PLAIN | {"x": np.where(np.arange(120) < 3, np.nan, x), "g": np.arange(120) // 60}
    (finding,) = bh.fit_by("y ~ x", gaps, by="g", brief=True).findings
    assert (finding.values["count"], finding.values["gaps"]) == (3, [{"count": 3, "column": "x"}])


def test_a_row_that_rules_the_fit_is_named_even_if_a_curve_could_reach_it():
    far = np.append(x[:-1], 60)
    findings = bh.fit("y ~ x", {"x": far, "y": far - far**2 / 70 + e / 4}).findings
    assert [each.rows for each in findings if each.code == "influence"] == [(120,)]
