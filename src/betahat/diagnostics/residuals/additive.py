"""The merge of a pass's results that only add up."""

from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True, eq=False)
class Additive:
    """Sums that merge field by field. A field that has a `merge` of its own uses that."""

    def merge(self, later: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(_added(getattr(self, name), getattr(later, name)) for name in names))


def _added(first: Any, second: Any) -> Any:
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, dict):
        return {key: _added(own, second[key]) for key, own in first.items()}
    if isinstance(first, tuple):
        return tuple(map(_added, first, second))
    return None if first is None else first + second
