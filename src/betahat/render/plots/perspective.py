"""A surface and its points in three dimensions, projected onto the page."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from betahat.arrays import Floats
from betahat.document import figures as f
from betahat.language import Text, Voice, msg
from betahat.render.plots import axes
from betahat.render.plots import marks as k
from betahat.render.plots.chart import Box, Chart, fitted
from betahat.render.wording import say

# Where a step along each side of the unit cube goes on the page, from the nearest bottom corner.
_STEPS = np.array([[0.56, 0.15], [-0.44, 0.2], [0.0, 0.65]])
_CORNER = (0.44, 0.0)
_PAGE = axes.Axis(0, 1)


def _project(u: ArrayLike, v: ArrayLike, w: ArrayLike) -> tuple[Floats, Floats]:
    places = np.stack(np.broadcast_arrays(u, v, w), axis=-1) @ _STEPS + _CORNER
    return places[..., 0], places[..., 1]


def plane_chart(plane: f.Plane, cell: Box, voice: Voice) -> Chart:
    first, second, observed, fit = k.finite(plane.points).reshape(-1, 4).T
    surface = plane.grid[2]
    sides = [
        _rising_away(first, plane.grid[0], surface, voice),
        _rising_away(second, plane.grid[1], surface, voice),
        axes.numeric(axes.limits([observed, fit, surface]), 200, voice, upright=True),
    ]
    widest = max(axes.text_width(text) for side in sides for _, text in side.ticks)
    left, right = widest + 40, widest + 12
    area = Box(cell.left + left, cell.top + 30, cell.width - left - right, cell.height - 70)
    mesh = [side.share(values) for side, values in zip(sides, plane.grid, strict=True)]
    u, v, w = (side.share(c) for side, c in zip(sides, (first, second, observed), strict=True))
    (x, y), (_, on_surface) = _project(u, v, w), _project(u, v, sides[2].share(fit))

    def points(chosen: ArrayLike, series: int, label: Text) -> Iterator[k.Primitive]:
        at = np.flatnonzero(chosen)
        stems = k.parted(x[at], x[at]), k.parted(y[at], on_surface[at])
        yield k.Stroke(*stems, k.colour(series), 0.9 if len(x) <= 200 else 0.3)
        yield k.dots(f.Points(x[at], y[at], label=label, series=series), small=len(x) > 200)

    marks = [
        *_walls(sides),
        *points(observed < fit, 1, msg("Below the surface")),
        *_surface(*_project(*mesh)),
        *points(observed >= fit, 0, msg("Above the surface")),
    ]
    titles = [fitted(say(label, voice), area.width / 2, 1) for label in plane.labels]
    labels = list(_labels(sides, titles, area))
    return Chart(cell, area, _PAGE, _PAGE, marks, labels, frame="none")


def _rising_away(values: Floats, grid: Floats, surface: Floats, voice: Voice) -> axes.Axis:
    """The axis, reversed if the surface would otherwise be seen edge on."""
    axis = axes.numeric(axes.limits([values, grid]), 170, voice, upright=False)
    far = axis.share(grid) > 0.5
    heights = np.nan_to_num(surface)
    if far.any() and not far.all() and heights[far].mean() < heights[~far].mean():
        return axes.Axis(axis.high, axis.low, axis.ticks)
    return axis


def _shares(axis: axes.Axis) -> Floats:
    return axis.share([value for value, _ in axis.ticks])


def _walls(sides: list[axes.Axis]) -> Iterator[k.Primitive]:
    u, v, w = map(_shares, sides)
    for corners in (
        [(u, 0, 0), (u, 1, 0), (u, 1, 1)],
        [(0, v, 0), (1, v, 0), (1, v, 1)],
        [(0, 1, w), (1, 1, w), (1, 0, w)],
    ):
        x, y = zip(*(_project(*corner) for corner in corners), strict=True)
        yield k.Stroke(k.parted(*x), k.parted(*y), k.GRID, 1)
    yield k.Stroke(*_project([0, 1, 1, 1, 1], [1, 1, 1, 1, 0], [0, 0, 1, 0, 0]), k.GRID, 1.5)
    yield k.Stroke(*_project([0, 0, 0, 1], [1, 1, 0, 0], [1, 0, 0, 0]), k.FRAME, 1)


def _surface(x: Floats, y: Floats) -> Iterator[k.Primitive]:
    def rim(values: Floats) -> Floats:
        return np.concatenate([values[0], values[:, -1], values[-1, ::-1], values[::-1, 0]])

    def wires(values: Floats) -> Floats:
        return np.concatenate([k.parted(*values), k.parted(*values.T)])

    yield k.FilledArea(rim(x), rim(y), k.SHADES[1], 0.45)
    yield k.Stroke(wires(x), wires(y), k.SHADES[3], 0.6)


def _labels(sides: list[axes.Axis], titles: list[str], area: Box) -> Iterator[k.Label]:
    for index, (side, title) in enumerate(zip(sides, titles, strict=True)):

        def along(share: float, index: int = index) -> tuple[float, float]:
            x, y = _project(*[(share, 0, 0), (0, share, 0), (0, 1, share)][index])
            return float(x), float(y)

        outward, down = (1, -1, -1)[index], (-10, -10, 0)[index]
        for value, text in side.ticks:
            offset = (outward * (axes.text_width(text) / 2 + (5 if index == 2 else 1)), down)
            yield k.Label(*along(float(side.share(value))), text, offset, k.GREY)
        clear = max(axes.text_width(text) for _, text in side.ticks)
        run, rise = _STEPS[index] * (area.width, area.height)
        if index == 2:
            yield k.Label(*along(0.5), title, (-clear - 20, 0), angle=90)
        else:
            slope = math.degrees(math.atan(rise / run))
            yield k.Label(*along(0.5), title, (outward * 14, -28 - 0.3 * clear), angle=slope)
