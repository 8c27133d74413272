import io
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from render import samples

from betahat.document import figures as f
from betahat.language import ENGLISH
from betahat.problems import UsageError, WriteError
from betahat.render.plots import axes
from betahat.render.plots.drawing import draw, save, write_figures
from betahat.render.plots.svg import drawings
from betahat.render.text.document import to_text


def png(figure):
    image = io.BytesIO()
    save(draw(figure, ENGLISH), image, "png")
    return image.getvalue()


def test_the_axes_hold_the_data_themselves():
    panel = samples.scatter()
    (plot,) = draw(samples.figure("one", panel), ENGLISH).axes
    np.testing.assert_array_equal(plot.lines[1].get_xdata(), panel.layers[1].x)
    assert (plot.get_xlabel(), plot.get_ylabel()) == ("Fitted value", "Residual")
    assert len(plot.texts) == 3


@pytest.mark.parametrize("figure", samples.figures(), ids=lambda figure: figure.name)
def test_words_stay_on_the_page_and_apart(figure):
    drawing = draw(figure, ENGLISH)
    FigureCanvasAgg(drawing).draw()
    texts = [
        text
        for plot in drawing.axes
        for axis in (plot.xaxis, plot.yaxis)
        if plot.axison
        for text in (axis.label, *axis.get_ticklabels())
    ]
    texts += [text for plot in drawing.axes for text in plot.texts]
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert all(drawing.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_names_of_points_in_one_spot_do_not_collide():
    x = np.array([0, 1, 0.5, 0.5, 0.5, 0.5])
    points = f.Points(x, x, [f"Row {at}" for at in range(6)], [2, 3, 4, 5])
    drawing = draw(samples.figure("one", f.Panel("x", "y", [points])), ENGLISH)
    FigureCanvasAgg(drawing).draw()
    boxes = [text.get_window_extent() for text in drawing.axes[0].texts if text.get_text()]
    assert len(boxes) == 4
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize(
    ("low", "high"), [(0, 1), (-3e-200, 1e-200), (0, 4e300), (1.7e12, 1.7e12 + 9), (5, 5), (0, 0)]
)
def test_ticks_say_their_values_at_any_magnitude(low, high):
    axis = axes.numeric(axes.limits([[low, high]]), 300, samples.CommaVoice(), upright=False)
    assert len(axis.ticks) >= 2
    for value, text in axis.ticks:
        assert "." not in text
        assert float(text.replace(",", ".").replace("−", "-")) == value
        assert axis.low <= value <= axis.high


@pytest.mark.parametrize(
    ("days", "label"), [(0.2, "03:00"), (9, "2022-01-10"), (200, "2022-03"), (4000, "2024")]
)
def test_dates_are_ticked_by_the_calendar(days, label):
    assert label in [text for _, text in axes.dates((19000, 19000 + days), 420, ENGLISH).ticks]


@pytest.mark.parametrize(
    "values",
    [[], [np.nan, np.nan], [1.0], [1, np.nan, np.inf, 2], [1e300, -1e300], [1e-310, 2e-310]],
    ids=str,
)
def test_degenerate_data_still_draw(values):
    x = np.array(values, float)
    names = ["a"] * len(x)
    layers = [f.Points(x, x, names, range(len(x))), f.Line(x, x), f.Band(x, x, x)]
    layers += [f.Bars(np.arange(len(x) + 1.0), x), f.ReferenceLine(y=np.nan, label="r")]
    grid = np.meshgrid([0.0, 1], [0.0, 1])
    figure = samples.figure(
        "odd",
        f.Panel("x", "y", layers, x_dates=True),
        f.Panel("x", "y", [f.Intervals(names, x, x, x)]),
        f.Plane(("a", "b", "c"), np.column_stack([x] * 4), (*grid, grid[0])),
        columns=3,
    )
    assert png(figure).startswith(b"\x89PNG")
    assert not any(word in "".join(drawings(figure, ENGLISH)) for word in ("nan", "inf"))
    assert "┌" in to_text(samples.only(figure), ENGLISH, plots=True)


def test_threads_draw_alike_and_leave_the_settings_alone():
    before = dict(dict.items(matplotlib.rcParams))
    with ThreadPoolExecutor(3) as pool:
        images = set(pool.map(png, [samples.awkward().blocks[-1]] * 3))
    assert len(images) == 1
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_a_figure_shows_itself_in_a_notebook():
    assert draw(samples.figures()[2], ENGLISH)._repr_png_()[0].startswith(b"\x89PNG")


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?x"), ("png", b"\x89P"), ("pdf", b"%PD")])
def test_files_are_named_after_their_figures(format, start, tmp_path):
    paths = write_figures([samples.figures()[2]] * 2, tmp_path / "plots", ENGLISH, format)
    assert [path.name for path in paths] == [f"intervals.{format}", f"intervals-2.{format}"]
    assert all(path.read_bytes().startswith(start) for path in paths)


def test_refusals(tmp_path):
    (source := tmp_path / "bands.svg").write_text("data")
    figures = samples.figures()[1:2]
    with pytest.raises(UsageError, match="gif"):
        write_figures(figures, tmp_path, ENGLISH, "gif")
    with pytest.raises(WriteError, match="could not be made"):
        write_figures(figures, source, ENGLISH)
    with pytest.raises(WriteError, match="is an input"):
        write_figures(figures, tmp_path, ENGLISH, inputs=[source])
    assert source.read_text() == "data"
