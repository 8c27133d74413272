"""The races between whole processes, from starting Python to the printed result."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from race import READING, US, Answer, Race

BETAHAT = str(Path(sys.executable).with_name("betahat"))
FORMULA = "y ~ " + " + ".join(f"x{j}" for j in range(10))
PEER = "pandas + statsmodels"
_SCRIPT = """
import json, sys
import pandas as pd, statsmodels.api as sm
path = sys.argv[1]
large = {"engine": "pyarrow"} if "large" in path else {}
data = pd.read_csv(path, **large) if path.endswith("csv") else pd.read_parquet(path)
fit = sm.OLS(data["y"], sm.add_constant(data.iloc[:, :10])).fit()
print(json.dumps([list(fit.params), list(fit.bse), fit.rsquared, fit.fvalue]))
"""


def pieces(rows, *, late_factor=False):
    """Ten predictors and a response with six decimals, a million rows at a time."""
    rng = np.random.default_rng(5)
    slopes = rng.normal(size=10)
    for start in range(0, rows, 10**6):
        x = rng.normal(5, 2, size=(10, min(rows - start, 10**6))).round(6)
        y = (1 + slopes @ x + rng.normal(size=x.shape[1])).round(6)
        frame = pl.DataFrame({f"x{j}": column for j, column in enumerate(x)} | {"y": y})
        if late_factor:
            level = rng.integers(3 + 5 * (start + 10**6 >= rows), size=len(y))
            frame = frame.with_columns(g=pl.format("g{}", pl.Series(level)))
        yield frame


def as_logged(frame):
    """In time order, with a timestamp for a predictor and a quoted label beside the model."""
    second = pl.int_range(pl.len())
    return frame.with_columns(
        x0=second + 1_767_225_600,
        y=(pl.col("y") + second / 10**6).round(6),
        site=pl.format("site {}", second % 7),
    )


def data_file(folder, name, rows):
    path = folder / name
    if not path.exists():
        frame = pl.concat(pieces(rows))
        if path.suffix == ".parquet":
            frame.write_parquet(path)
        elif "log" in name:
            as_logged(frame).write_csv(path, quote_style="non_numeric")
        else:
            frame.write_csv(path)
    return str(path)


def output_of(*command):
    return subprocess.run(command, capture_output=True, check=True).stdout


def betahat(path, *options):
    def fit():
        rows = json.loads(output_of(BETAHAT, "fit", path, FORMULA, "--format", "json", *options))[
            "coefficients"
        ]
        return Answer([row["estimate"] for row in rows], [row["std_error"] for row in rows])

    return fit


def script(path):
    return lambda: Answer(*json.loads(output_of(sys.executable, "-c", _SCRIPT, path))[:2])


def silent(*command):
    def run():
        output_of(*command)

    return run


def large(kind, name, folder):
    path = data_file(folder, name, 5 * 10**6)
    field, targets = {US: betahat(path, "--brief"), PEER: script(path)}, {PEER: 5}
    if name.endswith(".csv"):
        field[READING] = silent(sys.executable, "-c", f"import polars; polars.read_csv({path!r})")
        targets[READING] = 1 / 1.5
    return Race(f"command, 5e6 × 10 {kind}, --brief", field, targets)


def checked(kind, folder):
    path = data_file(folder, f"large.{kind}", 5 * 10**6)
    field = {US: betahat(path), "--brief": betahat(path, "--brief")}
    return Race(f"command, 5e6 × 10 {kind}, all checks", field, {"--brief": 1 / 3})


def forty_rows(options, least, folder):
    path = data_file(folder, "forty.csv", 40)
    ours, answer = silent(BETAHAT, "fit", path, FORMULA, *options), betahat(path)()
    field = {US: lambda: ours() or answer, PEER: script(path)}
    return Race(
        f"command, 40 rows, {options[0] if options else 'full report'}", field, {PEER: least}
    )


RACES = {
    "csv": partial(large, "csv", "large.csv"),
    "csv-log": partial(large, "csv with times and quotes", "large-log.csv"),
    "parquet": partial(large, "parquet", "large.parquet"),
    "csv-checked": partial(checked, "csv"),
    "parquet-checked": partial(checked, "parquet"),
    "forty-brief": partial(forty_rows, ["--brief"], 2),
    "forty-full": partial(forty_rows, [], 1),
}
