"""Small plots in the terminal."""

from collections.abc import Iterator

import numpy as np
from uniplot import plot_to_string

from betahat.arrays import Floats
from betahat.document import figures as f
from betahat.language import Voice
from betahat.render.characters import cells, pad, wrap
from betahat.render.plots import axes, layout
from betahat.render.plots import marks as k
from betahat.render.plots.chart import fitted
from betahat.render.text.table import Spell
from betahat.render.wording import say

HEIGHT, WIDEST = 12, 60


def plot_lines(
    figure: f.Figure, voice: Voice, width: int, spell: Spell, ascii_only: bool
) -> list[str]:
    """Draw the panels in characters, which are too coarse for a matrix or a plane."""
    panels = [panel for panel in figure.panels if isinstance(panel, f.Panel) and not figure.matrix]
    plots = [_panel(panel, voice, width, spell, ascii_only) for panel in panels]
    return [line.rstrip() for lines in plots for line in ("", *lines)][1:]


def _panel(panel: f.Panel, voice: Voice, width: int, spell: Spell, ascii_only: bool) -> list[str]:
    marks, x_ends, y_ends = layout.panel_marks(panel)
    if names := [spell(say(name, voice)) for name in layout.interval_names(panel)]:
        height, y = len(names), axes.Axis(0.5 - len(names), 0.5)
        sides = [spell(fitted(name, width * axes.LETTER / 3, 1)) for name in names]
    else:
        height, y = HEIGHT, axes.numeric(y_ends, HEIGHT * axes.LINE, voice, upright=True)
        sides = [""] * height
        for value, text in y.ticks:
            sides[min(int((1 - y.share(value)) * height), height - 1)] = spell(text)
    margin = max(map(cells, sides))
    inner = max(4, min(WIDEST, width - margin - 3))
    x = layout.x_axis(panel, x_ends, inner * axes.LETTER, voice)
    series = [
        (x.share(run[:, 0]), y.share(run[:, 1]), joined)
        for mark in marks
        for run, joined in _series(mark)
    ] or [(np.array([-1.0]), np.array([-1.0]), False)]
    rules = layout.rules_of(panel)
    plot = plot_to_string(
        [ys for _, ys, _ in series],
        [xs for xs, _, _ in series],
        lines=[joined for _, _, joined in series],
        x_gridlines=x.share([rule.x for rule in rules if rule.x is not None]).tolist(),
        y_gridlines=y.share([rule.y for rule in rules if rule.y is not None]).tolist(),
        character_set="ascii" if ascii_only else "block",
        force_ascii_characters=["." if joined else "o" for _, _, joined in series],
        **{"x_min": 0, "x_max": 1, "y_min": 0, "y_max": 1, "width": inner, "height": height},
        **{"x_labels": False, "y_labels": False, "color": False},
    )
    frame = spell(plot).splitlines()
    body = [
        f"{pad(s, margin, '>')} {line}" for s, line in zip(["", *sides, ""], frame, strict=False)
    ]
    titles = [text for text in (panel.title, panel.y_label) if text]
    above = [line for text in titles for line in wrap(spell(say(text, voice)), width)]
    below = [_tick_line(x, inner, spell)]
    below += [pad(line, inner, "^") for line in wrap(spell(say(panel.x_label, voice)), inner)]
    return [*above, *body, *(" " * (margin + 2) + line for line in below)]


def _series(mark: k.Primitive) -> Iterator[tuple[Floats, bool]]:
    """Runs of points, and whether each is joined by lines."""
    if isinstance(mark, k.ShadedCells):
        across, up = np.nonzero(mark.shades >= 0)
        yield from ((run, False) for run in k.runs(mark.x[across], mark.y[up]))
    else:
        joined = not isinstance(mark, k.Dots)
        yield from ((run, joined and len(run) > 1) for run in k.runs(mark.x, mark.y))


def _tick_line(axis: axes.Axis, width: int, spell: Spell) -> str:
    line = ""
    for value, label in axis.ticks:
        text = spell(label)
        start = max(0, min(round(float(axis.share(value)) * width - cells(text) / 2), width))
        if start >= cells(line) + bool(line) and start + cells(text) <= width + 1:
            line = pad(line, start) + text
    return line
