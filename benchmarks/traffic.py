"""How many bytes leave a Dask worker for each partition, as Dask itself serialises them."""

import time

import polars as pl
from distributed.protocol import serialize_bytes
from processes import FORMULA, pieces

import betahat as bh
from betahat.analysis import Analysis, Questions
from betahat.model.fitting import fit_table, formula_for
from betahat.model.settings import Settings
from betahat.passes.dask_runner import summarise

ROWS, WORKERS, PARTITION = 1e11, 100, 10**6


class Meter:
    """Does each pass as one worker would, and weighs what it would send back."""

    def __init__(self):
        self.passes = []

    def reduce(self, table, columns, work, merge):
        start = time.process_time()
        sent = summarise(table, columns, work, merge)
        self.passes.append((len(serialize_bytes(sent)), time.process_time() - start))
        return sent[0]


def table(folder):
    path = folder / "partition.parquet"
    pl.concat(pieces(PARTITION)).write_parquet(path)
    lines = [
        "| Ten predictors | Passes | Sent for 1e6 rows | CPU for 1e6 rows | 1e11 rows on 100 "
        "workers |",
        "| --- | --- | --- | --- | --- |",
    ]
    runs = {
        "`--brief`": (Settings(), True),
        "`--brief --se hc3`": (Settings(se="hc3"), True),
        "all checks": (Settings(), False),
    }
    for name, (settings, brief) in runs.items():
        meter, data = Meter(), bh.read(path)
        fitted = fit_table(data, formula_for(data, FORMULA, settings), settings, runner=meter)
        Analysis.of(fitted, Questions(brief=brief)).to_dict()
        sent, seconds = map(sum, zip(*meter.passes, strict=True))
        count = ROWS / PARTITION
        lines.append(
            f"| {name} | {len(meter.passes)} | {sent / 1e3:.0f} kB | {seconds:.2f} s "
            f"| {seconds * count / WORKERS / 60:.0f} min, {sent * count / 1e9:.1f} GB moved |"
        )
    return "\n".join(lines)
