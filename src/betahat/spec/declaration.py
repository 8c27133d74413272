"""How an option is declared: as a field of the group of options that it belongs to."""

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

from betahat.language import Message, option_name
from betahat.spec.kinds import Kind, plain


@dataclass(frozen=True)
class Option:
    kind: Kind
    help: str  # for the command
    label: Message | None  # an option that has one gets a field on the page
    metavar: str
    default: Any
    only_with: tuple[str, str] | None  # another option, and the value that it must have


def option(
    kind: Kind,
    help: str,
    label: Message | None = None,
    *,
    metavar: str = "",
    default: Any = None,
    only_with: tuple[str, str] | None = None,
) -> Any:
    """Declare an option. Its name is that of the field which this is assigned to."""
    declared = Option(kind, help, label, metavar or kind.metavar, default, only_with)
    return field(default_factory=lambda: default, metadata={"option": declared})


class OptionGroup:
    """A frozen dataclass of options that one part of the program reads. It is always valid."""

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            if (value := getattr(self, name)) is not declared.default:
                object.__setattr__(self, name, checked(declared, name, value))
        self.refuse_conflicts()

    def refuse_conflicts(self) -> None:
        """Refuse values that make no sense together."""

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        return {each.name: each.metadata["option"] for each in fields(cls)}  # type: ignore[arg-type]


def checked(declared: Option, name: str, value: Any) -> Any:
    if value is None:
        return declared.default
    return declared.kind.checked(plain(value), option_name(name))
