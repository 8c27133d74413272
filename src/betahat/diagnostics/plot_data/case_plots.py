"""Plot data for SPSS's measures of each case, and for variables outside the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from betahat.arrays import Floats
from betahat.diagnostics.casewise import MEASURES, Measures, MeasureSummary
from betahat.diagnostics.plot_data import coordinates as c
from betahat.lazy import cached_property
from betahat.passes.residuals import Residuals

_MOST_POINTS = 500


def measure(keyword: str) -> c.PlottedQuantity:
    return "measure", keyword


def variable(name: str) -> c.PlottedQuantity:
    return "variable", name


@dataclass(frozen=True, eq=False)
class RequestedPlots(c.Coordinates):
    """Coordinates for only the plots that were asked for."""

    clouds: Sequence[c.Pair]
    distributions: Sequence[c.PlottedQuantity]
    added: Sequence[int]  # the coefficients that get a partial plot
    variables: Mapping[str, Floats]  # the value in row 1 first

    @cached_property
    def partials(self) -> list[int]:
        return list(self.added)

    @cached_property
    def matrix(self) -> list[c.PlottedQuantity]:
        return list(self.distributions)

    @cached_property
    def pairs(self) -> list[c.Pair]:
        return [*self.clouds, *map(c.partial_pair, self.partials)]

    @cached_property
    def keys(self) -> list[c.PlottedQuantity]:
        drawn = (key for pair in self.pairs for key in pair)
        return list(dict.fromkeys([c.ROW, c.STANDARDISED, c.COOKS_D, *self.distributions, *drawn]))

    def _read(self, key: c.PlottedQuantity, piece: Residuals) -> Floats:
        kind, name = key
        if kind == "measure":
            return MEASURES[str(name)](Measures(self.fit, piece))
        return self.variables[str(name)][piece.batch.row_numbers - 1]


def probabilities(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """A normal P-P plot of ascending values: Blom's proportions, and those of the fitted normal."""
    summary = MeasureSummary.of(values, counts)
    observed = (np.cumsum(counts) - (counts - 1) / 2 - 0.375) / (summary.n + 0.25)
    expected = special.ndtr((values - summary.mean) / (summary.deviation or np.nan))
    step = -(-len(values) // _MOST_POINTS) or 1
    return observed[::step], expected[::step]
