"""betahat select"""

from typing import Any

import click

from betahat.cli import options as shared
from betahat.cli.output import Output
from betahat.cli.products import Products
from betahat.cli.running import runs


@click.command("select", short_help="Choose among a formula's terms, and show the path.")
@click.argument("data")
@click.argument("formula")
@click.option(
    "--method",
    type=click.Choice(("forward", "backward", "stepwise", "best"), case_sensitive=False),
    help="How to search.  [default: stepwise]",
)
@click.option(
    "--criterion",
    type=click.Choice(("p", "aic", "bic"), case_sensitive=False),
    help="What decides.  [default: aic]",
)
@click.option("--force", metavar="TERM", multiple=True, help="Keep this term in every model.")
@click.option("--enter", type=float, metavar="0.05", help="A term enters below this p-value.")
@click.option("--remove", type=float, metavar="0.10", help="A term leaves above this p-value.")
@click.option("--folds", type=int, metavar="10", help="For cross-validation; 0 leaves it out.")
@shared.presentation()
@shared.brief
@shared.products
@shared.settings
@shared.reading
@shared.dask
@runs
def command(output: Output, data: str, formula: str, **options: Any) -> None:
    """Choose among the terms of FORMULA, and cross-validate the whole selection.

    \b
      betahat select rents.csv "rent ~ ." --method best --criterion bic
      betahat select rents.csv "rent ~ ." --criterion p --force area
    """
    import betahat as bh
    from betahat.api.options import READING

    products = Products.taken_from(options)
    table = bh.read(data, **{name: options.pop(name, None) for name in READING})
    products.check(output, table.source.paths)
    selected = bh.select(formula, table, **options)
    output.show(selected, *(products.of(selected.model, output.voice.lang) if products else ()))
    output.tell_losses(products.rows, table)
