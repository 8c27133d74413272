"""betahat fit"""

from pathlib import Path
from typing import Any

import click

from betahat.cli import options as shared
from betahat.cli.output import Output
from betahat.cli.products import Products
from betahat.cli.running import runs
from betahat.language import msg
from betahat.problems import UsageError


@click.command("fit", short_help="Fit a model, and say what it shows and whether to trust it.")
@click.argument("data")
@click.argument("formula")
@shared.presentation()
@shared.brief
@click.option("--plot", is_flag=True, help="Draw the residuals in the terminal.")
@shared.products
@shared.settings
@shared.questions
@click.option("--by", metavar="COL", help="One model for each group.")
@shared.teaching
@shared.reading
@shared.dask
@runs
def command(
    output: Output, data: str, formula: str, by: str | None, plot: bool, **options: Any
) -> None:
    """Fit FORMULA to DATA: a file, a quoted glob, a database URL, or - for standard input.

    \b
      betahat fit computers.csv "cost ~ age + hours"
      betahat fit survey.sav "log(income) ~ age + sex" --se hc3 -o report.html
    """
    import betahat as bh
    from betahat.api.options import READING

    if "~" in data and "~" not in formula and not Path(data).expanduser().exists():
        raise UsageError(msg("The data come first, and then the formula in quotes."))
    products = Products.taken_from(options)
    if by is not None and (products.save or products.plots):
        raise UsageError(
            msg("--save and --plots take one model. Leave them out, or leave out --by.")
        )
    table = bh.read(data, **{name: options.pop(name, None) for name in READING})
    products.check(output, [*table.source.paths, *map(Path, filter(None, [options["check"]]))])
    if by is not None:
        groups = bh.fit_by(formula, table, by=by, **options)
        output.show(groups, (products.rows, groups.write_rows))
    else:
        regression = bh.fit(formula, table, **options)
        output.show(regression, *products.of(regression, output.voice.lang), plot=plot)
    output.tell_losses(products.rows, table)
