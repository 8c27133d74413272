"""What predictions need to know of the fitted rows: their range, and the smearing estimate."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betahat.arrays import Floats
from betahat.design.design import Design
from betahat.design.evaluate import numbers
from betahat.engine import wide
from betahat.model.fit import Fit
from betahat.passes.residuals import Residuals, over_residuals
from betahat.passes.sample import Sample


class BackTransform(NamedTuple):
    """The inverse of a response's transform. Smearing averages `smear` of the residuals."""

    median: Callable[[Floats], Floats]
    smear: Callable[[Floats], Floats]
    mean: Callable[[Floats, float], Floats]


def _power_of(base: float, less: float = 0) -> BackTransform:
    rate = math.log(base)
    return BackTransform(
        lambda z: np.expm1(z) if less else np.exp(rate * z),
        lambda residual: np.exp(rate * residual),
        lambda z, smearing: np.exp(rate * z) * smearing - less,
    )


_BACK_TRANSFORMS = {
    "log": _power_of(math.e),
    "log2": _power_of(2),
    "log10": _power_of(10),
    "log1p": _power_of(math.e, less=1),
    "sqrt": BackTransform(
        lambda z: np.square(np.maximum(z, 0)),
        np.square,
        lambda z, smearing: np.square(np.maximum(z, 0)) + smearing,
    ),
}


def back_transform_of(design: Design) -> BackTransform | None:
    response = design.formula.response
    return _BACK_TRANSFORMS.get(response.value) if response.kind == "call" else None


@dataclass(frozen=True)
class Extent:
    """A numeric column's range, mean and spread. Frequencies count; precision weights do not."""

    low: float
    high: float
    count: float
    mean: float
    spread: float  # the root of the sum of squares about the mean

    @staticmethod
    def of(values: Floats, counts: Floats | None) -> "Extent":
        mean = float(np.average(values, weights=counts))
        deviations = values - mean if counts is None else (values - mean) * np.sqrt(counts)
        count = len(values) if counts is None else float(counts.sum())
        return Extent(
            float(values.min()), float(values.max()), count, mean, float(wide.norm(deviations))
        )

    def merge(self, other: "Extent") -> "Extent":
        count, gap = self.count + other.count, other.mean - self.mean
        between = gap * math.sqrt(self.count * other.count / count)
        return Extent(
            min(self.low, other.low),
            max(self.high, other.high),
            count,
            self.mean + gap * (other.count / count),
            math.hypot(self.spread, other.spread, between),
        )

    @property
    def deviation(self) -> float:
        return self.spread / math.sqrt(self.count - 1)


@dataclass(frozen=True)
class DataRange:
    extents: Mapping[str, Extent]  # of the data columns behind the numeric predictors
    distance: float  # the largest leverage, as if each row had a weight of 1
    smearing: float  # Duan's mean over the residuals; 0 for an untransformed response

    def merge(self, other: "DataRange") -> "DataRange":
        extents = {name: own.merge(other.extents[name]) for name, own in self.extents.items()}
        return DataRange(
            extents, max(self.distance, other.distance), self.smearing + other.smearing
        )


def numeric_predictors(design: Design) -> list[str]:
    numeric = [node for node in design.formula.variables if node not in design.factors]
    return list(dict.fromkeys(name for node in numeric for name in node.columns))


def measure_range(fit: Fit, sample: Sample) -> DataRange:
    names, undo, n = numeric_predictors(fit.design), back_transform_of(fit.design), fit.n

    def work(piece: Residuals) -> DataRange:
        extents = {name: Extent.of(numbers(piece.batch, name), piece.frequency) for name in names}
        smearing = 0.0
        if undo is not None:
            counts = 1 if piece.frequency is None else piece.frequency
            with np.errstate(over="ignore"):
                smearing = float(np.sum(undo.smear(piece.residual) * counts / n))
        return DataRange(extents, float(piece.distance.max()), smearing)

    return over_residuals(sample, fit.solution, work, DataRange.merge)
