"""Small inputs on which other tools go wrong, through the command."""

import json

import pytest
from support import PITFALLS, close, run

CASES = [
    {**case, "folder": folder}
    for folder in (PITFALLS, PITFALLS / "exports")
    for case in json.loads((folder / "cases.json").read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, tmp_path):
    expect, model, folder = case["expect"], tmp_path / "model.json", case["folder"]
    arguments = [folder / case["file"], case["formula"], *case.get("args", ())]
    results = [run("fit", *arguments, "--format", "json", "--save", model)]
    if "new" in case:
        results.append(run("predict", model, folder / case["new"], "--format", "json"))
    if "or_refusal" in case and results[-1].exit_code:
        expect = {"error_mentions": case["or_refusal"]}
    if "error_mentions" in expect:
        assert (results[-1].exit_code, results[-1].stdout) == (1, "")
        assert all(word in results[-1].stderr.lower() for word in expect["error_mentions"])
        return
    answer = {key: value for result in results for key, value in json.loads(result.stdout).items()}
    rows = [row for row in answer["coefficients"] if row["estimate"] is not None]
    answer["estimates"] = sorted(row["estimate"] for row in rows)
    answer["std_errors"] = sorted(row["std_error"] or 0 for row in rows)
    answer["predictions"] = [row["estimate"] for row in answer.get("predictions", ())]
    for key in expect.keys() - {"mentions"}:
        assert answer[key] == close(expect[key], 1e-11), key
    said = " ".join(finding["message"] for finding in answer["findings"]).lower()
    assert all(word in said for word in expect.get("mentions", ()))
