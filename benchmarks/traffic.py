"""How many bytes leave a Dask worker for each partition, as Dask itself serialises them."""

import time

import polars as pl
from distributed.protocol import serialize_bytes
from processes import FORMULA, pieces

import betahat as bh
from betahat.analysis import Analysis
from betahat.model.fitting import fit_frame
from betahat.passes.dask_runner import summarise
from betahat.prepare.frame import ModelFrame
from betahat.spec.options import ErrorOptions, Questions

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
        "`--brief`": (ErrorOptions(), True),
        "`--brief --se hc3`": (ErrorOptions(se="hc3"), True),
        "all checks": (ErrorOptions(), False),
    }
    for name, (errors, brief) in runs.items():
        frame = ModelFrame(bh.read(path), meter := Meter())
        fitted = fit_frame(frame, frame.formula(FORMULA), errors)
        Analysis.of(fitted, Questions(brief=brief)).to_dict()
        sent, seconds = map(sum, zip(*meter.passes, strict=True))
        count = ROWS / PARTITION
        lines.append(
            f"| {name} | {len(meter.passes)} | {sent / 1e3:.0f} kB | {seconds:.2f} s "
            f"| {seconds * count / WORKERS / 60:.0f} min, {sent * count / 1e9:.1f} GB moved |"
        )
    return "\n".join(lines)
