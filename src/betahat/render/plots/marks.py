"""A panel's layers as the few shapes that every back end can draw, in their final colours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betahat.arrays import Floats
from betahat.document import figures as f
from betahat.language import Text, msg

INK, GREY, FRAME, GRID = "#1f2933", "#66707a", "#aab2bb", "#eaedf0"
# Okabe and Ito's colours, which stay apart under every common colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
SHADES = ("#dbe9f4", "#bcd7ec", "#98c1e0", "#70a7d1", "#498bbf", "#2a6ca6", "#154c80")
DASHES: tuple[tuple[float, ...], ...] = ((), (), (7, 2, 1.5, 2), (1.5, 2), (10, 3), (4, 2, 4, 5))
DASHED = (5.0, 3.5)
CROWD = 100  # more points than this are drawn smaller and fainter
# Corners around the origin, y upwards; a circle has none.
SHAPES: tuple[tuple[tuple[float, float], ...], ...] = (
    (),
    ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    ((-1.2, -0.9), (1.2, -0.9), (0, 1.2)),
    ((-1.25, 0), (0, -1.25), (1.25, 0), (0, 1.25)),
    ((-1.2, 0.9), (1.2, 0.9), (0, -1.2)),
)


@dataclass(frozen=True)
class Dots:
    x: Floats
    y: Floats
    colour: str
    radius: float = 3
    opacity: float = 1
    shape: Sequence[tuple[float, float]] = ()
    source: f.Points | None = None
    label: Text | None = None


@dataclass(frozen=True)
class Stroke:
    """A line, broken wherever a value is not finite."""

    x: Floats
    y: Floats
    colour: str
    width: float = 1.8
    dash: Sequence[float] = ()
    label: Text | None = None


@dataclass(frozen=True)
class FilledArea:
    """Filled outlines, separated by values that are not finite."""

    x: Floats
    y: Floats
    colour: str
    opacity: float
    outlined: bool = False
    label: Text | None = None


@dataclass(frozen=True)
class ShadedCells:
    x: Floats  # the edges
    y: Floats
    shades: NDArray[np.int_]  # an index of SHADES for each cell, or -1
    label: Text | None = None


Primitive = Dots | Stroke | FilledArea | ShadedCells


@dataclass(frozen=True)
class Label:
    """Text centred `offset` pixels right of and above a place in the data."""

    x: float
    y: float
    text: str
    offset: tuple[float, float] = (0, 0)
    colour: str = INK
    angle: float = 0
    leader: bool = False  # too far from its place to do without a line


def colour(series: int | None) -> str:
    return GREY if series is None else COLOURS[series % len(COLOURS)]


def runs(x: Floats, y: Floats) -> list[Floats]:
    """The unbroken stretches of a line, each with one row a point."""
    points = np.column_stack([x, y])
    gaps = np.flatnonzero(~np.isfinite(points).all(axis=1))
    parts = np.split(points, gaps)
    return [run for run in (parts[0], *(part[1:] for part in parts[1:])) if len(run)]


def parted(*corners: ArrayLike) -> Floats:
    """One coordinate of many small shapes: the first of each of `corners`, a gap, and so on."""
    return np.column_stack(np.broadcast_arrays(*corners, np.nan)).astype(float).ravel()


def dots(points: f.Points, *, small: bool = False) -> Dots:
    count = len(points.x)
    radius, opacity = (3.2, 0.8) if count <= CROWD else (2.4, 0.6) if count <= 500 else (1.9, 0.45)
    shape = SHAPES[(points.series or 0) % len(SHAPES)]
    radius *= 0.65 if small else 1
    x, y = finite(points.x), finite(points.y)
    return Dots(x, y, colour(points.series), radius, opacity, shape, points, points.label)


def marks_of(layer: f.Layer, *, small: bool) -> Iterator[Primitive]:
    """Yield the layer's shapes. A reference line has none until the limits are known."""
    match layer:
        case f.Points():
            yield dots(layer, small=small)
        case f.Density(x_edges, y_edges, counts):
            depth = np.log(np.fmax(counts, 1))
            shades = np.rint(depth / (depth.max(initial=0) or 1) * (len(SHADES) - 1)).astype(int)
            key = msg("Darker cells hold more rows")
            shades = np.where(counts > 0, shades, -1)
            yield ShadedCells(finite(x_edges), finite(y_edges), shades, key)
        case f.Line(x, y, label, series, dashed):
            dash = DASHED if dashed else DASHES[(series or 0) % len(DASHES)]
            width = 1.3 if small or series is None else 1.9
            yield Stroke(finite(x), finite(y), colour(series), width, dash, label)
        case f.Band(x, low, high, label, series):
            known = np.isfinite(x) & np.isfinite(low) & np.isfinite(high)
            x, y = np.r_[x[known], x[known][::-1]], np.r_[low[known], high[known][::-1]]
            yield FilledArea(x, y, colour(series), 0.16 if series is None else 0.25, label=label)
        case f.Bars(edges, heights):
            left, right, heights = edges[:-1], edges[1:], np.nan_to_num(heights, posinf=0)
            x, y = parted(left, left, right, right), parted(0, heights, heights, 0)
            yield FilledArea(x, y, COLOURS[0], 0.55, outlined=True)
        case f.Intervals(_, estimates, low, high):
            y = -np.arange(len(estimates), dtype=float)
            yield Stroke(parted(low, high), parted(y, y), COLOURS[0], 2)
            yield Dots(finite(estimates), y, COLOURS[0], 4)


def rule_stroke(rule: f.ReferenceLine, x: tuple[float, float], y: tuple[float, float]) -> Stroke:
    xs, ys = (x, (rule.y,) * 2) if rule.x is None else ((rule.x,) * 2, y)
    return Stroke(np.array(xs, float), np.array(ys, float), GREY, 1, DASHED if rule.label else ())


def finite(values: ArrayLike) -> Floats:
    """Replace infinities with NaN, so that they are skipped like any other gap."""
    numbers = np.asarray(values, float)
    return np.where(np.isfinite(numbers), numbers, np.nan)
