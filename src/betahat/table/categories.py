"""Categorical columns of pandas and Arrow, whose order of levels polars does not keep."""

from typing import Any

from betahat.table.base import Column
from betahat.table.cells import as_text, from_objects
from betahat.table.kinds import level_order


def written(levels: list[Any]) -> list[str]:
    if all(type(level) is str for level in levels):
        return levels
    return as_text(from_objects(levels)).fill_null("").to_list()


def factor_column(name: str, levels: list[Any]) -> Column:
    return Column(name, "text", levels=level_order(written(levels)))


def meant_as_factors(schema: Any) -> list[str]:
    """Any other dictionary may only be saving room, in the order that its rows happen to have."""
    described = (schema.pandas_metadata or {}).get("columns", ())
    from_pandas = {c.get("field_name") for c in described if c.get("pandas_type") == "categorical"}
    return [
        field.name
        for field in schema
        if (field.name in from_pandas or getattr(field.type, "ordered", False))
        and not any(key.startswith(b"_PL_") for key in field.metadata or ())  # polars reads these
    ]


def declared_factors(table: Any) -> dict[str, Column]:
    """From an Arrow table, which need hold only the first rows of a file."""
    import pyarrow as pa

    factors, meant = {}, meant_as_factors(table.schema)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in meant:
            continue
        if pa.types.is_dictionary(column.type):
            levels = [level for chunk in column.chunks for level in chunk.dictionary.to_pylist()]
            factors[name] = factor_column(name, levels)
        elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            factors[name] = Column(name, "number", categorical=True)  # Parquet keeps no dictionary
    return factors
