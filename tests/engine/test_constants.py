"""Exact dependencies among repeated decimals, whose rounding errors pile up and never cancel."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from summation import ORDERS

import betahat as bh
from betahat.engine import precise, wide
from betahat.engine.block import ModelRows
from betahat.engine.solve import solve
from betahat.engine.sums import FAST, MOST_SLICES


def aliased(fit):
    return fit.coefficients.filter(pl.col("estimate").is_null())["term"].to_list()


def made(rows, constant=0.1):
    """`a`, `b` and `total` are decimals with few values, and `a` + `b` is exactly `total`."""
    rng = np.random.default_rng(rows)
    (x, y), (a, b), g = rng.normal(size=(2, rows)), rng.integers(3, size=(2, rows)), np.arange(rows)
    columns = {"y": y, "x": x, "c": np.full(rows, constant), "w": 0.3 + g % 2, "g": g % 5 // 2}
    columns |= {"a": (1 + 3 * a) / 10, "b": (33 + b) / 10, "total": (34 + 3 * a + b) / 10}
    return pl.DataFrame(columns)


def accumulated(formula, data, rows):
    accumulator = bh.Accumulator(formula)
    for batch in data.iter_slices(rows):
        accumulator.update(batch)
    return accumulator.fit()


WAYS = {
    "plain": lambda data: bh.fit("y ~ x + c", data),
    "weighted": lambda data: bh.fit("y ~ x + c", data, weights="w"),
    "dummies": lambda data: bh.fit("y ~ 0 + C(g) + c", data),
    "accumulated": lambda data: accumulated("y ~ x + c", data, 59_000),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("rows", "constant"), [(5000, 0.1), (60_000, 3.3), (60_000, 0.7)])
def test_a_constant_is_aliased(rows, constant, way):
    fit = WAYS[way](made(rows, constant))
    assert aliased(fit) == ["c"]
    assert fit.coefficients["std_error"].max() < 0.1


def test_a_constant_is_aliased_in_many_rows():
    assert aliased(bh.fit("y ~ c", made(300_000))) == ["c"]


@pytest.mark.parametrize("rows", [5000, 45_000])
def test_a_total_of_decimals_is_aliased(rows):
    data, formula = made(rows), "y ~ a + b + total"
    assert aliased(bh.fit(formula, data)) == aliased(accumulated(formula, data, rows)) == ["total"]


@pytest.mark.parametrize("levels", [12, 70])
def test_decimals_that_dummies_add_up_to_are_aliased(levels):
    """These are summed cell by cell, and past 50 columns another solver takes over."""
    data = made(20_000).with_columns(g=pl.int_range(pl.len()) % levels)
    data = data.with_columns(dose=(data["g"].to_numpy() % 7 + 1) * 33 / 10)
    assert aliased(bh.fit("y ~ C(g) + dose + x + c", data, weights="w")) == ["dose", "c"]


def test_a_constant_is_aliased_after_very_many_merges():
    block = ModelRows(np.full((1, 3), 0.1), np.array([0.3, 0.7, 3.3]), weights=np.full(3, 0.7))
    sums = one = precise.precise_sums(block, MOST_SLICES)
    for _ in range(4999):
        sums = sums.merge(one)
    first, total = (sum(as_fractions(each.gram)) for each in (one, sums))
    assert (abs(total - 5000 * first) <= np.outer(sums.noise, sums.noise)).all()
    assert solve(sums, range(3)).aliased.tolist() == [False, True]


@pytest.mark.parametrize("formula", ["y ~ a", "y ~ 0 + a", "y ~ 0 + C(many)"])
@pytest.mark.parametrize("constant", [0.1, 3.3])
def test_a_constant_response_is_refused(formula, constant):
    data = made(70_000, constant).with_columns(y="c", many=pl.int_range(pl.len()) % 12)
    with pytest.raises(bh.BetahatError, match=f"is {constant} in every row"):
        bh.fit(formula, data)


@pytest.mark.parametrize("rows", [5000, 55_000])
def test_a_perfect_fit_of_decimals_has_no_residual(rows):
    data = made(rows)
    for fit in (bh.fit("total ~ a + b", data), accumulated("total ~ a + b", data, rows)):
        assert fit.sigma == 0
        assert fit.coefficients["estimate"].to_list() == pytest.approx([0, 1, 1], abs=1e-15)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("terms", ["c + x", "C(g)"])
def test_a_model_without_an_intercept_spans_the_constant(terms, weights):
    data = made(70_000)
    fit = bh.fit(f"y ~ 0 + {terms}", data, weights=weights)
    usual = bh.fit(f"y ~ {terms.removeprefix('c + ')}", data, weights=weights)
    assert (fit.df_model, fit.f) == pytest.approx((usual.df_model, usual.f), rel=1e-6)


@pytest.mark.parametrize("terms", ["c + x", "male + female + x"])
def test_ones_and_dummies_made_by_hand_stay_in_the_fast_tier(terms):
    data = made(70_000, 1.0).with_columns(male=pl.col("g") % 2, female=1 - pl.col("g") % 2)
    fit = bh.fit(f"y ~ 0 + {terms}", data)
    assert (fit.df_model, fit.analysis.fit.sums.slices) == (terms.count("+"), FAST)


def test_dummies_that_one_row_breaks_do_not_span_the_constant():
    x = np.eye(2)[np.arange(70_000) % 2]
    x[10, 0] += 2.0**-30
    assert bh.fit_arrays(x, made(70_000)["y"].to_numpy(), intercept=False).df_model == 2


@pytest.mark.parametrize("seed", range(4))
def test_shares_that_miss_one_by_a_little_do_not_span_the_constant(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.dirichlet([2, 3, 4], 45_000).round(10), 9 + rng.normal(size=45_000)
    assert bh.fit_arrays(x, y, intercept=False).df_model == 3


def test_a_constant_within_each_group_is_aliased():
    data = made(15_000).with_columns(c=pl.col("g").replace_strict([0, 1, 2], [0.1, 3.3, 0.7]))
    assert aliased(bh.fit_by("y ~ x + c", data, by="g", weights="w")) == ["c"] * 3


@pytest.mark.parametrize("rows", [5000, 40_000])
def test_smaller_models_keep_their_rank(rows):
    data = made(rows)
    compared = bh.compare(["y ~ a + b", "y ~ a + b + total + c"], data).to_dict()
    assert [model["df_resid"] for model in compared["models"]] == [rows - 3] * 2
    data = data.with_columns(pl.col("y") + 9 * pl.col("b") - 3 * pl.col("a"))
    chosen = bh.select("y ~ c + a + b + total", data)
    assert (chosen.model.df_resid, aliased(chosen.model)) == (rows - 3, [])


def test_lone_rows_and_levels_without_variance_have_no_robust_error():
    data = made(70_000).with_columns(lone=0.1 * (pl.int_range(pl.len()) == 9))
    data = data.with_columns(y=pl.when(g=0).then(0.1).otherwise("a"))
    fit = bh.fit("y ~ C(g) + lone", data, se="hc3", weights="w")
    assert fit.coefficients["std_error"].is_null().to_list() == [True, False, False, True]


def as_fractions(values):
    return np.frompyfunc(Fraction, 1, 1)(values)


@pytest.mark.parametrize("slices", [3, MOST_SLICES])
def test_precise_sums_are_the_same_to_the_bit_in_any_order(slices, monkeypatch):
    data = made(9000)
    block = ModelRows(
        data["x", "c", "a"].to_numpy().T, data["y"].to_numpy(), {}, data["w"].to_numpy()
    )
    usual = precise.precise_sums(block, slices).gram
    for order in ORDERS.values():
        monkeypatch.setattr(precise, "cross", order.cross)
        assert np.array_equal(precise.precise_sums(block, slices).gram, usual)


@pytest.mark.parametrize("slices", [1, 2, 4])
def test_the_bound_on_a_wide_product_holds(slices):
    a, b = (
        np.full((2, 2, 3000), 0.1) * [[[1], [-3.3]], [[2.0**-57], [2.0**-55]]],
        np.full(3000, 0.7),
    )
    found = sum(as_fractions(wide.product(a, [b[:, None]], slices)))[:, 0]
    error = abs(found - sum(as_fractions(a)) @ as_fractions(b))
    assert (error <= wide.product_error(3000, slices) * np.abs(a[0, :, 0]) * 0.7).all()
