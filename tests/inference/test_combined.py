"""Features together: questions in a comparison or a selection, and a selection in each group."""

import polars as pl
import pytest
from support import EXAMPLES, close, run, run_json

import betahat as bh

RENTS = EXAMPLES / "rents.csv"
FORMULAS = ["rent ~ area", "rent ~ area + age", "rent ~ area * age + district"]
CANDIDATES = "rent ~ area + age + floor + station"


def test_each_model_answers_what_it_can():
    asked = {"anova": 2, "test": ["area = 10", "age = 0"], "slopes": "age", "at": {"area": 60}}
    models = bh.compare(FORMULAS, RENTS, brief=True, **asked).to_dict()["models"]
    for formula, model in zip(FORMULAS[1:], models[1:], strict=True):
        alone = bh.fit(formula, RENTS, brief=True, **asked).to_dict()
        assert {key: model[key] for key in alone} == alone
    assert (len(models[0]["hypotheses"]), "anova" in models[0]) == (1, True)
    assert not models[0].keys() & {"slopes", "predictions"}
    assert sum("cannot be answered" in each["message"] for each in models[0]["findings"]) == 2


def test_each_model_predicts_from_its_own_predictors():
    at = {"area": 60, "age": 10, "district": "centre"}
    models = bh.compare(FORMULAS, RENTS, at=at, brief=True).to_dict()["models"]
    expected = [bh.fit(formula, RENTS).predict(at)["estimate"][0] for formula in FORMULAS]
    assert [model["predictions"][0]["estimate"] for model in models] == close(expected)


@pytest.mark.parametrize("question", ["--slopes=aeg", "--test=aeg = 0", "--at=aeg=1"])
@pytest.mark.parametrize("command", [("compare", *FORMULAS), ("select", CANDIDATES)])
def test_a_question_that_no_model_can_answer_is_refused(command, question):
    result = run(command[0], RENTS, *command[1:], question, "--brief")
    assert (result.exit_code > 0, "aeg" in result.stderr) == (True, True)


def test_the_report_of_a_comparison_has_the_answers():
    report = run("compare", RENTS, *FORMULAS, "--test=area = 10", "--brief").stdout
    assert report.count("area = 10") >= 3


@pytest.mark.parametrize("options", [{}, {"se": "hc3", "method": "best", "folds": 3}])
def test_a_selection_in_each_group_is_that_of_its_rows(options):
    rents = pl.read_csv(RENTS)
    found = bh.select(CANDIDATES, rents, by="district", brief=True, **options)
    for group in found.to_dict()["groups"]:
        rows = rents.filter(district=group["group"])
        alone = bh.select(CANDIDATES, rows, brief=True, **options)
        assert group["terms"] == alone.terms == found.selection(group["group"]).terms
        assert group["cross_validation"]["rmse"] == close(alone.cross_validation["rmse"])
        errors = [each["std_error"] for each in group["model"]["coefficients"]]
        assert errors == close(alone.model.coefficients["std_error"].to_list())
        fitted = found.rows().filter(district=group["group"])["fitted"].to_list()
        assert fitted == close(alone.model.rows()["fitted"].to_list())


def test_a_group_too_small_to_choose_in_stops_no_other(tmp_path):
    rents = pl.read_csv(RENTS).with_row_index()
    small = pl.when(pl.col("index") < 3).then(pl.lit("few")).otherwise("district")
    rents.with_columns(district=small).write_csv(path := tmp_path / "d.csv")
    groups = run_json("select", path, CANDIDATES, "--by=district", "--brief")["groups"]
    assert [group["group"] for group in groups if "error" in group] == ["few"]
    assert "Group few cannot be fitted" in run("select", path, CANDIDATES, "--by=district").stdout


@pytest.mark.parametrize("asked", [{"at": {"area": "abc"}}, {"slopes": "area", "at": {"age": 1}}])
def test_a_value_that_no_model_uses_is_refused(asked):
    with pytest.raises(bh.BetahatError):
        bh.compare(["rent ~ area", "rent ~ age"], RENTS, **asked)


def test_a_model_says_once_that_it_cannot_predict():
    compared = bh.compare(FORMULAS[:2], RENTS, at={"area": 50}, brief=True)
    assert [[f.code for f in model.findings] for model in compared.models] == [[], ["comparison"]]


def test_groups_may_differ_in_whether_they_keep_a_product():
    found = bh.select("rent ~ area * floor * age", RENTS, by="lift", folds=0, method="backward")
    for group in found:
        own = found[group].coefficients
        refit = own["beta_refit"].to_list() if "beta_refit" in own.columns else [None] * len(own)
        assert found.coefficients.filter(group=group)["beta_refit"].to_list() == refit
