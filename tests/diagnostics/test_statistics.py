"""Tests and measures against SciPy, closed forms and plain refitting."""

import numpy as np
import pytest
from scipy import stats
from support import EXAMPLES

import betahat as bh
from betahat.diagnostics import measures
from betahat.diagnostics.checks import serial_correlation
from betahat.diagnostics.checks.durbin_watson import below_zero
from betahat.diagnostics.checks.normality import shapiro_wilk


def made(n, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=n) + 3, np.arange(n) / n
    return {"y": 1 + a + b + rng.normal(size=n), "a": a, "b": b + a / 5, "w": rng.uniform(1, 3, n)}


def left_over(y, *columns):
    x = np.column_stack(columns)
    return y - x @ np.linalg.lstsq(x, y)[0]


@pytest.mark.parametrize("n", [3, 4, 5, 6, 11, 12, 100, 5000])
def test_shapiro_wilk(n):
    values = np.random.default_rng(n).gamma(30, size=n)
    assert shapiro_wilk(values)[:2] == pytest.approx(tuple(stats.shapiro(values)), rel=1e-4)


def test_past_5000_rows_normality_is_by_jarque_and_bera():
    fit = bh.fit("y ~ a + b", made(5001))
    test, expected = (
        fit.to_dict()["tests"]["shapiro_wilk"],
        stats.jarque_bera(fit.rows()["residual"]),
    )
    assert test["method"] == "jarque_bera"
    assert (test["statistic"], test["p_value"]) == pytest.approx(tuple(expected))
    assert "Jarque-Bera" in fit.text()


@pytest.mark.parametrize(("above", "below"), [(1, 1), (1, 2), (5, 3), (60, 40), (500, 400)])
@pytest.mark.parametrize("ratio", [1e-3, 0.4, 1, 30])
def test_imhofs_integral_gives_the_f_distribution_even_in_its_tail(above, below, ratio):
    weights = np.r_[np.ones(above) / above, -np.ones(below) * ratio / below]
    assert below_zero(weights) == pytest.approx(stats.f.cdf(ratio, above, below), 1e-8, 1e-300)


@pytest.mark.parametrize("seed", range(3))
def test_durbin_watsons_approximate_p_is_near_the_exact_one(seed, monkeypatch):
    exact = bh.fit("y ~ a + b", made(600, seed)).to_dict()["tests"]["durbin_watson"]
    monkeypatch.setattr(serial_correlation, "MOST_FOR_EXACT", 0)
    near = bh.fit("y ~ a + b", made(600, seed)).to_dict()["tests"]["durbin_watson"]
    assert (exact["method"], near["method"]) == ("exact", "beta")
    assert near["p_value"] == pytest.approx(exact["p_value"], abs=5e-4)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weights", [None, "w"])
def test_weighted_and_origin_models_against_their_auxiliary_regressions(intercept, weights):
    data, ones = made(50), np.ones(50)
    tests = bh.fit(f"y ~ {intercept:d} + a + b", data, weights=weights).to_dict()["tests"]
    root = np.sqrt(data["w"]) if weights else ones
    x = [root * column for column in (ones, data["a"], data["b"])[not intercept :]]
    u = left_over(root * data["y"], *x)
    fitted = data["y"] - u / root
    bent = left_over(u, *x, root * fitted**2, root * fitted**3)
    expected = {
        "breusch_pagan": 50
        * (1 - left_over(u**2, ones, data["a"], data["b"]).var() / np.var(u**2)),
        "breusch_godfrey": 50 * (1 - np.sum(left_over(u, *x, np.r_[0, u[:-1]]) ** 2) / (u @ u)),
        "durbin_watson": np.sum(np.diff(u) ** 2) / (u @ u),
        "reset": (u @ u / (bent @ bent) - 1) * (48 - len(x)) / 2,
    }
    assert {name: tests[name]["statistic"] for name in expected} == pytest.approx(expected)


def test_correlations_descriptives_and_condition_indices():
    data, ones = made(30), np.ones(30)
    fit = bh.fit("y ~ a + b", data)
    result, (y, a, b, _) = fit.to_dict(), data.values()
    own, rest = left_over(a, ones, b), left_over(y, ones, b)
    expected = [np.corrcoef(*pair)[0, 1] for pair in ((a, y), (own, rest), (own, y))]
    assert list(result["correlations"][0].values())[1:] == pytest.approx(expected)
    assert result["correlation_matrix"] == pytest.approx(np.corrcoef([a, b, y]))
    assert result["descriptives"][-1] == pytest.approx(
        {"term": "y", "mean": y.mean(), "sd": y.std(ddof=1)}
    )
    r = abs(np.corrcoef(a, b)[0, 1])
    assert result["condition_indices"] == pytest.approx([1, np.sqrt((1 + r) / (1 - r))])
    x = np.column_stack([ones, a, b])
    x /= np.linalg.norm(x, axis=0)
    values, vectors = np.linalg.eigh(x.T @ x)
    shares = (vectors**2 / values).T[::-1]
    uncentred = measures.conditioning(fit.analysis.fit, centred=False)
    assert uncentred.eigenvalues == pytest.approx(values[::-1])
    assert uncentred.proportions == pytest.approx(shares / shares.sum(axis=0))


def test_what_is_undefined_at_leverage_one_is_null():
    row = bh.fit("cost ~ age + hours", EXAMPLES / "computers.csv").rows().row(2, named=True)
    assert (row["row"], row["leverage"], row["residual"]) == (4, 1, 0)
    assert {row[name] for name in list(row)[7:]} == {None}


def test_a_dropped_row_keeps_its_place_and_the_inputs_their_values():
    data = made(8) | {"residual": list("abcdefgh")}
    data["a"][2], data["w"][5] = np.nan, 0
    rows = bh.fit("y ~ a", data, weights="w").rows()
    assert rows["row"].to_list() == list(range(1, 9))
    assert rows["cooks_d"].is_null().arg_true().to_list() == [2, 5]
    assert rows["residual_input"].to_list() == data["residual"]


def test_rows_refuse_data_that_have_changed():
    data = made(300_000)
    fit = bh.fit_arrays(data["a"], data["y"])
    data["y"] += data["w"]
    with pytest.raises(bh.BetahatError, match="changed"):
        fit.rows()


@pytest.mark.parametrize("weights", [None, "w"])
def test_breusch_pagan_is_not_made_of_rounding_noise(weights):
    """Without an intercept, a timestamp is all but the constant that the test adds."""
    rng = np.random.default_rng(1)
    data = {"y": rng.normal(size=30), "x": 1.7e9 + np.arange(30), "w": rng.uniform(1, 2, 30)}
    assert bh.fit("y ~ 0 + x", data, weights=weights).tests["breusch_pagan"]["statistic"] is None
