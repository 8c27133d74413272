"""Models and accumulators as versioned JSON, with sums and no rows. See docs/predicting.md."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from betahat.files import PathLike, expanded, replacing, unopened
from betahat.language import Message, msg
from betahat.model.accumulation import RunningSums
from betahat.model.estimates import strict
from betahat.model.fit import Fit
from betahat.model.prediction.data_range import DataRange
from betahat.model.saving.codecs import (
    COVARIANCE,
    DATA_RANGE,
    DECIMALS,
    DESIGN,
    SUMS,
    TALLY,
    by_name,
    optional,
    upgrade_from_format_1,
)
from betahat.model.summary import summary
from betahat.passes.summing import CountedSums
from betahat.problems import BetahatError, ModelFileError
from betahat.version import __version__

T = TypeVar("T")

FORMAT_VERSION = 2
_MODEL, _ACCUMULATOR = "betahat model", "betahat accumulator"
_ENVELOPE = ("format", "format_version", "written_by", "sha256")


@dataclass(frozen=True, eq=False)
class SavedModel:
    fit: Fit
    data_range: DataRange | None
    # The codes of the residual checks' warnings. Their messages quote rows, and so are not kept.
    warnings: tuple[str, ...] = ()


def save_model(saved: SavedModel, path: PathLike, inputs: Iterable[Path] = ()) -> None:
    fit = saved.fit
    content = {
        "summary": summary(fit),
        "design": DESIGN.write(fit.design),
        "sums": SUMS.write(fit.sums),
        "tally": TALLY.write(fit.tally),
        "covariance": COVARIANCE.write(fit.covariance),
        "level": fit.level,
        "reach": optional(DATA_RANGE).write(saved.data_range),
        "warnings": saved.warnings,
    }
    _write(_MODEL, content, path, inputs)


def load_model(path: PathLike) -> SavedModel:
    """Load a model and solve its sums again, so that it can answer whatever they can."""
    damaged = msg(
        "{path} is not a betahat model, or it is damaged. Make one with fit --save.", path=str(path)
    )
    return _read(_MODEL, path, _model, damaged)


def _model(stored: dict[str, Any]) -> SavedModel:
    design, sums = DESIGN.read(stored["design"]), SUMS.read(stored["sums"])
    fit = Fit.of(design, sums, TALLY.read(stored["tally"]), stored["level"])
    covariance, data_range = (
        COVARIANCE.read(stored["covariance"]),
        optional(DATA_RANGE).read(stored["reach"]),
    )
    return SavedModel(fit.with_covariance(covariance), data_range, tuple(stored["warnings"]))


def save_running(running: RunningSums, path: PathLike) -> None:
    design, sums = running.design, running.summed.sums
    content = {
        "design": DESIGN.write(design),
        "decimals": by_name(DECIMALS).write(design.decimals),
        "sums": optional(SUMS).write(sums),
        "tally": TALLY.write(running.summed.tally),
    }
    _write(_ACCUMULATOR, content, path)


def load_running(path: PathLike) -> RunningSums:
    damaged = msg(
        "{path} is not a saved accumulator, or it is damaged. Save it again.", path=str(path)
    )
    return _read(_ACCUMULATOR, path, _running, damaged)


def _running(stored: dict[str, Any]) -> RunningSums:
    decimals = by_name(DECIMALS).read(stored["decimals"])
    design = replace(DESIGN.read(stored["design"]), decimals=decimals, every_level=True)
    return RunningSums(
        design, CountedSums(optional(SUMS).read(stored["sums"]), TALLY.read(stored["tally"]))
    )


def _write(kind: str, content: dict[str, Any], path: PathLike, inputs: Iterable[Path] = ()) -> None:
    content = strict(content)
    envelope = (kind, FORMAT_VERSION, f"betahat {__version__}", _checksum(content))
    whole = dict(zip(_ENVELOPE, envelope, strict=True)) | content
    with replacing(path, inputs) as draft:
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in whole.items())
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _read(kind: str, path: PathLike, build: Callable[[dict[str, Any]], T], damaged: Message) -> T:
    try:
        whole = json.loads(expanded(path).read_bytes())
        version = whole["format_version"]
        if version <= FORMAT_VERSION:
            content = {key: value for key, value in whole.items() if key not in _ENVELOPE}
            if whole["format"] != kind or whole["sha256"] != _checksum(content):
                raise ValueError
            if version == 1:
                upgrade_from_format_1(content)
            return build(content)
    except OSError as error:
        raise ModelFileError(unopened(path, error)) from None
    except (BetahatError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise ModelFileError(damaged) from None
    raise ModelFileError(
        msg(
            "{path} was saved by a newer version of betahat (format {found}; this one reads up to "
            "{known}). Upgrade betahat to open it.",
            path=str(path),
            found=version,
            known=FORMAT_VERSION,
        )
    )


def _checksum(content: dict[str, Any]) -> str:
    # By value, so that a file still opens after another program has rewritten 1.0 as 1.
    by_value = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(by_value, sort_keys=True).encode()).hexdigest()
