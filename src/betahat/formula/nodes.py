"""The syntax tree of a formula, and how it is written back as text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from betahat.lazy import cached_property

# Letters of any script, with the dots of R's names, Catalan's middle dot, and loose accents.
BARE_NAME = r"[^\W\d][\w.·\u0300-\u036f]*"

NodeKind = Literal[
    "name", "number", "string", "dot", "call", "keyword",
    "sum", "product", "interaction", "negation", "power",
]  # fmt: skip

_BINDING = {"sum": 1, "product": 2, "interaction": 3, "negation": 4, "power": 5}


@dataclass(frozen=True)
class Node:
    kind: NodeKind
    # A name, a literal or a function; for a sum or product, the sign between each pair of parts.
    value: str = ""
    parts: tuple["Node", ...] = ()
    position: int = field(default=0, compare=False)

    def __hash__(self) -> int:
        return hash(self.text)

    @cached_property
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.parts), default=-1)

    @cached_property
    def text(self) -> str:
        """The expression as a formula spells it."""
        return self._write(quote)

    @cached_property
    def label(self) -> str:
        """The expression as a report shows it: no backticks, and a factor by its column's name."""
        return self.parts[0].value if self.is_factor_call else self._write(str)

    @property
    def is_factor_call(self) -> bool:
        return self.kind == "call" and self.value in ("C", "factor")

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The data columns that the expression reads."""
        return tuple(dict.fromkeys(node.value for node in self.walk() if node.kind == "name"))

    def walk(self) -> Iterator["Node"]:
        """Yield every node, the parts before the whole."""
        for part in self.parts:
            yield from part.walk()
        yield self

    def renamed(self, rename: Callable[["Node"], str]) -> "Node":
        if self.kind == "keyword":
            return self  # raw=TRUE and ref=b name no column
        if self.kind == "name":
            name = rename(self)
            return self if name == self.value else replace(self, value=name)
        return replace(self, parts=tuple(part.renamed(rename) for part in self.parts))

    def _write(self, name: Callable[[str], str]) -> str:
        binding = _BINDING.get(self.kind, 0)
        parts = [
            f"({part._write(name)})" if _BINDING.get(part.kind, 9) <= binding else part._write(name)
            for part in self.parts
        ]
        match self.kind:
            case "name":
                return name(self.value)
            case "string":
                return '"' + self.value.replace('"', '""') + '"'
            case "call":
                return f"{self.value}({', '.join(parts)})"
            case "keyword":
                return f"{self.value}={parts[0]}"
            case "negation":
                return f"-{parts[0]}"
            case "power":
                return "^".join(parts)
            case "interaction":
                return ":".join(parts)
            case "sum" | "product":
                gap = "" if self.value.strip("/") == "" else " "
                signed = zip(self.value, parts[1:], strict=True)
                return parts[0] + "".join(f"{gap}{sign}{gap}{part}" for sign, part in signed)
        return self.value


def whole_number(node: Node) -> int | None:
    return (
        int(float(node.value)) if node.kind == "number" and float(node.value).is_integer() else None
    )


def quote(name: str) -> str:
    """Put a column's name in backticks if a formula needs them."""
    return name if re.fullmatch(BARE_NAME, name) else "`" + name.replace("`", "``") + "`"
