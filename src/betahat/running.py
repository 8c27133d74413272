"""Running any Spec, and so any analysis file."""

from typing import Any

from betahat.api.door import carry_out
from betahat.files import PathLike
from betahat.spec.analysis_file import read_analysis
from betahat.spec.spec import Spec


def run(
    analysis: PathLike, data: object = None, *, dask: object = None, record: PathLike | None = None
) -> Any:
    """Repeat an analysis file, and return what its command gives. `data` replaces the file's."""
    return run_spec(read_analysis(analysis, data=data, dask=dask, record=record))


def run_spec(spec: Spec) -> Any:
    if spec.command != "spss":
        return carry_out(spec)
    from betahat.spss.program import run_program

    return carry_out(spec, run_program)
