import numpy as np
import pandas as pd
import pytest
from made_up import figures, mixed

import betahat as bh
from betahat.problems import DataChangedError

DATA = mixed()


def test_every_kind_of_table_gives_one_fit(tmp_path):
    DATA.write_csv(tmp_path / "data [1].csv")
    DATA.write_parquet(tmp_path / "data.parquet")
    sources = [DATA.lazy(), DATA.to_pandas(), DATA.to_arrow(), DATA.to_dict(as_series=False)]
    sources += [tmp_path / "data [1].csv", str(tmp_path / "data.parquet"), bh.read(DATA)]
    expected = figures(bh.fit("y ~ x * g", DATA))
    assert all(figures(bh.fit("y ~ x * g", source)) == expected for source in sources)


def test_attributes_are_the_json_keys():
    fit = bh.fit("y ~ x + g", DATA)
    whole = fit.to_dict()
    for key in ("formula", "n", "n_dropped", "df_model", "r", "sigma", "f_p_value", "bic", "tests"):
        assert getattr(fit, key) == whole[key]
    assert fit.coefficients.to_dicts() == whole["coefficients"]
    assert "<table" in fit._repr_html_()


@pytest.mark.parametrize("rows", [50, 150_000])
@pytest.mark.parametrize(
    "lay_out",
    [
        np.ascontiguousarray,
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        np.int32,
        np.float32,
        pd.DataFrame,
    ],
)
def test_arrays_in_any_layout(lay_out, rows):
    rng = np.random.default_rng(1)
    x = rng.integers(-50, 90, size=(rows, 3)).astype(float)
    y = x @ [1, 2, 3] + rng.normal(size=rows)
    y[7] = np.nan
    fit = bh.fit_arrays(lay_out(x), y)
    kept = np.delete(np.column_stack([np.ones(rows), x, y]), 7, axis=0)
    assert (fit.n, fit.coefficients["term"].to_list()) == (
        rows - 1,
        ["(Intercept)", "x1", "x2", "x3"],
    )
    expected = np.linalg.lstsq(kept[:, :-1], kept[:, -1])[0]
    np.testing.assert_allclose(fit.coefficients["estimate"], expected, atol=1e-11)
    assert fit.predict([[1, 2, 3]])["estimate"][0] == pytest.approx(expected @ [1, 1, 2, 3])


def test_arrays_take_weights_and_clusters_by_row():
    named = bh.fit("y ~ x + z", DATA, weights="w", cluster="g")
    arrays = bh.fit_arrays(
        DATA.select("x", "z"), DATA["y"], weights=DATA["w"], cluster=DATA["g"].to_list()
    )
    assert figures(arrays) == pytest.approx(figures(named), rel=1e-12)


@pytest.mark.parametrize(
    ("x", "y", "said"),
    [
        (np.ones((5, 2)), np.ones(4), "each of the 5 rows"),
        ([["a"], ["b"]], [1, 2], "real numbers"),
        (np.ones((3, 1), complex), [1, 2, 3], "real numbers"),
        (np.ones((2, 2, 2)), [1, 2], "a row for each"),
        (np.empty((0, 2)), [], "no rows"),
    ],
)
def test_bad_arrays(x, y, said):
    with pytest.raises(bh.BetahatError, match=said):
        bh.fit_arrays(x, y)


def large_arrays():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(120_000, 3))
    return x, x.sum(axis=1) + rng.normal(size=len(x))


def change_a_cell(x, y):
    x[70_001, 1] += 0.001


def reverse(x, y):
    x[:], y[:] = x[::-1].copy(), y[::-1].copy()


@pytest.mark.parametrize("change", [change_a_cell, reverse])
def test_large_arrays_that_change_after_the_fit_are_noticed(change):
    x, y = large_arrays()
    fit = bh.fit_arrays(x, y)
    assert fit.rows().height == len(y)
    change(x, y)
    with pytest.raises(DataChangedError):
        fit.rows()
    assert fit.predict([[0, 0, 0]])["extrapolation"][0] is None


def test_a_small_frame_is_kept_as_it_was_fitted():
    frame = DATA.to_pandas()
    fit = bh.fit("y ~ x", frame)
    frame.loc[:, "y"] = 0.0
    rows = fit.rows()
    np.testing.assert_allclose(rows["fitted"] + rows["residual"], DATA["y"])


def test_a_large_frame_that_changes_never_mixes_old_and_new():
    x, y = large_arrays()
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y})
    fit = bh.fit("y ~ a + b", frame)
    frame.loc[5, "y"] = 99.0
    try:
        row = fit.rows().row(5, named=True)
    except DataChangedError:
        return
    assert row["fitted"] + row["residual"] == pytest.approx(y[5]) == row["y"]


@pytest.mark.parametrize(
    "option", [{"separator": [";"]}, {"header_row": "2"}, {"se": np.ones(3)}, {"check": 1}]
)
def test_an_option_of_the_wrong_type_is_named(option):
    with pytest.raises(bh.BetahatError, match=f"^{next(iter(option))}= "):
        bh.fit("y ~ x", DATA, **option)


def test_a_borrowed_time_order_that_changes_is_noticed():
    x, y, t = np.random.default_rng(5).normal(size=(3, 120_000))
    fit = bh.fit("y ~ x", {"y": y, "x": x, "t": t}, order="t")
    t.sort()
    with pytest.raises(DataChangedError):
        _ = fit.tests


def test_pandas_rows_in_different_orders_are_refused():
    frame = DATA.to_pandas()
    with pytest.raises(bh.BetahatError, match="X and y have the same row labels"):
        bh.fit_arrays(frame[["x"]], frame["y"][::-1])
    renumbered = frame["y"].set_axis(frame.index + 1)
    slope = np.polyfit(frame["x"], frame["y"], 1)[0]
    assert bh.fit_arrays(frame[["x"]], renumbered).coefficients[1, 1] == pytest.approx(slope)


def test_numpy_scalars_serve_as_options():
    plain = bh.fit("y ~ x + g", DATA, anova=3, level=0.75, brief=True)
    fit = bh.fit("y ~ x + g", DATA, anova=np.int64(3), level=np.float32(0.75), brief=True)
    assert fit.to_json() == plain.to_json()
    assert fit.text(digits=np.int64(2)) == plain.text(digits=2)
    numbered = bh.fit_arrays(DATA.select("x", "w"), DATA["y"], names=[1, 2], intercept=np.True_)
    assert numbered.coefficients["term"].to_list() == ["(Intercept)", "1", "2"]


@pytest.mark.parametrize(
    ("units", "options", "cause"),
    [
        ({"x": 1e200, "y": 1e-200}, {}, "coefficient is too small"),
        ({"x": 1e-310, "y": 1e-310}, {}, "less extreme units"),
        ({"w": 1e308}, {"weights": "w"}, "less extreme units"),
        ({"w": 5e-324}, {"weights": "w"}, "less extreme units"),
        ({"w": 1e300}, {"frequency": "w"}, "too large to be a count"),
        ({"w": np.array([1e30, *[1] * 29])}, {"weights": "w"}, "so unequal"),
        ({"w": np.array([1e40, *[1] * 29])}, {"weights": "w"}, "so unequal"),
    ],
)
def test_what_float64_cannot_hold_is_refused(units, options, cause):
    x, y = np.random.default_rng(5).normal(size=(2, 30))
    columns = {"x": x, "y": y, "w": np.ones(30)}
    with pytest.raises(bh.BetahatError, match=cause):
        bh.fit("y ~ x", {name: v * units.get(name, 1) for name, v in columns.items()}, **options)


def test_arguments_written_as_in_r():
    with pytest.raises(bh.BetahatError, match=r"For plain powers write x \+ x\^2"):
        bh.fit("y ~ poly(x, 2, raw=TRUE)", DATA)
    fit = bh.fit("y ~ C(k, ref=2.0)", {"y": [1, 2, 4, 7], "k": [1.0, 1.0, 2.0, 2.0]})
    assert fit.coefficients["estimate"].to_list() == [5.5, -4]


@pytest.mark.parametrize("seed", range(6))
def test_a_fitted_timestamp_is_no_extrapolation(seed):
    rng = np.random.default_rng(seed)
    data = {"y": rng.normal(size=30), "t": 1.7e9 + np.round(rng.uniform(size=30), 3)}
    assert not bh.fit("y ~ t + t^2", data).predict(data)["extrapolation"].any()
