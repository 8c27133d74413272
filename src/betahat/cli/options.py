"""Options that several commands share. Each reaches the Python API under its own name."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from betahat.language.catalogue import languages

Command = TypeVar("Command", bound=Callable[..., Any])


def option_group(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _choice(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


def _named_values(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, list[str]] | None:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        quoted = re.match(r"\s*`[^`]+`", pair)  # such a name may hold an equals sign
        start = quoted.end() if quoted else 0
        rest, equals, value = pair[start:].partition("=")
        name = pair[:start] + rest
        if not (equals and name.strip() and value.strip()):
            raise click.BadParameter(f"write NAME=VALUE, not {pair!r}")
        values.setdefault(name.strip().strip("`"), []).append(value.strip())
    return values or None


def presentation(*more_formats: str) -> Callable[[Command], Command]:
    """Add the output options, which `running.runs` turns into the command's `Output`."""
    formats = ("text", "json", "markdown", "latex", *more_formats)
    return option_group(
        click.option("--format", type=_choice(*formats), help="For standard output."),
        click.option(
            "-o", "--output", "files", metavar="FILE", multiple=True,
            help="Write a report: .html .docx .md .tex .xlsx .txt .json. May be repeated.",
        ),
        click.option("--style", type=_choice("modern", "spss", "apa"), help="Of the tables."),
        click.option("--lang", type=_choice(*languages()), help="By default, the locale's."),
        click.option(
            "--digits", type=click.IntRange(0, 15), default=3, metavar="N",
            help="Decimals shown; 3 by default.",
        ),
    )  # fmt: skip


level = click.option("--level", type=float, metavar="0.95", help="The confidence level.")
brief = click.option("--brief", is_flag=True, help="Only what the sums give: no residual checks.")
at = click.option(
    "--at", metavar="NAME=VALUE", multiple=True, callback=_named_values,
    help="A value to predict at, or to take slopes and means at. May be repeated.",
)  # fmt: skip
dask = click.option("--dask", metavar="ADDRESS|local", help="Run on a Dask cluster.")

settings = option_group(
    level,
    click.option("--weights", metavar="COL", help="Precision weights."),
    click.option("--frequency", metavar="COL", help="Counts of identical rows."),
    click.option(
        "--se",
        type=_choice("classical", "hc0", "hc1", "hc2", "hc3", "hac"),
        help="The kind of standard errors.",
    ),
    click.option("--lags", type=click.IntRange(0), metavar="N", help="For --se hac."),
    click.option("--cluster", metavar="COL", help="Cluster the standard errors."),
    click.option("--order", metavar="COL", help="The column that puts rows in time order."),
    click.option("--id", metavar="COL", help="The column that names the rows."),
    click.option("--exclude", type=int, metavar="ROW", multiple=True, help="Leave this row out."),
)

questions = option_group(
    click.option("--anova", type=click.IntRange(1, 3), metavar="1|2|3", help="Test each term."),
    click.option(
        "--test", metavar='"a = b, c = 0"', multiple=True, help="Test a linear hypothesis."
    ),
    click.option("--slopes", metavar="X", help="The slope of X at values of its moderators."),
    click.option("--means", metavar="FACTOR", help="Adjusted means and their differences."),
    at,
)

teaching = option_group(
    click.option("--steps", is_flag=True, help="Show the working, step by step."),
    click.option("--fractions", is_flag=True, help="Show the working in exact fractions."),
    click.option("--check", metavar="ANSWERS.toml", help="Mark your own figures."),
)

products = option_group(
    click.option("--save", metavar="MODEL.json", help="Save the model, for predict."),
    click.option("--rows", metavar="FILE", help="Write per-row results: .csv .xlsx .parquet .sav."),
    click.option("--plots", metavar="DIR", help="Write the figures as files."),
    click.option(
        "--plot-format", type=_choice("svg", "png", "pdf"), default="svg", help="For --plots."
    ),
)

reading = option_group(
    click.option("--separator", metavar="CHAR", help="Between fields: , ; | tab or space."),
    click.option("--decimal", metavar=".|,", help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="Of a text file, such as utf-8 or cp1252."),
    click.option(
        "--header-row", type=click.IntRange(0), metavar="N", help="The row with the names."
    ),
    click.option("--last-row", type=click.IntRange(1), metavar="N", help="The last row of data."),
    click.option("--sheet", metavar="NAME", help="Of a workbook."),
    click.option("--missing", metavar="CODE", multiple=True, help="Read this value as missing."),
    click.option("--not-missing", metavar="CODE", multiple=True, help="Read this value as it is."),
    click.option("--na", type=_choice("missing", "level"), help="What NA is in a text column."),
    click.option("--text", metavar="COL", multiple=True, help="Read this column as text."),
    click.option(
        "--date-order", type=_choice("dmy", "mdy", "ymd"), help="Of dates such as 1/2/26."
    ),
    click.option(
        "--latest-year", type=int, metavar="YEAR", help="The last that two digits stand for."
    ),
    click.option("--flags", type=_choice("ignore", "missing"), help="For cells such as 4.5 p."),
    click.option("--totals", type=_choice("drop", "keep"), help="Rows that look like totals."),
    click.option("--transpose", is_flag=True, help="The table has one variable a row."),
    click.option("--query", metavar="SQL", help="The query, when DATA is a database URL."),
)
