"""Rows of leverage 1, which the model passes through whatever their responses."""

from collections.abc import Iterator
from dataclasses import dataclass

from betahat.language import msg, msg_n
from betahat.model.fit import Fit
from betahat.model.fitting import FitWithRows
from betahat.passes.residuals import Residuals
from betahat.problems import Finding, note

_MOST_NAMED = 5


@dataclass(frozen=True)
class UnitLeverage:
    count: int
    first: tuple[int, ...]

    @staticmethod
    def of(fit: Fit, piece: Residuals) -> "UnitLeverage":
        rows = sorted(piece.batch.row_numbers[piece.fits_itself].tolist())
        return UnitLeverage(len(rows), tuple(rows[:_MOST_NAMED]))

    def merge(self, later: "UnitLeverage") -> "UnitLeverage":
        first = sorted(self.first + later.first)[:_MOST_NAMED]
        return UnitLeverage(self.count + later.count, tuple(first))

    def findings(self, fitted: FitWithRows) -> Iterator[Finding]:
        if not self.count or fitted.fit.covariance.unit_leverage_rows:
            return
        listed = list(fitted.frame.row_names(self.first).values())
        if self.count > len(listed):
            listed.append(msg("{count:count} more", count=self.count - len(listed)))
        yield note(
            "leverage_one",
            msg_n(
                "The leverage of {rows} is 1: the model passes through it whatever its response, "
                "so part of the fit rests on that row alone.",
                "The leverage of {rows} is 1: the model passes through them whatever their "
                "responses, so parts of the fit rest on single rows.",
                self.count,
                rows=listed,
            ),
            msg("Studentised residuals and influence are undefined there, and so is PRESS."),
            rows=self.first,
        )
