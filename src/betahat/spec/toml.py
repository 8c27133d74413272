"""The small TOML files that people type."""

import tomllib
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from betahat.language import msg
from betahat.problems import ReadError

_MOST_BYTES = 1_000_000


def read_toml(path: Path, number: Callable[[str], object] = Decimal) -> dict[str, Any]:
    """Read a file, with `number` making each figure that is not a whole number."""
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise ReadError(
                msg("{path} is too large to be a file that a person has typed.", path=str(path))
            )
        return tomllib.loads(_decoded(content), parse_float=number)
    except OSError as error:
        raise ReadError(
            msg(
                "{path} cannot be opened: {reason}. Check the name.",
                path=str(path),
                reason=error.strerror,
            )
        ) from None
    except (ValueError, RecursionError) as error:
        raise ReadError(
            msg("{path} is not valid TOML: {reason}.", path=str(path), reason=str(error)),
            msg(
                'Put quotes round text, round a name such as "x^2", and round a figure such as '
                '"0,5".'
            ),
        ) from None


def _decoded(content: bytes) -> str:
    """Decode UTF-16, UTF-8 or Windows-1252, as the usual editors save text."""
    try:
        return content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
