"""betahat spss"""

from typing import Any

import click

from betahat.cli import options as shared
from betahat.cli.output import Output
from betahat.cli.running import runs


@click.command("spss", short_help="Run SPSS REGRESSION syntax.")
@click.argument("syntax", metavar="SYNTAX.sps")
@click.option(
    "--data", metavar="FILE", help="Stands for the open data set, or for the file of GET FILE."
)
@shared.presentation()
@shared.brief
@click.option(
    "--rows", metavar="FILE", help="Write the data with saved variables: .sav .csv .xlsx .parquet."
)
@shared.reading
@runs
def command(output: Output, syntax: str, rows: str | None, **options: Any) -> None:
    """Run the data commands and every REGRESSION of an SPSS syntax file.

    \b
      betahat spss analysis.sps
      betahat spss analysis.sps --data survey.sav -o report.docx --rows saved.sav
    """
    from dataclasses import replace

    from betahat.spss import run_syntax
    from betahat.table.writing.rows import check_extension

    output = replace(output, style=output.style or "spss")
    output.check((), rows)
    if rows:
        check_extension(rows)
    results = run_syntax(syntax, **options)
    output.check(results.inputs, rows)
    output.show(results, (rows, results.write_rows))
    output.tell_lost_weight(rows, results.data.weight)
