"""The `betahat` command."""

from importlib import import_module

import click

from betahat.language import Voice, msg
from betahat.language.catalogue import languages, locale_language
from betahat.version import __version__

_COMMANDS = ("fit", "predict", "compare", "select", "solve", "peek", "spss", "app")


class _Commands(click.Group):
    """A group that loads each command on demand, as `command` in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"betahat.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            _refuse_repeats(click.Context(command, ctx, name), rest)
        return name, command, rest


def _refuse_repeats(context: click.Context, arguments: list[str]) -> None:
    """Refuse a second use of an option that takes one value, as click would keep only the last."""
    values, _, given = context.command.make_parser(context).parse_args(list(arguments))
    for option in given:
        single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if single and given.count(option) > 1:
            language = str(values.get("lang")).lower()
            voice = Voice(language if language in languages() else locale_language())
            sentence = msg(
                "{option} takes one value, but was given more than once. Keep only one of them.",
                option=option.opts[-1],
            )
            raise click.UsageError(voice.say(sentence), context)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="betahat")
def main() -> None:
    """Multiple linear regression, from the file you have to an answer you can defend.

    \b
      betahat fit data.csv "cost ~ age + hours"
      betahat fit data.xlsx "cost ~ age * kind" -o report.html
      betahat app
    """
