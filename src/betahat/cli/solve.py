"""betahat solve"""

from typing import Any

import click

from betahat.cli import options as shared
from betahat.cli.output import Output
from betahat.cli.running import runs


@click.command("solve", short_help="Fit from sums of products, or from a correlation matrix.")
@click.argument("sums", metavar="SUMS.toml")
@shared.presentation()
@shared.level
@click.option("--test", metavar='"a = b, c = 0"', multiple=True, help="Test a linear hypothesis.")
@shared.at
@shared.teaching
@click.option("--save", metavar="MODEL.json", help="Save the model, for predict.")
@runs
def command(output: Output, sums: str, save: str | None, **options: Any) -> None:
    """Fit from n and the sums of products, or from means, standard deviations and correlations.

    \b
      response = "y"          response = "y"
      n = 10                  n = 10
      [sums]                  [means]
      x = 379                 x = 37.9
      y = 825                 y = 82.5
      "x^2" = 14533           [sd]
      "x*y" = 31726           x = 4.33
      "y^2" = 70083           y = 14.98
                              [correlations]
                              "x*y" = 0.785
    """
    from betahat.api.sums import from_sums

    result = from_sums(sums, **options)
    output.check(result.inputs, save)
    output.show(result, (save, result.save))
