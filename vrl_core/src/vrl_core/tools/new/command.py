from pathlib import Path

import click


@click.command("new")
@click.argument("kind")
@click.argument("name")
@click.option("--out", type=Path, metavar="DIR", help="The new folder.  [default: NAME]")
def command(kind: str, name: str, out: Path | None) -> None:
    """Start a plugin: a small package that installs, passes its test and runs.

    KIND is environment, actor, update, scheduler, memory or model.
    """
    from vrl_core.runtime.plugins import installs
    from vrl_core.tools.new.scaffold import create

    folder = out or Path(name)
    module = create(kind, name, folder)
    click.echo(
        f"Made {folder}. The {kind} is in {module}. Next:\n\n"
        f"  cd {folder}\n"
        f"  {installs.pip()} --no-deps -e .\n"
        f"  vrl check {kind} {name}\n"
        "  vrl run study.toml"
    )
