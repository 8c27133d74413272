from fractions import Fraction

import numpy as np
import pytest
from exact import exact_fit, fewest_digits

import betahat as bh


def aliased(fit):
    table = fit.coefficients
    return table.filter(table["estimate"].is_null())["term"].to_list()


def saved_with_15_digits(values):
    return np.array([float(f"{value:.15g}") for value in values])


DEPENDENCIES = {
    "rounded sum": lambda a, b: (a, b, a + b),
    "15 digits": lambda a, b: tuple(map(saved_with_15_digits, (a, b, a / 3 + b))),
    "float32": lambda a, b: tuple(v.astype(np.float32) for v in (a, b, a + b)),
    "duration": lambda a, b: (1.7e9 + a, 1.7e9 + a + 50 * b, 50 * b),
    "constant": lambda a, b: (a, b, np.full(len(a), 0.1)),
    "nearly constant": lambda a, b: (a, b, np.where(a > 0, 0.1 + 0.2, 0.3)),
    "zeros": lambda a, b: (a, b, 0 * a),
    "extreme units": lambda a, b: (a * 1e150, b * 1e-150, a + b),
}


@pytest.mark.parametrize("rows", [30, 60_000])
@pytest.mark.parametrize("name", DEPENDENCIES)
def test_the_later_of_dependent_columns_is_named(name, rows):
    a, b, y = np.random.default_rng(1).normal(size=(3, rows))
    data = dict(zip("abc", DEPENDENCIES[name](a, b), strict=True)) | {"y": y}
    fit = bh.fit("y ~ a + b + c", data, brief=True)
    assert aliased(fit) == ["c"]
    assert fit.df_resid == rows - 3
    assert any(f.code == "aliased" and "c cannot be estimated" in f.message for f in fit.findings)
    without = bh.fit("y ~ a + b", data).coefficients["estimate"]
    np.testing.assert_allclose(fit.coefficients["estimate"][:3], without, rtol=1e-9)


@pytest.mark.parametrize("values", [[1990, 2000, 2017], [0.1, 0.7, 1.3], [np.e, np.pi, 5 / 3]])
def test_three_values_carry_no_cube(values):
    rng = np.random.default_rng(2)
    data = {"x": rng.choice(values, 50), "y": rng.normal(size=50)}
    assert aliased(bh.fit("y ~ x + x^2 + x^3 + x^4", data)) == ["x^3", "x^4"]


def test_whole_numbers_that_differ_by_one_are_kept():
    rng = np.random.default_rng(3)
    a = rng.integers(10**13, 10**14, 40).astype(float)
    b, y = a + (np.arange(40) == 7), rng.normal(size=40)
    fit = bh.fit_arrays(np.column_stack([a, b]), y)
    assert fewest_digits(fit, exact_fit([np.ones(40), a, b], y)) >= 12


@pytest.mark.parametrize("seed", range(3))
def test_many_columns_agree_with_exact_arithmetic(seed):
    """Past 50 columns another solver takes over."""
    rng = np.random.default_rng(seed)
    x = rng.integers(-9, 9, size=(90, 54)).astype(float)
    x[:, 5] = 1e7 * x[:, 4] + x[:, 5]
    x[:, 9] += 1e12
    x[:, 20] = x[:, 5] - 1e7 * x[:, 4] + x[:, 9]
    x[:, 31] = 0
    x[:, 40] = 1e5 * x[:, 39] + x[:, 5] + (np.arange(90) == seed)
    x[:, 53] = x[:, 40] - x[:, 2]
    y = rng.integers(-99, 99, 90).astype(float)
    fit = bh.fit_arrays(x, y)
    assert aliased(fit) == ["x21", "x32", "x54"]
    assert fewest_digits(fit, exact_fit([np.ones(90), *x.T], y)) >= 13


def test_a_nested_factor_is_aliased_among_many_levels():
    rng = np.random.default_rng(4)
    school = rng.integers(120, size=6000)
    data = {"school": school, "town": school // 10, "x": rng.normal(size=6000)}
    data["y"] = data["x"] + school / 50 + rng.normal(size=6000)
    fit = bh.fit("y ~ C(school) + C(town) + x", data)
    assert aliased(fit) == [f"town[{k}]" for k in range(1, 12)]
    x, y = (
        v - (np.bincount(school, v) / np.bincount(school))[school] for v in (data["x"], data["y"])
    )
    assert fit.coefficients["estimate"][-1] == pytest.approx(x @ y / (x @ x), rel=1e-12)


@pytest.mark.parametrize("rows", [20, 60_000])
def test_a_computed_response_is_a_perfect_fit_without_tests(rows):
    x = np.random.default_rng(5).normal(size=(rows, 3))
    fit = bh.fit_arrays(x, x @ [0.1, 2, -3] + 7)
    assert fit.coefficients["estimate"].to_list() == pytest.approx([7, 0.1, 2, -3], rel=1e-13)
    assert fit.coefficients["p_value"].null_count() == 4
    assert fit.f is None
    assert "perfect_fit" in [finding.code for finding in fit.findings]


@pytest.mark.parametrize("rows", [20, 60_000])
def test_shares_that_add_up_to_one_span_the_constant(rows):
    rng = np.random.default_rng(6)
    x, y = rng.dirichlet([2, 3, 4], rows), 9 + rng.normal(size=rows)
    spanning, usual = bh.fit_arrays(x, y, intercept=False), bh.fit_arrays(x[:, 1:], y)
    assert (spanning.df_model, spanning.r_squared) == pytest.approx((2, usual.r_squared), rel=1e-9)


def test_powers_and_products_of_inexact_values_far_from_zero_are_kept():
    rng = np.random.default_rng(7)
    t, z, y = 1.7e9 + 30 * rng.normal(size=60), rng.normal(size=60), rng.normal(size=60)
    fit = bh.fit("y ~ z * (t + t^2)", {"t": t, "z": z, "y": y})
    t, z = (np.array(list(map(Fraction, values))) for values in (t, z))
    assert fewest_digits(fit, exact_fit([t**0, z, t, t**2, z * t, z * t**2], y)) >= 12


def test_products_of_dependent_columns_are_still_aliased():
    a, b, z, y = np.random.default_rng(8).normal(size=(4, 60))
    fit = bh.fit(
        "y ~ z * (a + b + c) + a^2 + b^2 + I(a * b) + c^2",
        {"a": a, "b": b, "c": a + b, "z": z, "y": y},
    )
    assert aliased(fit) == ["c", "c^2", "z:c"]


def test_tiny_noise_beside_a_float32_predictor_is_real():
    rng = np.random.default_rng(3)
    x, noise = rng.normal(100, size=50).astype(np.float32), 1e-9 * rng.normal(size=50)
    fit = bh.fit_arrays(x, 2 * x.astype(float) + noise, brief=True)
    assert "perfect_fit" not in [finding.code for finding in fit.findings]
    left = noise - np.polyval(np.polyfit(x.astype(float), noise, 1), x.astype(float))
    assert fit.sigma == pytest.approx(np.sqrt(left @ left / 48), rel=1e-3)


def test_a_product_of_mostly_empty_cells_fits_each_cell_its_mean():
    rng = np.random.default_rng(3)
    a, b = rng.integers(0, 14, (2, 90))
    y, cells = rng.normal(size=90), a * 14 + b
    fit = bh.fit("y ~ C(a) * C(b)", {"y": y, "a": a, "b": b}, brief=True)
    assert fit.df_resid == 90 - len(set(cells))
    means = [y[cells == cell].mean() for cell in cells]
    assert fit.predict({"a": a, "b": b})["estimate"].to_list() == pytest.approx(means, rel=1e-12)


@pytest.mark.parametrize("heavy", [1e60, 2.0**400])
def test_a_column_that_only_lost_rows_vary_is_not_called_aliased(heavy):
    x, y = np.random.default_rng(9).normal(size=(2, 60))
    x[:5] = 1
    with pytest.raises(bh.BetahatError, match="lighter rows are lost"):
        bh.fit_arrays(x, y, weights=np.where(np.arange(60) < 5, heavy, 1))


def test_an_exact_dependency_is_aliased_under_lopsided_weights():
    x, y = np.random.default_rng(9).integers(99, size=(2, 60))
    data = {"y": y, "a": x / 10, "b": 3 * x / 10, "w": np.where(np.arange(60) < 5, 3e14, 1)}
    assert aliased(bh.fit("y ~ a + b", data, weights="w", brief=True)) == ["b"]
