"""Writing names beside points and reference lines, clear of each other and of the data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from betahat.document.figures import ReferenceLine
from betahat.language import Voice
from betahat.render.plots.axes import FONT, text_width
from betahat.render.plots.chart import Box, Chart, fitted
from betahat.render.plots.marks import CROWD, GREY, INK, Dots, Label
from betahat.render.wording import say

SMALL = 11 / FONT  # labels are in smaller type than the axes
_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_NEAR, _FAR = 5, (16, 30)


def with_labels(chart: Chart, rules: Sequence[ReferenceLine], voice: Voice) -> Chart:
    """Add the labels. One that has no room is left out, as hovering still shows it."""
    clouds = [mark for mark in chart.marks if isinstance(mark, Dots)]
    x, y = np.hstack([np.empty((2, 0)), *(chart.pixels(dots.x, dots.y) for dots in clouds)])
    taken: list[Box] = []
    labels = list(chart.labels)

    def cost(label: Label) -> float:
        box = _box(chart, label)
        if not _inside(box, chart.area) or any(_overlap(box, other) for other in taken):
            return np.inf
        covered = (
            (x > box.left - 3) & (x < box.right + 3) & (y > box.top - 2) & (y < box.bottom + 2)
        )
        return min(int(covered.sum()), 6) + 1.5 * label.leader

    wanted = [_beside_rule(chart, rule, voice) for rule in rules]
    wanted += [choices for dots in clouds for choices in _beside_points(chart, dots, voice)]
    for choices in filter(None, wanted):
        if cost(best := min(choices, key=cost)) < np.inf:
            labels.append(best)
            taken.append(_box(chart, best))
    crowds = [dots for dots in clouds if len(dots.x) > CROWD]
    return replace(chart, marks=[*chart.marks, *map(_picked_out, crowds)], labels=labels)


def _picked_out(dots: Dots) -> Dots:
    """The notable points again, darker, so that it is clear which one a name belongs to."""
    at = list(dots.source.notable) if dots.source else []
    return Dots(dots.x[at], dots.y[at], INK, dots.radius, shape=dots.shape)


def _beside_points(chart: Chart, dots: Dots, voice: Voice) -> Iterator[list[Label]]:
    if dots.source is None or not len(dots.source.names):
        return
    for at in dots.source.notable:
        text = fitted(say(dots.source.names[at], voice), chart.area.width / 2, 1)
        yield [
            Label(dots.x[at], dots.y[at], text, _offset(text, way, gap), leader=gap > _NEAR)
            for gap in (_NEAR, *_FAR)
            for way in _DIRECTIONS
        ]


def _beside_rule(chart: Chart, rule: ReferenceLine, voice: Voice) -> list[Label]:
    if rule.label is None:
        return []
    text = fitted(say(rule.label, voice), chart.area.width * 0.8, 1)
    x, y = chart.x, chart.y
    if rule.x is not None:
        heights = [y.low + share * (y.high - y.low) for share in (0.95, 0.83, 0.71, 0.05)]
        places = [(rule.x, height, (side, 0)) for height in heights for side in (1, -1)]
    elif rule.y is not None:
        ends = ((x.high, -1), (x.low, 1))
        places = [(end, rule.y, (inward, side)) for end, inward in ends for side in (1, -1)]
    else:
        return []
    return [Label(left, up, text, _offset(text, way, 3), GREY) for left, up, way in places]


def _offset(text: str, way: tuple[int, int], gap: float) -> tuple[float, float]:
    gap *= 0.7 if all(way) else 1
    return way[0] * (gap + SMALL * text_width(text) / 2), way[1] * (gap + FONT / 2)


def leader_end(label: Label) -> tuple[float, float]:
    """The offset at which a line from the label's place meets its text."""
    right, up = label.offset
    half = SMALL * text_width(label.text) / 2
    return right - min(max(right, -half), half), up - min(max(up, -FONT / 2), FONT / 2)


def _box(chart: Chart, label: Label) -> Box:
    x, y = map(float, chart.pixels(label.x, label.y))
    width = SMALL * text_width(label.text)
    return Box(x + label.offset[0] - width / 2, y - label.offset[1] - FONT / 2, width, FONT)


def _inside(box: Box, area: Box) -> bool:
    across = area.left <= box.left and box.right <= area.right + 8
    return across and area.top - 6 <= box.top and box.bottom <= area.bottom


def _overlap(one: Box, other: Box) -> bool:
    across = one.left < other.right + 3 and other.left < one.right + 3
    return across and one.top < other.bottom and other.top < one.bottom
