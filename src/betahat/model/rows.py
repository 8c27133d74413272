"""Every input row with its fitted value, residual and measures of influence."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from betahat.model.beside import beside
from betahat.model.fit import Fit
from betahat.model.fitting import Fitted
from betahat.model.influence import Influence
from betahat.passes.residuals import Residuals
from betahat.passes.runner import map_pieces
from betahat.table.base import Batch

MEASURES = ("leverage", "std_residual", "student_residual", "cooks_d", "dffits", "covratio")
_PIECE_CELLS = 300_000


def row_frames(fitted: Fitted) -> Iterator[pl.DataFrame]:
    """In bounded pieces. A dropped row keeps its place, with nulls."""
    fit, sample = fitted.fit, fitted.sample
    sample.verify()
    size = max(512, _PIECE_CELLS // (fit.design.width + len(MEASURES)))
    results = map_pieces(sample.table, sample.columns(), partial(_results, fit), size)
    return beside(sample.table.frames(), results)


def _results(fit: Fit, batch: Batch) -> pl.DataFrame:
    names = ["fitted", "residual", *MEASURES, *(f"dfbetas_{name}" for name in fit.design.names)]
    keep, tally = fit.design.schema.usable(batch)
    values = np.full((len(names), len(batch)), np.nan)
    if tally.used:
        piece = Residuals.of(batch if keep is None else batch.take(keep), fit.design, fit.solution)
        influence = Influence(fit, piece)
        residual = np.where(piece.fits_itself, 0, piece.residual)
        measures = [getattr(influence, name) for name in MEASURES]
        found = np.vstack([piece.y - residual, residual, *measures, influence.dfbetas])
        values[:, slice(None) if keep is None else keep] = found
    values[np.isinf(values)] = np.nan
    columns = dict(zip(names, values, strict=True))
    return pl.DataFrame({"row": batch.row_numbers, **columns}, nan_to_null=True)
