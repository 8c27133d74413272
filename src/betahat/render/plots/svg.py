"""Figures as small inline SVG that needs no style attribute, id or script."""

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np

from betahat.arrays import Floats
from betahat.document.figures import Figure
from betahat.language import Voice, msg
from betahat.render.plots import layout
from betahat.render.plots import marks as k
from betahat.render.plots.axes import FONT, LINE
from betahat.render.plots.chart import SWATCH, Box, Chart, LegendEntry, line_count
from betahat.render.plots.labels import leader_end
from betahat.render.wording import say

# Past this many points, those lying under another are drawn in bulk, without names.
MOST_NAMED = 400
MOST_NAMED_IN_MATRIX = 100
_TARGET = 8  # pixels: one named point is kept in each square of this side
_COATS = 6  # overlaps within one path do not darken, so the bulk is spread over several


def drawings(figure: Figure, voice: Voice) -> list[str]:
    """Return an image for each panel, so that they stack on a phone; a matrix is one image."""
    sheet = layout.lay_out(figure, voice)
    if figure.matrix:
        return [_image(Box(0, 0, sheet.width, sheet.height), sheet.charts, voice)]
    return [_image(chart.cell, [chart], voice) for chart in sheet.charts]


def _image(box: Box, charts: Sequence[Chart], voice: Voice) -> str:
    body = "".join(part for chart in charts for part in _chart(chart, voice))
    return (
        f'<svg viewBox="{" ".join(map(_n, box))}" width="{_n(box.width)}" '
        f'height="{_n(box.height)}" font-size="{FONT}" text-anchor="middle" fill="{k.INK}">'
        f"{body}</svg>"
    )


def _n(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def _text(text: str, x: float, y: float, attributes: str = "", angle: float = 0) -> str:
    """Write lines of text, centred vertically on `y`."""
    if angle:
        attributes += f' transform="rotate({_n(-angle)} {_n(x)} {_n(y)})"'
    first = y - (line_count(text) - 1) * LINE / 2 + 0.35 * FONT
    return "".join(
        f'<text x="{_n(x)}" y="{_n(first + at * LINE)}"{attributes}>{escape(line)}</text>'
        for at, line in enumerate(text.splitlines())
    )


def _line(path: str, colour: str, width: float = 1, dash: Sequence[float] = ()) -> str:
    dashes = f' stroke-dasharray="{" ".join(map(_n, dash))}"' if dash else ""
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"{dashes}/>'


def _path(x: Floats, y: Floats, end: str = "") -> str:
    return "".join("M" + " ".join(map(_n, run.ravel().tolist())) + end for run in k.runs(x, y))


def _chart(chart: Chart, voice: Voice) -> Iterator[str]:
    area = chart.area
    if chart.frame != "none":
        yield from _axes(chart)
    for mark in chart.marks:
        x, y = chart.pixels(mark.x, mark.y)
        most = MOST_NAMED_IN_MATRIX if chart.frame == "box" else MOST_NAMED
        yield _dots(mark, x, y, voice, most) if isinstance(mark, k.Dots) else _mark(mark, x, y)
    for label in chart.labels:
        left, top = map(float, chart.pixels(label.x, label.y))
        if label.leader:
            right, up = leader_end(label)
            yield _line(f"M{_n(left)} {_n(top)}l{_n(right)} {_n(-up)}", k.GREY, 0.6)
        place = left + label.offset[0], top - label.offset[1]
        yield _text(label.text, *place, f' class="bh-label" fill="{label.colour}"', label.angle)
    middle = chart.cell.top + 8 + LINE * line_count(chart.title) / 2
    yield _text(chart.title, area.left, middle, ' text-anchor="start" font-weight="600"')
    yield from (_key(key, voice) for key in chart.keys)


def _axes(chart: Chart) -> Iterator[str]:
    area = chart.area
    xs, ys = chart.pixels(*([value for value, _ in axis.ticks] for axis in (chart.x, chart.y)))
    grid = [f"M{_n(x)} {_n(area.top)}v{_n(area.height)}" for x in xs]
    grid += [f"M{_n(area.left)} {_n(y)}h{_n(area.width)}" for y in ys]
    yield _line("".join(grid), k.GRID)
    frame = f"M{_n(area.left)} {_n(area.top)}v{_n(area.height)}h{_n(area.width)}"
    yield _line(frame + f"V{_n(area.top)}z" * (chart.frame == "box"), k.FRAME)
    yield f'<g fill="{k.GREY}" font-size="{FONT - 1}">'
    below = area.bottom + layout.TICK_GAP
    for x, (_, text) in zip(xs, chart.x.ticks, strict=True):
        if chart.slanted:
            yield _text(text, x + 2, below + 3, ' text-anchor="end"', layout.SLANT)
        else:
            yield _text(text, x, below + LINE * line_count(text) / 2 - 1)
    for y, (_, text) in zip(ys, chart.y.ticks, strict=True):
        yield _text(text, area.left - layout.TICK_GAP, y, ' text-anchor="end"')
    yield "</g>"
    yield _text(chart.x_title, area.left + area.width / 2, layout.x_title_middle(chart))
    yield _text(chart.y_title, layout.y_title_middle(chart), area.top + area.height / 2, angle=90)


def _mark(mark: k.Stroke | k.FilledArea | k.ShadedCells, x: Floats, y: Floats) -> str:
    match mark:
        case k.Stroke():
            return _line(_path(x, y), mark.colour, mark.width, mark.dash)
        case k.FilledArea():
            paint = f'fill="{mark.colour}" fill-opacity="{mark.opacity}"'
            outline = ' stroke="#fff"' * mark.outlined
            return f'<path d="{_path(x, y, "z")}" {paint}{outline}/>'
        case k.ShadedCells():
            return _cells(mark, np.nan_to_num(x).round(), np.nan_to_num(y).round())


def _cells(mark: k.ShadedCells, x: Floats, y: Floats) -> str:
    paths: list[list[str]] = [[] for _ in k.SHADES]
    lefts, tops = x.astype(int).tolist(), y.astype(int).tolist()
    for row, shades in enumerate(mark.shades.T):
        starts = np.flatnonzero(np.diff(shades, prepend=-2)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(shades)], strict=True):
            if shades[start] >= 0:
                left, right = lefts[start], lefts[stop]
                paths[shades[start]].append(f"M{left} {tops[row]}H{right}V{tops[row + 1]}H{left}")
    return "".join(
        f'<path d="{"".join(path)}" fill="{shade}" shape-rendering="crispEdges"/>'
        for shade, path in zip(k.SHADES, paths, strict=True)
        if path
    )


def _dots(dots: k.Dots, x: Floats, y: Floats, voice: Voice, most: int) -> str:
    shown = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    source, named = dots.source, shown
    if len(shown) > most:
        named = shown[:0]
        if source and (len(source.names) or len(source.rows)):
            if most == MOST_NAMED:
                squares = x[shown] // _TARGET * 1e4 + y[shown] // _TARGET
                named = shown[np.unique(squares, return_index=True)[1]]
            named = np.union1d(named, np.intersect1d(shown, source.notable)).astype(int)
    spell = _n if len(shown) <= MOST_NAMED_IN_MATRIX else "{:.0f}".format
    places = [(spell(a), spell(b)) for a, b in zip(x.tolist(), y.tolist(), strict=True)]
    outline = _outline(dots)
    kind = "bh-dots" if source else "bh-bulk"
    parts = [f'<g class="{kind}" fill="{dots.colour}" fill-opacity="{dots.opacity}">']
    bulk = np.setdiff1d(shown, named).tolist()
    for coat in filter(None, (bulk[start::_COATS] for start in range(_COATS))):
        path = "".join(f"M{places[at][0]} {places[at][1]}{outline or 'h0'}" for at in coat)
        pen = (
            f' stroke="{dots.colour}" stroke-opacity="{dots.opacity}"'
            f' stroke-width="{_n(2 * dots.radius)}" stroke-linecap="round"'
        )
        parts.append(f'<path class="bh-bulk" d="{path}"{"" if outline else pen}/>')
    radius = _n(dots.radius)
    for at in named.tolist():
        left, top = places[at]
        tag = "path" if outline else "circle"
        shape = f'd="M{left} {top}{outline}"' if outline else f'cx="{left}" cy="{top}" r="{radius}"'
        row = name = ""
        if source and len(source.rows):
            row = f' data-row="{int(source.rows[at])}"'
        if source and len(source.names):
            name = say(source.names[at], voice)
        elif source and row:
            name = say(msg("Row {row}", row=int(source.rows[at])), voice)
        ending = f"><title>{escape(name)}</title></{tag}>" if name else "/>"
        parts.append(f"<{tag} {shape}{row}{ending}")
    return "".join([*parts, "</g>"])


def _outline(dots: k.Dots) -> str:
    """The marker as a path relative to its centre; nothing for a circle."""
    if not dots.shape:
        return ""
    corners = np.array([(0, 0), *dots.shape]) * (dots.radius, -dots.radius)
    return "m" + " ".join(map(_n, np.diff(corners, axis=0).ravel())) + "z"


def _key(key: LegendEntry, voice: Voice) -> str:
    left, right, middle = key.left, key.left + SWATCH - 5, key.middle
    mark = key.mark
    if isinstance(mark, k.Dots):
        dot = k.Dots(mark.x, mark.y, mark.colour, 3.2, 0.9, mark.shape)
        sample = _dots(dot, np.array([(left + right) / 2]), np.array([middle]), voice, 1)
    elif isinstance(mark, k.Stroke):
        sample = _mark(mark, np.array([left, right]), np.array([middle, middle]))
    else:
        x, y = np.array([left, right, right, left]), middle + np.array([-5.0, -5, 5, 5])
        area = mark if isinstance(mark, k.FilledArea) else k.FilledArea(x, y, k.SHADES[3], 1)
        sample = _mark(area, x, y)
    return sample + _text(key.text, left + SWATCH, middle, ' text-anchor="start" font-size="11"')
