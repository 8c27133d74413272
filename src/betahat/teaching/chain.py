"""The working carried on from figures other than the right ones."""

import math
from collections.abc import Iterator, Mapping
from functools import cache

from betahat.language import Message
from betahat.teaching.scheme.items import Entry, ItemKey, Lookup, Route, SchemeItem

# A value, and the replaced figures that went into it.
Outcome = tuple[float, frozenset[ItemKey]]


class Chain:
    """The marking scheme as a graph, in which each figure follows from earlier ones."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = entries
        self.item, self.routes = cache(self._item), cache(self._valid_routes)
        self.ancestry = cache(self._ancestry)

    def step(self, key: ItemKey) -> Message:
        return self._entries[key[0]].step

    def _item(self, key: ItemKey) -> SchemeItem:
        return self._entries[key[0]].item(*key[1:])

    def _valid_routes(self, key: ItemKey) -> list[tuple[Route, list[ItemKey]]]:
        """Return the formulas for the figure that hold in this model, each with its inputs."""
        item, routes = self.item(key), []
        for route in item.routes:
            inputs: list[ItemKey] = []
            value = _attempt(route, self._recording(inputs))
            if math.isclose(value, item.right, rel_tol=1e-6, abs_tol=1e-9 * (item.right == 0)):
                routes.append((route, inputs))
        return routes

    def _recording(self, inputs: list[ItemKey]) -> Lookup:
        def lookup(name: str, *places: int) -> float:
            inputs.append((name, *places))
            return float(self.item(inputs[-1]).right)

        return lookup

    def _ancestry(self, key: ItemKey) -> dict[ItemKey, None]:
        """The figure and those that it comes from, the nearest first."""
        found, seen = [key], {key}
        for own in found:
            inputs = dict.fromkeys(k for _, keys in self.routes(own) for k in keys if k not in seen)
            found += inputs
            seen.update(inputs)
        return dict.fromkeys(found)

    def results(self, key: ItemKey, replaced: Mapping[ItemKey, float]) -> list[Outcome]:
        """What each way to the figure gives, if it passes through any of `replaced`."""
        return list(_Run(self, replaced).ways(key)) if replaced else []

    def slipped(
        self, key: ItemKey, replaced: Mapping[ItemKey, float]
    ) -> Iterator[tuple[Message, float]]:
        run = _Run(self, replaced)
        for slip, route in self.item(key).slips:
            value = _attempt(route, lambda name, *places: run.value((name, *places))[0])
            if math.isfinite(value):
                yield slip, value


class _Run:
    def __init__(self, chain: Chain, replaced: Mapping[ItemKey, float]) -> None:
        self.chain, self.replaced = chain, replaced
        self.known: dict[ItemKey, Outcome] = {k: (v, frozenset([k])) for k, v in replaced.items()}

    def value(self, key: ItemKey) -> Outcome:
        if key not in self.known:
            right: Outcome = (float(self.chain.item(key).right), frozenset())
            untouched = self.chain.ancestry(key).keys().isdisjoint(self.replaced.keys())
            self.known[key] = right if untouched else next(self.ways(key), right)
        return self.known[key]

    def ways(self, key: ItemKey) -> Iterator[Outcome]:
        for route, inputs in self.chain.routes(key):
            if used := frozenset[ItemKey]().union(*(self.value(own)[1] for own in inputs)):
                value = _attempt(route, lambda name, *places: self.value((name, *places))[0])
                if math.isfinite(value):
                    yield value, used


def _attempt(route: Route, lookup: Lookup) -> float:
    """Evaluate the formula, or return NaN if it fails, as on the root of a negative variance."""
    try:
        return float(route(lookup))
    except (ArithmeticError, ValueError):
        return math.nan
