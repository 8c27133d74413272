"""Typed keywords in a running program, where a notebook looks for them."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Typed = TypeVar("Typed", bound=Callable[..., Any])


def with_keywords(keywords: type) -> Callable[[Typed], Typed]:
    """Show a function's `**options` one by one in its signature, for `help` and for completion."""

    def decorate(function: Typed) -> Typed:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        named += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in keywords.__annotations__.items()
        ]
        function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        return function

    return decorate
