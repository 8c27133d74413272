"""A table of codes with a codebook, as SPSS, Stata and SAS keep their data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from betahat.problems import Finding
from betahat.table.base import Column, ReadOptions, Source
from betahat.table.codebook import Code, Codebook, Definition
from betahat.table.convert import code_values
from betahat.table.frames import FrameTable
from betahat.table.kinds import level_order, stored_column
from betahat.table.value_labels import codes_labelled, with_label_findings


class CodedTable(FrameTable):
    """The values of a file, beside its `codes`: the cells as SPSS would store them."""

    def __init__(
        self,
        codes: pl.DataFrame,
        codebook: Codebook,
        single_precision: set[str],
        source: Source,
        options: ReadOptions,
    ) -> None:
        self.codes, self.codebook = codes, codebook
        self.definitions = dict(zip(codes.columns, codebook.definitions, strict=True))
        self.scales = {name for name, each in self.definitions.items() if each.measure == "scale"}
        cells, columns = [], {}
        for series in codes:
            series, column = _variable(series, self.definitions[series.name], options)
            cells.append(series)
            if column:
                is_single = column.kind == "number" and series.name in single_precision
                columns[series.name] = replace(column, single_precision=is_single)
        super().__init__(pl.DataFrame(cells), columns=columns, source=source, options=options)

    def findings(self, columns: Sequence[Column]) -> tuple[Finding, ...]:
        return with_label_findings(self, columns, self.scales, super().findings(columns))


def _variable(
    codes: pl.Series, definition: Definition, options: ReadOptions
) -> tuple[pl.Series, Column | None]:
    name, label, is_text = codes.name, definition.label, codes.dtype == pl.String
    labels = _distinct(definition.value_labels)
    if definition.missing:
        kept: list[Any] = (
            [*options.not_missing] if is_text else code_values(options.not_missing, ".")
        )
        kept += codes_labelled(labels, options.not_missing)

        def valid(values: pl.Series) -> pl.Series:
            return values.set(definition.is_missing(values) & ~values.is_in(kept), None)

        codes, labelled = valid(codes), pl.Series(list(labels), dtype=codes.dtype)
        labels = _distinct(
            {code: definition.value_labels[code] for code in valid(labelled).drop_nulls()}
        )
    if is_text:
        levels = [labels.get(code, code) for code in codes.drop_nulls().unique().sort()]
        order = level_order(levels) if labels else ()
        return codes.replace(labels), Column(name, "text", label, order)
    if refused := codes_labelled(labels, options.missing):
        codes = codes.set(codes.is_in(refused).fill_null(False), None)
    if definition.temporal:
        values = definition.values(codes)
        column = Column(name, "date") if values.dtype == pl.String else stored_column(name, values)
        return values, column and replace(column, label=label)
    unused = set(code_values(options.missing, options.decimal or "."))
    pairs = tuple((float(code), text) for code, text in labels.items() if code not in unused)
    present = set(codes.drop_nulls().drop_nans().unique()) - unused if pairs else set()
    categorical = bool(present) and present <= set(labels) and definition.measure != "scale"
    return codes, Column(name, "number", label, value_labels=pairs, categorical=categorical)


def _distinct(labels: Mapping[Code, str]) -> dict[Code, str]:
    """Sort the labels by code, and add the code to any that is blank or repeated."""
    uses = Counter(labels.values())
    return {
        code: text if uses[text] == 1 and text.strip() else f"{text} ({_code(code)})".strip()
        for code, text in sorted(labels.items())
    }


def _code(code: Code) -> str:
    return code if isinstance(code, str) else f"{code:.12g}"
