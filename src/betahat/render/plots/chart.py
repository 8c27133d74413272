"""One panel, laid out and ready to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from numpy.typing import ArrayLike

from betahat.arrays import Floats
from betahat.render.characters import wrap
from betahat.render.plots.axes import LETTER, Axis
from betahat.render.plots.marks import Label, Primitive

SWATCH = 22  # the width of a legend's sample
KEY_GAP = 14


class Box(NamedTuple):
    """A rectangle, in pixels from the top left of the figure."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height


@dataclass(frozen=True)
class LegendEntry:
    """A legend entry, placed by its left edge and the middle of its height."""

    mark: Primitive
    text: str
    left: float
    middle: float


@dataclass(frozen=True)
class Chart:
    cell: Box  # with the margins
    area: Box  # where the data go
    x: Axis
    y: Axis
    marks: Sequence[Primitive]
    labels: Sequence[Label] = ()
    title: str = ""  # texts may have several lines
    x_title: str = ""
    y_title: str = ""
    keys: Sequence[LegendEntry] = ()
    slanted: bool = False  # the labels of the x ticks
    frame: str = "axes"  # or "box" or "none"

    def pixels(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        return (
            self.area.left + self.x.share(x) * self.area.width,
            self.area.bottom - self.y.share(y) * self.area.height,
        )


def fitted(text: str, width: float, most_lines: int) -> str:
    """The text wrapped to `width` pixels, and cut short if it needs more lines."""
    lines = wrap(text, max(3, int(width / LETTER)))
    if len(lines) > most_lines:
        lines[most_lines - 1 :] = [lines[most_lines - 1][:-1] + "…"]
    return "\n".join(lines)


def line_count(text: str) -> int:
    return len(text.splitlines())
