"""The passes over the residuals. Everything that the checks need merges in bounded memory."""

from dataclasses import dataclass

import numpy as np

from betahat.arrays import Floats, Ints, Mask
from betahat.diagnostics.checks.heteroscedasticity import SizeSums, SquareSums
from betahat.diagnostics.checks.listed import FROM_RESIDUALS, Evidence
from betahat.diagnostics.checks.normality import ResidualShape
from betahat.diagnostics.checks.serial_correlation import SerialSums
from betahat.diagnostics.residuals.additive import Additive
from betahat.diagnostics.residuals.augmented_fit import AugmentedFit, CurvatureSums
from betahat.diagnostics.residuals.extremes import Extremes, taken
from betahat.diagnostics.residuals.probes import Probes
from betahat.model.fit import Fit
from betahat.model.influence import Influence
from betahat.passes.residuals import Residuals, over_residuals
from betahat.passes.sample import Sample
from betahat.table.runner import merge_present


@dataclass(frozen=True, eq=False)
class Pattern(Additive):
    """Sums that a curve or an outlier could distort, and that may be taken again without it."""

    sizes: SizeSums
    shape: ResidualShape
    serial: SerialSums

    @staticmethod
    def of(fit: Fit, piece: Residuals, z: Floats, scaled: Floats, time: str | None) -> "Pattern":
        telling, own, r = piece, z, scaled
        if piece.fits_itself.any():
            places = np.flatnonzero(~piece.fits_itself)
            telling, own, r = taken(piece, places, columns=True), z[:, places], scaled[places]
        return Pattern(
            SizeSums.of(fit.design, telling, own, r / np.sqrt(1 - telling.leverage)),
            ResidualShape.of(fit, scaled, piece.frequency),
            SerialSums.of(fit, piece, scaled, time),
        )


@dataclass(frozen=True, eq=False)
class ResidualSums(Additive):
    pattern: Pattern
    curvature: CurvatureSums
    squares: SquareSums
    extremes: Extremes
    press_shares: float
    reaches_zero: Mask  # by probe, and so has no logarithm; the last is of the response
    standalone: tuple[Evidence, ...]


def gather(fit: Fit, sample: Sample, probes: Probes, time: str | None) -> ResidualSums:
    def work(piece: Residuals) -> ResidualSums:
        influence, z = Influence(fit, piece), probes.standardised(piece)
        lowest = np.zeros(len(probes))
        lowest[probes.logged] = [piece.x[j].min() for j in probes.columns[probes.logged]]
        lowest[-1] = piece.y.min()
        return ResidualSums(
            Pattern.of(fit, piece, z, influence.scaled, time),
            CurvatureSums.of(piece, probes.curvature_terms(fit, piece, z)),
            SquareSums.of(piece, influence.scaled),
            Extremes.of(influence),
            influence.press_share,
            lowest <= 0,
            tuple(check(fit, piece) for check in FROM_RESIDUALS),
        )

    return over_residuals(sample, fit.solution, work, ResidualSums.merge)


def gather_adjusted(
    fit: Fit,
    sample: Sample,
    probes: Probes,
    time: str | None,
    adjusted: AugmentedFit,
    left_out: Ints,
) -> Pattern | None:
    """Gather the pattern again, with curvature terms added and some rows left out."""

    def work(piece: Residuals) -> Pattern | None:
        keep = ~np.isin(piece.batch.row_numbers, left_out)
        if not keep.any():
            return None
        piece = piece if keep.all() else taken(piece, np.flatnonzero(keep), columns=True)
        z = probes.standardised(piece)
        scaled = adjusted.residuals(piece, probes.curvature_terms(fit, piece, z))
        scaled = scaled if piece.precision is None else scaled * np.sqrt(piece.precision)
        return Pattern.of(fit, piece, z, scaled, time)

    def merge(first: Pattern | None, second: Pattern | None) -> Pattern | None:
        return merge_present(Pattern.merge, first, second)

    return over_residuals(sample, fit.solution, work, merge)
