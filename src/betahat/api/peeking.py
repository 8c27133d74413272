"""How a table was read, as a report."""

from pathlib import Path
from typing import Any

from betahat.api.report import Report
from betahat.document.blocks import Document
from betahat.document.layout import Layout
from betahat.document.reports.peek import peek_document
from betahat.table.base import Table
from betahat.table.peek import peek


class Peeked(Report):
    def __init__(self, table: Table) -> None:
        self.peek, self._paths = peek(table), table.source.paths

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self._paths

    def to_dict(self) -> dict[str, Any]:
        return self.peek.to_dict()

    def document(self, layout: Layout) -> Document:
        return peek_document(self.peek)
