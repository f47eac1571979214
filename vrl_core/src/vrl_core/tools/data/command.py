"""`vrl data`: benchmark downloads."""

import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import attrs
import click

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.contract.options import cache_folder
from vrl_core.contract.records import Download
from vrl_core.runtime.terminal import printable

ASK_ABOVE_BYTES = 10**9


@click.group("data")
def command() -> None:
    """Download benchmark data."""


@command.command("list")
def list_sets() -> None:
    """Show what can be fetched. The first set of each benchmark is its default."""
    from vrl_core.runtime.plugins.registry import Registry

    registry = Registry()
    for name in registry.names("environment"):
        for label, files in registry.find("environment", name).cls.downloads.items():
            present = all((cache_folder(name) / each.name).exists() for each in files)
            where = f"in {cache_folder(name)}" if present else ""
            click.echo(printable(f"{name:<12} {label:<12} {_size(files):<18} {where}".rstrip()))


@command.command("fetch")
@click.argument("name")
@click.option(
    "--set", "label", metavar="SET", help="The set of files to fetch, as named by `vrl data list`."
)
@click.option(
    "--to",
    type=Path,
    metavar="FOLDER",
    help="The folder to put the files in.  [default: the cache]",
)
@click.option(
    "--from", "mirror", metavar="URL", help="Use this mirror, which has each file at URL/FILE_NAME."
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask before fetching more than 1 GB.")
def fetch_set(name: str, label: str | None, to: Path | None, mirror: str | None, yes: bool) -> None:
    """Download the data of the environment NAME, or go on with a download that was stopped."""
    from rich.filesize import decimal

    from vrl_core.runtime.plugins.registry import find
    from vrl_core.tools.data.downloads import fetch, still_to_fetch

    plugin = find("environment", name)
    if not (sets := plugin.cls.downloads):
        click.echo(printable(f"{name} has no data to fetch."))
        return
    label = label or next(iter(sets))
    if label not in sets:
        raise ConfigError(f"--set: {name} has no set {label!r}. {suggest(label, sets)}")
    files = sets[label]
    if mirror:
        if not mirror.startswith(("http://", "https://")):
            raise ConfigError(f"--from: {mirror!r} has to start with http:// or https://.")
        base = mirror.rstrip("/")
        files = [attrs.evolve(each, urls=(f"{base}/{quote(each.name)}",)) for each in files]
    folder = (to.expanduser() if to else cache_folder(plugin.name)).absolute()
    display = _Display()
    others = ", ".join(f"--set {each} ({_size(sets[each])})" for each in sets if each != label)
    display.say(f"Fetching {name}, set {label} ({_size(files)}), into {folder}.")
    if others:
        display.say(f"Other sets: {others}.")
    missing = still_to_fetch(files, folder)
    if missing > ASK_ABOVE_BYTES and not yes and sys.stdin.isatty():
        click.confirm(f"Download {decimal(missing)}?", default=True, abort=True, err=True)
    with display.bars:
        fetch(files, folder, display)
    how_to_use = plugin.cls.set_up(folder, display.say)
    if how_to_use is None:
        how_to_use = "Name that folder in the environment's `data` option." if to else ""
    click.echo(printable(f"{name} is ready in {folder}. {how_to_use}".rstrip()))


def _size(files: Sequence[Download]) -> str:
    from rich.filesize import decimal

    known = decimal(sum(each.size or 0 for each in files))
    if all(each.size for each in files):
        return known
    return f"over {known}" if any(each.size for each in files) else "size not known"


class _Display:
    """The `Watcher` for the terminal, which prints messages and progress bars to standard error."""

    def __init__(self) -> None:
        from rich import console, progress

        self._console = console.Console(stderr=True)
        self.bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TransferSpeedColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._tasks: dict[str, progress.TaskID] = {}

    def say(self, text: str) -> None:
        self._console.out(printable(text), highlight=False)

    def progress(self, name: str, done: int, total: int | None) -> None:
        if name not in self._tasks:
            self._tasks[name] = self.bars.add_task(printable(name), total=total, completed=done)
        self.bars.update(self._tasks[name], completed=done, total=total)
