"""The files in format_1, and the figures in its expected.json, were written by betahat 0.1.0.

Never write them again: they stand for the models that users have saved.
"""

import json

import pytest
from support import ROOT, close

import betahat as bh

RELEASED = ROOT / "tests" / "model" / "format_1"
EXPECTED = json.loads((RELEASED / "expected.json").read_text(encoding="utf-8"))
MODELS = sorted(EXPECTED.keys() - {"accumulator"})


def assert_as_released(fit, name):
    expected = EXPECTED[name]
    assert fit.coefficients["term"].to_list() == expected["terms"]
    for key in ("estimate", "std_error"):
        assert fit.coefficients[key].to_list() == close(expected[key])
    predicted = fit.predict(RELEASED / expected["rows"])[:5].to_dict(as_series=False)
    assert predicted.pop("extrapolation") == expected["predictions"]["extrapolation"]
    assert predicted == {key: close(expected["predictions"][key]) for key in predicted}


def holds(whole, part):
    """Whether `whole` has every key of `part`, at any depth, with the same value."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def assert_nothing_lost(name, copy):
    released, again = (json.loads(path.read_bytes()) for path in (RELEASED / f"{name}.json", copy))
    for key in released.keys() - {"format_version", "written_by", "sha256", "summary"}:
        assert holds(again[key], released[key]), key


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_opens_whole_and_predicts_as_before(name, tmp_path):
    fit, copy = bh.load(RELEASED / f"{name}.json"), tmp_path / "copy.json"
    assert_as_released(fit, name)
    fit.save(copy)
    assert_nothing_lost(name, copy)
    assert_as_released(bh.load(copy), name)


def test_a_released_accumulator_goes_on(tmp_path):
    accumulator = bh.Accumulator.load(RELEASED / "accumulator.json")
    accumulator.save(tmp_path / "copy.json")
    assert_nothing_lost("accumulator", tmp_path / "copy.json")
    assert_as_released(accumulator.update(RELEASED / "rows.csv").fit(), "accumulator")
