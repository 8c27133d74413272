import click
import pytest
from support import EXAMPLES, run

from betahat.cli.main import main

COMPUTERS = (EXAMPLES / "computers.csv", "cost ~ age")


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_option_that_takes_one_value_is_refused_a_second(name):
    options = [p for p in main.get_command(None, name).params if isinstance(p, click.Option)]
    single = [option for option in options if not (option.is_flag or option.multiple)]
    assert single
    for option in single:
        result = run(name, option.opts[0], "1", f"{option.opts[-1]}=2")
        assert result.exit_code == 2
        assert f"{option.opts[-1]} takes one value" in result.stderr


def test_lists_flags_and_values_that_look_like_options_may_repeat():
    repeats = ("--brief", "--brief", "--missing", "--se", "--missing", "--se", "--se", "hc3")
    assert run("fit", *COMPUTERS, *repeats).exit_code == 0
