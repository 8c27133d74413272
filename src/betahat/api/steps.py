"""The worked solution as a report."""

from pathlib import Path
from typing import Any

from betahat.analysis import Analysis
from betahat.api.report import Report
from betahat.document.blocks import Document
from betahat.document.layout import Layout
from betahat.document.sections.provenance import provenance
from betahat.document.steps.solution import steps_section
from betahat.language import msg
from betahat.teaching.unfinished import Unfinished
from betahat.teaching.working import Working


class Steps(Report):
    """The worked solution by itself."""

    def __init__(self, analysis: Analysis | Unfinished, inputs: tuple[Path, ...] = ()) -> None:
        assert analysis.working is not None
        self._working: Working = analysis.working
        self._inputs = inputs

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self._inputs

    def to_dict(self) -> dict[str, Any]:
        return self._working.to_dict()

    def document(self, layout: Layout) -> Document:
        title = msg("Linear regression: {formula}", formula=self._working.fit.design.formula.text)
        blocks = [*steps_section(self._working, layout), *provenance(None, layout)]
        return Document(title, blocks, layout.style)
