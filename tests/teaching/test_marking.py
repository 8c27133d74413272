"""Marking a student's figures."""

import json

import numpy as np
import pytest
from scipy import stats
from support import EXAMPLES, reference_json, run, run_json

import betahat as bh

FORMULAS = {
    "computers": "cost ~ age + hours",
    "transistors": "gain ~ diffusion_time + resistance",
    "animals": "final_weight ~ initial_weight + feed",
    "savings": "savings ~ income + capital",
}
OURS = {
    **{"coef": "estimate", "coef_var": "variance", "se": "std_error", "p": "p_value"},
    **{"r2": "r_squared", "t_crit": "t_critical", "f_crit": "f_critical", "f_p": "f_p_value"},
}


def example(case, **options):
    return bh.fit(FORMULAS[case], EXAMPLES / f"{case}.csv", brief=True, **options)


@pytest.fixture
def marked(tmp_path):
    def mark(fit, text):
        (tmp_path / "answers.toml").write_text(text, encoding="utf-8")
        return {row["name"]: row for row in fit.check(tmp_path / "answers.toml").to_dicts()}

    return mark


def verdicts(marks):
    return [mark["verdict"] for mark in marks.values()]


def test_the_module_s_savings_errors_come_from_dividing_by_three():
    arguments = ("fit", EXAMPLES / "savings.csv", FORMULAS["savings"], "--brief", "--check")
    answers = EXAMPLES / "savings-answers.toml"
    marks = {own["name"]: own for own in run_json(*arguments, answers)["check"]}
    assert verdicts(marks) == ["wrong"] * 3 + ["follows"] * 2
    error = marks["std_error.income"]
    assert (error["given"], error["right"]) == ("0.012843", pytest.approx(0.015730, abs=5e-7))
    assert "taken as 3, where 2 is right" in error["slip"]
    assert marks["t.income"]["from"] == ["std_error.income"]
    text = " ".join(run(*arguments, answers).stdout.split())
    assert "belongs to this step: Standard errors." in text
    assert "t.income follows from your std_error.income." in text


def printed(case):
    """Every figure that the module prints for a case, as an answers file."""
    expected = reference_json("textbook", "expected.json")[case]
    for key, figures in expected["printed"].items():
        name = OURS.get(key, key)
        if key in ("xtx", "xtx_inv"):
            yield f"{name} = {json.dumps(np.reshape(figures, (3, 3)).tolist())}"
        elif len(figures) == 3:
            named = zip(expected["terms"], figures, strict=True)
            yield from (f'{name}.{term} = "{figure}"' for term, figure in named if figure)
        else:
            yield f"{name} = {json.dumps(figures if len(figures) > 1 else figures[0])}"


@pytest.mark.parametrize(
    ("case", "wrong"),
    [
        ("computers", set()),
        ("animals", set()),
        ("transistors", {"xtx_inv.(Intercept).diffusion_time"}),
        (
            "savings",
            {"xtx.(Intercept).income", "f_critical"}
            | {f"std_error.{term}" for term in ("Intercept", "income", "capital")},
        ),
    ],
)
def test_the_module_is_marked_as_its_errata_have_it(marked, case, wrong):
    marks = marked(example(case), "\n".join(printed(case)))
    assert {name for name, mark in marks.items() if mark["verdict"] == "wrong"} == wrong
    differing = reference_json("textbook", "expected.json")[case]["printed_differs"]
    assert len(marks) - verdicts(marks).count("right") == len(differing)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('r_squared = "0.985"', ["right"]),
        ('r_squared = "0,99"', ["right"]),
        ("r_squared = 0.9900", ["wrong"]),
        ('r_squared = "0.98"', ["rounding"]),
        ('r_squared = "0.9985"', ["wrong"]),
        ('df_resid = "3"', ["wrong"]),
        ('std_error.age = "1.18"\nt.age = "2.203"', ["right", "rounding"]),
        ('std_error.age = "1.2"\nt.age = "2.167"', ["right", "rounding"]),
        ('t.age = "2.20"', ["rounding"]),
        ('t.age = "2.25"', ["wrong"]),
        ('t.age = "1.30"\nstd_error.age = "2.0"', ["wrong", "follows"]),
        ('std_error.age = "2.0"\nt.age = "1.70"', ["wrong", "wrong"]),
        ('std_error.age = "2.0"\nt.age = "2.19"', ["wrong", "right"]),
        ('sse = "4.32"\nf = "33.25"\nci_low.age = "-4.61"', ["wrong", "follows", "follows"]),
        ('sse = "-1.0"\nsigma = "7.77"', ["wrong", "wrong"]),
        ('r_squared = "0.900"\nf = "9.00"', ["wrong", "follows"]),
        ('xty.age = "487.4"\nestimate = ["9", "3.9", "1.0"]', ["wrong", *["follows"] * 3]),
        ('df_resid = 3\nt_critical = "3.182"\ns2 = "0.72"', ["wrong", "follows", "follows"]),
    ],
)
def test_verdicts(marked, text, expected):
    assert verdicts(marked(example("computers"), text)) == expected


@pytest.mark.parametrize(
    ("text", "slip"),
    [
        ('std_error.age = "1.404"', "square root was not taken"),
        (f't.age = "{2.6 / 1.404:.3f}"', "square root was not taken"),
        ('p_value.age = "0.0797"', "One tail"),
        (f't_critical = "{stats.t.ppf(0.95, 2):.3f}"', "One tail"),
        ('t_critical = "1.96"', "normal distribution"),
        (f't_critical = "{stats.t.ppf(0.975, 4):.3f}"', "taken as 4, where 2"),
        ('ms_resid = "0.432"', "taken as 5, where 2"),
        (f'std_error.age = "{1.3**0.5:.4f}"', "not multiplied by s²"),
        ('r_squared = "0.9927"', "R and R²"),
        ('residuals.1 = "-0.6"', "observed minus fitted"),
        ('f_critical = "1.90"', "decimal point"),
        ('estimate.intercept = "5.0"', "sign"),
        ('prediction.pi_low = "21.55"', "have been confused"),
    ],
)
def test_slips(marked, text, slip):
    (mark,) = marked(example("computers", at={"age": 2, "hours": 14}), text).values()
    assert mark["verdict"] == "wrong"
    assert slip in mark["slip"]


@pytest.mark.parametrize("options", [{}, {"se": "hc3"}, {"weights": "w"}, {"frequency": "w"}])
def test_a_figure_is_right_at_any_digits_and_wrong_when_well_off(marked, options):
    rng = np.random.default_rng(1)
    data = {name: rng.normal(size=25) for name in "aby"} | {"w": rng.integers(1, 4, 25)}
    fit = bh.fit("y ~ a + b", data, brief=True, **options)
    figures = {name: getattr(fit, name) for name in ("r_squared", "sigma", "f", "ss_resid")}
    for name in ("estimate", "std_error", "t", "p_value", "ci_high"):
        figures[f"{name}.a"] = fit.coefficients[name][1]
    for digits in (1, 3, 8):
        text = "\n".join(f'{name} = "{value:.{digits}e}"' for name, value in figures.items())
        assert set(verdicts(marked(fit, text))) == {"right"}
    for name, value in figures.items():
        assert verdicts(marked(fit, f'{name} = "{value * 1.07:.4e}"')) == ["wrong"]


def test_a_robust_error_does_not_follow_from_s(marked):
    fit = example("animals", se="hc1")
    classical = (50 * 0.009268938831403863) ** 0.5
    marks = marked(fit, f's2 = "50.00"\nstd_error.initial_weight = "{classical:.4f}"')
    assert verdicts(marks) == ["wrong", "wrong"]


def test_sums_without_squares_mark_what_they_can(marked):
    fit = bh.from_sums(EXAMPLES / "animals-sums.toml")
    marks = marked(fit, 'estimate = ["-22.984", "1.395", "0.218"]')
    assert verdicts(marks) == ["rounding", "rounding", "right"]
    for name in ("r_squared", "r", "sigma", "adj_r_squared", "f_p_value", "beta.feed", "t.feed"):
        with pytest.raises(bh.BetahatError, match="without the sum of y²"):
            marked(fit, f'{name} = "0.5"')


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "has no figures"),
        ('r_sqared = "1"', "Did you mean r_squared"),
        ('[t]\nage = "2"\nf = "67"', "goes at the top of the file"),
        ('t = ["1", "2"]', "a list of 3"),
        ('f = "big"', "not a number"),
        ('sse = "1"\nss_resid = "1"', "given twice"),
        ('beta.intercept = "0"', "no beta.intercept"),
        ('prediction.estimate = "34"', "at="),
        ("f = ", "not valid TOML"),
    ],
)
def test_refusals(marked, text, said):
    with pytest.raises(bh.BetahatError, match=said):
        marked(example("computers"), text)


def test_one_digit_is_not_stretched_to_fit_a_slip(marked):
    # F is 62.1, and its reciprocal of 0.016 does not round to 0.1.
    mark = marked(example("savings"), 'f = "0.1"')["f"]
    assert (mark["verdict"], mark["slip"]) == ("wrong", None)


def test_a_point_that_cannot_be_estimated_is_not_asked_for_again(marked):
    data = {"y": [1, 3, 2, 7], "a": [1, 2, 4, 3], "b": [2, 4, 8, 6]}
    with pytest.raises(bh.BetahatError, match=r"no prediction\.estimate to mark"):
        marked(bh.fit("y ~ a + b", data, at={"a": 1, "b": 5}), '[prediction]\nestimate = "2"')
