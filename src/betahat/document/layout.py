"""What kind of report is wanted."""

from dataclasses import dataclass

from betahat.spec.options import Presentation


@dataclass(frozen=True)
class Layout:
    style: str = "modern"
    full: bool = False  # for a file or a page: the verdict first, every table, figures, provenance
    figures: bool = True  # a page may show a full report's tables first, and its figures later
    terminal_plot: bool = False
    command: str | None = None  # that reproduces the report

    def __post_init__(self) -> None:
        object.__setattr__(self, "style", Presentation(style=self.style).style or "modern")

    @property
    def illustrated(self) -> bool:
        return self.full and self.figures
