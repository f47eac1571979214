import sys
import textwrap
import tomllib
from typing import Any

import click

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.terminal import printable


@click.command("check")
@click.argument("kind")
@click.argument("name")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Set one of the plugin's options. May be repeated.",
)
def command(kind: str, name: str, settings: tuple[str, ...]) -> None:
    """Test a plugin against its contract.

    KIND is environment, actor, update, scheduler, memory or model. NAME is an installed plugin,
    or FILE.py:CLASS. The checks of a model make a few tiny real calls. No other check costs money.
    """
    from vrl_core.testing.contract import configured, results

    failed = False
    first_with: dict[str, str] = {}
    for result in results(configured(kind, name, dict(map(_option, settings)))):
        click.echo(f"{result.status:<8}{result.name}")
        detail = result.detail
        if "\n" in detail:
            # One exception fails most checks, and its traceback is shown once.
            first = first_with.setdefault(detail, result.name)
            if first != result.name:
                detail = f"for the same reason as {first}."
        if detail:
            click.echo(textwrap.indent(printable(detail), " " * 10))
        failed |= result.status == "FAILED"
    sys.exit(int(failed))


def _option(setting: str) -> tuple[str, Any]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise ConfigError(f"--set {setting}: write KEY=VALUE.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # Text needs no quotes here.
        return key.strip(), value
