"""The tables of one REGRESSION, in SPSS's order, with a block of rows for each model."""

from collections.abc import Sequence
from dataclasses import replace

from betahat.analysis import Analysis
from betahat.document.blocks import Block
from betahat.document.estimates import fitted_equation
from betahat.document.layout import Layout
from betahat.document.spss import coefficients, models
from betahat.document.spss.cases import case_tables
from betahat.document.spss.contents import Contents, Move
from betahat.document.spss.variables import variable_tables
from betahat.inference.submodels import Pool
from betahat.language import msg
from betahat.model.fit import Fit


def spss_tables(
    analyses: Sequence[Analysis], layout: Layout, contents: Contents | None = None
) -> list[Block]:
    """Return the tables for models of the same rows. Residuals are those of the last model."""
    fits, last = [analysis.fit for analysis in analyses], analyses[-1]
    contents = contents or _usual(last)
    wanted, moves = contents.statistics, contents.moves or _moves(analyses)
    full = contents.full or _fullest(fits)
    blocks = [
        *variable_tables(full or last.fit, contents.bivariate, contents.descriptives),
        models.entered_grid(fits, moves),
    ]
    if wanted & {"R", "CHANGE", "SELECTION"} or contents.durbin_watson is not None:
        blocks.append(models.summary_grid(fits, moves, contents))
    if "ANOVA" in wanted or any(move.subsets for move in moves):
        blocks.append(models.anova_grid(fits, moves))
    if wanted & {"COEFF", "CI", "ZPP", "TOL", "COLLIN"}:
        blocks.append(coefficients.coefficient_grid(fits, wanted))
    if layout.full:
        blocks.append(fitted_equation(last.fit))
    if "OUTS" in wanted and full is not None:
        blocks += coefficients.excluded_grid(fits, full, models.predictors(fits, moves), wanted)
    if "BCOV" in wanted:
        blocks.append(coefficients.covariance_grid(fits))
    if "COLLIN" in wanted:
        blocks.append(coefficients.collinearity_grid(fits))
    if contents.casewise is not None:
        blocks += case_tables(last.fit, contents.casewise, contents)
    return blocks


def _moves(analyses: Sequence[Analysis]) -> list[Move]:
    moves = list(models.plain_moves([analysis.fit for analysis in analyses]))
    if any(finding.code == "selection" for finding in analyses[-1].remarks):
        return [replace(move, method=msg("Selection"), note=None) for move in moves]
    return moves


def _fullest(fits: Sequence[Fit]) -> Fit | None:
    """The model that holds the terms of all the others, if one does."""
    widest = max(reversed(fits), key=lambda fit: fit.design.width)
    pool = Pool(widest.design, widest.sums)
    return widest if all(pool.serves(fit.design) for fit in fits) else None


def _usual(analysis: Analysis) -> Contents:
    found, diagnosis = analysis.casewise, analysis.diagnosis
    if found is None or diagnosis is None:
        return Contents()
    ids = diagnosis.fitted.frame.row_ids(found.picked[0].rows.tolist())
    return Contents(
        durbin_watson=None if diagnosis.tied else diagnosis.tests["durbin_watson"].statistic,
        order=diagnosis.time,
        casewise=found,
        case_names=(diagnosis.fitted.frame.roles.id or "", ids) if ids else None,
    )
