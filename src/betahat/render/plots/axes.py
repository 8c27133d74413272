"""The limits and ticks of one axis."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from betahat.arrays import Floats
from betahat.language import Voice
from betahat.render.characters import cells

FONT = 12  # pixels, as are all lengths here
LINE = 15
LETTER = 0.6 * FONT

_EPOCH = datetime(1970, 1, 1)
_CALENDAR = (-354_000, 2_900_000)  # the years of four digits, in days from the epoch
_LARGEST = 1e307


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        return np.asarray((np.asarray(values, float) - self.low) / (self.high - self.low))


def text_width(text: str) -> float:
    return LETTER * max(map(cells, text.split("\n")))


def limits(values: Iterable[ArrayLike], *, from_zero: bool = False) -> tuple[float, float]:
    """Limits that hold every finite value, with a margin."""
    numbers = np.concatenate([np.empty(0), *(np.ravel(np.asarray(v, float)) for v in values)])
    numbers = numbers[np.isfinite(numbers)].clip(-_LARGEST, _LARGEST)
    if not numbers.size:
        return 0.0, 1.0
    low, high = float(numbers.min()), float(numbers.max())
    size = max(abs(low), abs(high))
    if size < 1e-280:
        margin = 1.0
    else:
        margin = 0.05 * (high - low) if high - low > 1e-13 * size else 0.1 * size
    return (0.0 if from_zero and low == 0 else low - margin), high + margin


def numeric(ends: tuple[float, float], length: float, voice: Voice, *, upright: bool) -> Axis:
    """Return an axis with as many round ticks as have room for their labels."""
    low, high = ends
    ticks: list[tuple[float, str]] = []
    for step in _round_steps((high - low) / 12):
        first, last = math.ceil(Decimal(low) / step), math.floor(Decimal(high) / step)
        values = [count * step for count in range(first, last + 1)]
        if len(values) < 2 and ticks:
            # One more step would leave a single tick, which gives no scale.
            return Axis(low, high, [ticks[0], ticks[-1]] if upright else _ends(ticks, ends, length))
        ticks = [(float(value), _label(value, values, voice)) for value in values]
        room = 1.8 * LINE if upright else max(text_width(label) for _, label in ticks) + 14
        if float(step) / (high - low) * length >= max(room, length / 8):
            break
    return Axis(low, high, ticks)


def _ends(
    ticks: list[tuple[float, str]], ends: tuple[float, float], length: float
) -> list[tuple[float, str]]:
    apart = (ticks[-1][0] - ticks[0][0]) / (ends[1] - ends[0]) * length
    return [ticks[0], ticks[-1]] if apart > text_width(ticks[-1][1]) + 4 else [ticks[-1]]


def _round_steps(least: float) -> Iterator[Decimal]:
    power = math.floor(math.log10(least))
    for exponent in range(power, power + 4):
        yield from (Decimal(digit).scaleb(exponent) for digit in (1, 2, 5))


def _label(value: Decimal, among: Sequence[Decimal], voice: Voice) -> str:
    plain = max(len(f"{abs(other):f}") for other in among)
    short = max(len(f"{abs(other).normalize():e}") for other in among)
    if plain <= 7 or plain <= short:
        text = f"{value:f}"
    else:
        text = f"{value.normalize():e}".replace("+", "") if value else "0"
    return text.replace(".", voice.decimal_mark).replace("-", "−")


def dates(ends: tuple[float, float], length: float, voice: Voice) -> Axis:
    """Ticks on whole years, months, days, hours or minutes, for days since 1970."""
    low, high = ends
    if low < _CALENDAR[0] or high > _CALENDAR[1]:
        return numeric(ends, length, voice, upright=False)
    start, stop = (_EPOCH + timedelta(days=end) for end in ends)
    times = "%H:%M" if start.date() == stop.date() else "%m-%d %H:%M"
    units = [
        ("s", 1 / 86400, (1, 5, 15, 30), "%H:%M:%S"),
        ("m", 1 / 1440, (1, 5, 15, 30), times),
        ("h", 1 / 24, (1, 3, 6, 12), times),
        ("D", 1, (1, 2, 4, 7, 14), "%Y-%m-%d"),
        ("M", 30, (1, 2, 3, 6), "%Y-%m"),
        ("Y", 365, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000), "%Y"),
    ]
    for unit, days, steps, pattern in units:
        for step in steps:
            if step * days / (high - low) * length >= text_width(start.strftime(pattern)) + 14:
                kind = f"datetime64[{unit}]"
                first, last = np.array([start, stop], "datetime64[us]").astype(kind).astype(int)
                counts = np.arange(first, last + 1)
                moments = counts[(counts + 1970 * (unit == "Y")) % step == 0].astype(kind)
                ticks = [
                    ((moment - _EPOCH) / timedelta(days=1), moment.strftime(pattern))
                    for moment in moments.astype("datetime64[s]").tolist()
                ]
                return Axis(low, high, [tick for tick in ticks if low <= tick[0] <= high])
    return Axis(low, high)
