"""The files that a fit can leave beside its report: the model, per-row results and figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from betahat.cli.output import Output, Saving
from betahat.files import check_json_target

if TYPE_CHECKING:
    from betahat.api.regression import Regression


@dataclass(frozen=True)
class Products:
    save: str | None
    rows: str | None
    plots: str | None
    plot_format: str

    @staticmethod
    def taken_from(options: dict[str, Any]) -> "Products":
        """Remove the options that `options.products` added, and return them as `Products`."""
        return Products(*(options.pop(name) for name in ("save", "rows", "plots", "plot_format")))

    def __bool__(self) -> bool:
        return any((self.save, self.rows, self.plots))

    def check(self, output: Output, inputs: Iterable[Path]) -> None:
        output.check(inputs, self.save, self.rows)
        if self.save:
            check_json_target(self.save)
        if self.rows:
            from betahat.table.writing.rows import check_extension

            check_extension(self.rows)

    def of(self, regression: "Regression", lang: str) -> list[Saving]:
        plots = partial(regression.write_plots, format=self.plot_format, lang=lang)
        return [
            (self.save, regression.save),
            (self.rows, regression.write_rows),
            (self.plots, plots),
        ]
