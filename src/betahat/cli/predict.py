"""betahat predict"""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from betahat.cli import options as shared
from betahat.cli.output import Output, emit, tell
from betahat.cli.running import runs
from betahat.files import ROW_EXTENSIONS, replacing
from betahat.language import msg
from betahat.problems import UsageError

if TYPE_CHECKING:
    from betahat.model.prediction.predictor import Predictor

_ROWS_SHOWN = 200
_CONTROL = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@click.command("predict", short_help="Predict from a saved model.")
@click.argument("model")
@click.argument("new", required=False)
@shared.at
@shared.level
@shared.presentation("csv")
@shared.reading
@runs
def command(
    output: Output,
    model: str,
    new: str | None,
    at: dict[str, list[str]] | None,
    level: float | None,
    **reading: Any,
) -> None:
    """Predict from MODEL, saved by fit --save, for the rows of the file NEW or for one row.

    With -o, a .csv, .tsv, .xlsx, .parquet or .sav file gets the new rows and their predictions.

    \b
      betahat predict model.json --at age=2 --at hours=14
      betahat predict model.json new.csv -o predictions.csv
    """
    import betahat as bh
    from betahat.api.options import READING, tidy
    from betahat.api.predicting import Predicted, stream_csv, stream_json
    from betahat.model.prediction.predictor import point
    from betahat.table.base import ReadOptions

    if (new is None) == (at is None):
        raise UsageError(msg("Give either a file of new rows, or one row as --at NAME=VALUE."))
    regression = bh.load(model)
    options = ReadOptions(**tidy(reading, READING))
    table = (
        point(regression.analysis.fit, at, options)
        if at
        else regression.predictor(new, **reading).table
    )
    inputs = (Path(model), *table.source.paths)
    output.check(inputs, kinds=ROW_EXTENSIONS)
    start = partial(regression.predictor, table, level=level)

    predictors = {name: start() for name in output.files}
    output.save(
        *((name, partial(_write, output, each, inputs)) for name, each in predictors.items())
    )
    if output.files and output.format is None and new is not None:
        _tell_findings(output, predictors[output.files[0]])
    elif output.format == "json":
        _print_whole(partial(stream_json, start()))
    elif output.format == "csv":
        predictor = start()
        _print_whole(partial(stream_csv, predictor))
        _tell_findings(output, predictor)
    else:
        emit(output.as_text(Predicted(start().collect(_ROWS_SHOWN))))


def _write(output: Output, predictor: "Predictor", inputs: tuple[Path, ...], name: str) -> None:
    from betahat.api.predicting import Predicted, stream_json, write_predictions

    kind = Path(name).suffix.lower()
    if kind in ROW_EXTENSIONS:
        write_predictions(predictor, name, inputs)
    elif kind == ".json":
        with replacing(name, inputs) as draft, draft.open("w", encoding="utf-8") as stream:
            stream_json(predictor, stream)
    else:
        output.write(Predicted(predictor.collect(_ROWS_SHOWN), inputs), name)


def _print_whole(write: Callable[[TextIO], None]) -> None:
    """Print through a temporary file, so that a late refusal leaves no partial output."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        write(spool)
        spool.seek(0)
        while lines := spool.readlines(1 << 20):
            # A terminal obeys control characters, also at the far end of a pipe.
            emit(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", "".join(lines)))


def _tell_findings(output: Output, predictor: "Predictor") -> None:
    for finding in predictor.findings():
        tell(finding.say(output.voice))
