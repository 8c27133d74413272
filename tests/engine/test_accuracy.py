"""Twelve digits against exact arithmetic, on the default path, for data too large to be 'small'."""

from fractions import Fraction

import numpy as np
import pytest
from exact import digits, exact_fit, fewest_digits

import betahat as bh
from betahat.engine import fast
from betahat.engine.sums import FAST

ROWS = 45_000


def plain(rng, x):
    return x, x @ [1, -2, 3] + 4 + rng.normal(size=len(x))


def timestamps(rng, x):
    y = plain(rng, x)[1]
    x[:, 0] = 1.7e9 + 30 * x[:, 0]
    x[:, 1] = np.rint(1.7e12 + 1e4 * x[:, 1])
    return x, y


def collinear(rng, x):
    x[:, 1] = x[:, 0] + 1e-7 * x[:, 1]
    return plain(rng, x)


def quiet(rng, x):
    return x, x @ [1, -2, 3] + 4 + 1e-10 * rng.normal(size=len(x))


def huge_and_tiny(rng, x):
    return x * [1e150, 1e-150, 1], plain(rng, x)[1]


def tiny_response(rng, x):
    return x * [1e-200, 1, 1e100], plain(rng, x)[1] * 1e-170


def sorted_and_discrete(rng, x):
    x = np.sort(np.where(x > 0, np.pi, 0.1), axis=0) + [0, 0, 1] * rng.normal(size=x.shape)
    return x, np.where(plain(rng, x)[1] > 3, np.e, 0.3)


def late_giant(rng, x):
    x[-3] = [1e9, -3e8, 2]
    return plain(rng, x)


def everything(rng, x):
    x[:, 1] = x[:, 0] + 1e-7 * x[:, 1]
    y = quiet(rng, x)[1]
    return (x + np.array([0, 0, 1e6])) * [1e150, 1e-150, 1], y


KINDS = [plain, timestamps, collinear, quiet, huge_and_tiny, tiny_response]
KINDS += [sorted_and_discrete, late_giant, everything]


@pytest.mark.parametrize("variant", ["arrays", "weighted", "origin"])
@pytest.mark.parametrize("kind", KINDS)
def test_awkward_data(kind, variant):
    rng = np.random.default_rng([KINDS.index(kind), len(variant)])
    x, y = kind(rng, rng.normal(size=(ROWS, 3)))
    weights = rng.uniform(0.1, 9, ROWS) if variant == "weighted" else None
    intercept = variant != "origin"
    fit = bh.fit_arrays(x, y, weights=weights, intercept=intercept)
    exact = exact_fit([*[np.ones(ROWS)] * intercept, *x.T], y, weights)
    assert fewest_digits(fit, exact) >= 12
    assert digits(fit.sigma, exact.sigma) >= 12


@pytest.mark.parametrize("seed", range(12))
def test_random_mixtures_of_trouble(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(ROWS, 3))
    x[:, 2] = x[:, 1] + 10.0 ** rng.uniform(-7, 0) * x[:, 2]
    y = x @ rng.normal(size=3) + 10.0 ** rng.uniform(-10, 1) * rng.normal(size=ROWS)
    x = (x + 10.0 ** rng.uniform(-3, 4, 3)) * 10.0 ** rng.uniform(-150, 150, 3) ** (seed % 2)
    fit = bh.fit("y ~ a + b + c", {"y": y, **dict(zip("abc", x.T, strict=True))})
    assert fewest_digits(fit, exact_fit([np.ones(ROWS), *x.T], y)) >= 12


@pytest.mark.parametrize("apart", [0.3, 0.1, 0.03, 3e-4, 1e-4, 3e-7, 1e-7])
def test_a_few_rows_repeated_many_times(apart):
    """Their rounding errors pile up instead of cancelling."""
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x, counts = rng.normal(size=(8, 3)), rng.integers(20_000, 40_000, 8)
        x[:, 1] = x[:, 0] + apart * x[:, 1]
        x += 5
        y = x[:, 0] + x[:, 2] + rng.normal(size=8)
        fit = bh.fit_arrays(np.repeat(x, counts, axis=0), np.repeat(y, counts))
        exact = exact_fit([np.ones(8), *x.T], y, counts)
        errors = np.array(exact.std_errors) * np.sqrt(4 / (counts.sum() - 4))
        assert fewest_digits(fit, exact._replace(std_errors=errors.tolist())) >= 12


@pytest.mark.parametrize("seed", range(4))
def test_a_few_rows_outweigh_the_rest(seed):
    rng = np.random.default_rng(seed)
    x, y = plain(rng, rng.standard_cauchy(size=(ROWS, 3)))
    weights = np.exp(8 * rng.normal(size=ROWS))
    fit = bh.fit_arrays(x, y, weights=weights)
    assert fewest_digits(fit, exact_fit([np.ones(ROWS), *x.T], y, weights)) >= 12


def test_ordinary_data_stay_in_the_fast_tier():
    rng = np.random.default_rng(1)
    x = rng.normal(50, 3, size=(200_000, 6))
    y = x @ [100, 0, -3, 0, 0.5, 7] + rng.normal(size=len(x))
    assert bh.fit_arrays(x, y).analysis.fit.sums.slices == 0


def test_a_wide_model_with_a_strong_signal_is_refined():
    rng = np.random.default_rng(2)
    x, slopes = rng.normal(size=(3000, 300)), np.arange(1.0, 301) / 16
    noise = rng.normal(size=3000)
    x = np.rint(x * 64) / 64  # so that x @ slopes is exact, and only the noise is left to fit
    noise = np.rint(noise * 2**20) / 2**20
    fit = bh.fit_arrays(x, x @ slopes + noise)
    with_ones = np.column_stack([np.ones(3000), x])
    change, squares, *_ = np.linalg.lstsq(with_ones, noise)
    assert fit.analysis.fit.sums.slices == 0
    assert fit.ss_resid == pytest.approx(squares[0], rel=1e-12)
    np.testing.assert_allclose(
        fit.coefficients["estimate"], change + np.append(0, slopes), rtol=1e-12
    )


@pytest.mark.parametrize("rows", [40, ROWS])
def test_a_calendar_year_to_the_sixth_power_is_kept(rows):
    rng = np.random.default_rng(3)
    year, y = rng.integers(1990, 2021, rows), rng.normal(size=rows)
    fit = bh.fit("y ~ " + " + ".join(f"year^{k}" for k in range(1, 7)), {"year": year, "y": y})
    powers = [[int(value) ** k for value in year] for k in range(7)]
    assert fewest_digits(fit, exact_fit([np.array(p, object) for p in powers], y)) >= 12


@pytest.mark.parametrize("levels", [3, 24])
def test_factors_with_products(levels):
    rng = np.random.default_rng(levels)
    rows = 12_000 if levels > 3 else ROWS
    g, x = rng.integers(levels, size=rows), 1e5 + rng.normal(size=rows)
    y = g + x * (1 + g / 9) + rng.normal(size=rows)
    fit = bh.fit("y ~ x * C(g)", {"y": y, "x": x, "g": g}).coefficients
    # Each level has its own line, so the first and any other level can be solved apart.
    first, last = (
        exact_fit([np.ones((g == k).sum()), x[g == k]], y[g == k]) for k in (0, levels - 1)
    )
    got = dict(zip(fit["term"], fit["estimate"], strict=True))
    assert digits(got["x"], first.coefficients[1]) >= 13
    assert digits(got["x"] + got[f"x:g[{levels - 1}]"], last.coefficients[1]) >= 13
    assert digits(got["(Intercept)"], first.coefficients[0]) >= 13


@pytest.mark.parametrize("stacked", [0, 128])
def test_sums_in_runs_for_other_blas_keep_their_digits(stacked, monkeypatch):
    monkeypatch.setattr(fast, "is_openblas", lambda: False)
    monkeypatch.setattr(fast, "_STACKED_COLUMNS", stacked)
    x, z, noise = np.random.default_rng(6).normal(3, size=(3, 60_011))
    fit = bh.fit_arrays(np.column_stack([x, z]), y := x - z + noise)
    assert fit.analysis.fit.sums.slices == FAST
    assert fewest_digits(fit, exact_fit([np.ones(len(y)), x, z], y)) >= 12


def test_decimals_in_a_large_file_count_as_typed(tmp_path):
    rng = np.random.default_rng(4)
    rows = 70_000
    stamps = [f"{1767225600 + t:.3f}" for t in rng.uniform(0, 2, rows)]
    readings = [f"{3 * (float(s) - 1767225600) + rng.normal():.2f}" for s in stamps]
    path = tmp_path / "log.csv"
    path.write_text("t,y\n" + "\n".join(map(",".join, zip(stamps, readings, strict=True))) + "\n")
    t, y = (np.array(list(map(Fraction, cells))) for cells in (stamps, readings))
    assert fewest_digits(bh.fit("y ~ t", path), exact_fit([np.ones(rows), t], y)) >= 14


def test_decimals_that_a_sample_misses_count_as_typed_too(tmp_path):
    rng = np.random.default_rng(4)
    rows = 70_000
    stamps = [str(1767225600 + t) for t in rng.integers(3, size=rows)]
    stamps[40:400] = [f"{stamp}.3" for stamp in stamps[40:400]]
    readings = [f"{3 * (float(s) - 1767225600) + rng.normal():.0f}" for s in stamps]
    path = tmp_path / "log.csv"
    path.write_text("t,y\n" + "\n".join(map(",".join, zip(stamps, readings, strict=True))) + "\n")
    t, y = (np.array(list(map(Fraction, cells))) for cells in (stamps, readings))
    assert fewest_digits(bh.fit("y ~ t", path), exact_fit([np.ones(rows), t], y)) >= 14


def test_an_exact_zero_is_zero():
    fit = bh.fit("y ~ x + x^2", {"x": [-0.3, -0.1, 0, 0.1, 0.3], "y": [0.7, 0.2, 0.3, 0.2, 0.7]})
    assert fit.coefficients["estimate"][1] == 0
