"""One trial of a BrowserGym task: which actions may be sent, and what the Actor reads."""

import re
from collections.abc import Collection, Iterable

import attrs

from vrl_core import Episode, Outage, StepResult, suggest
from vrl_plugins_envs.calls import Call, parse_call
from vrl_plugins_envs.images import png
from vrl_plugins_envs.workers import Worker

LONGEST_WAIT_MS = 30_000
_SITE = re.compile(r"https?://[\w.:\[\]-]+(?=[/?#]|\Z)", re.IGNORECASE | re.ASCII)
_FOLDER_OF_FILE = re.compile(r"file://[^\s']*/")


def site_of(url: object) -> str | None:
    """Return the scheme, host and port of a web address, or None for anything else."""
    found = _SITE.match(str(url))
    return found[0].lower() if found else None


@attrs.frozen
class Page:
    """What the driver reports of the browser after a reset or a step."""

    tabs: list[tuple[str, str]]
    """The title and the address of each open tab."""
    active: int
    tree: str
    """The accessibility tree of the active tab."""
    unanswered: list[str]
    """The addresses that have failed to load since the last report."""

    @property
    def urls(self) -> list[str]:
        return [url for _, url in self.tabs]

    @property
    def text(self) -> str:
        """The tabs and the tree as the Actor reads them, without the folders of this machine."""
        lines = []
        for index, (title, url) in enumerate(self.tabs):
            active = " (active)" if index == self.active else ""
            lines.append(f"Tab {index}{active}: {title!r} at {url}")
        return _FOLDER_OF_FILE.sub("", "\n".join([*lines, self.tree]))


class BrowserGymEpisode(Episode):
    def __init__(
        self, worker: Worker, goal: str, page: Page, offered: Collection[str], sites: Iterable[str]
    ) -> None:
        self._worker = worker
        self._page = page
        self._offered = offered
        self._sites = {site for url in [*sites, *page.urls] if (site := site_of(url))}
        self._reward = 0.0
        self._over = False
        self.task = goal
        self.observation = page.text

    async def step(self, action: str) -> StepResult:
        if self._over:
            raise RuntimeError("This episode has ended.")
        call = parse_call(action)
        if call is None:
            return self._reject('Write one call with plain values, such as click("12").')
        if objection := self._objection(call):
            return self._reject(objection)
        after = await self._worker.ask("step", call.name, call.arguments, call.keywords)
        page = Page(**after["page"])
        suspects = list(page.unanswered)
        if after["error"]:  # It may have waited for a request that hangs, and has not failed yet.
            suspects += page.urls
            if call.name == "goto":
                suspects += call.values
        await self.require_up(suspects)
        self._page = page
        self._reward += after["reward"]
        self._over = after["done"]
        remarks = [f"The user says: {answer}" for answer in after["answers"]]
        if after["error"]:
            remarks.append(f"The action failed: {after['error']}")
        return StepResult(
            "\n".join([*remarks, self._page.text]),
            done=self._over,
            success=self._over and self._reward >= 1,
            reward=self._reward,
            valid=not after["error"],
        )

    async def picture(self) -> bytes:
        return png(await self._worker.ask("screenshot"))

    async def require_up(self, urls: Iterable[str]) -> None:
        """Raise `Outage` if these addresses failed to load because a site of the task is down.

        One page that fails, on a site whose front page answers, is no outage: the Actor sees it.
        """
        for site in sorted(self._sites.intersection(map(site_of, urls))):
            if not await self._worker.ask("is_up", site):
                raise Outage(f"the site {site} does not answer")

    def _objection(self, call: Call) -> str | None:
        """Return why a call may not be sent, or None if it may."""
        if call.name not in self._offered:
            return f"There is no action {call.name!r} here. {suggest(call.name, self._offered)}"
        if call.name == "goto" and any(site_of(url) not in self._sites for url in call.values):
            return (
                f"goto reaches only the task's sites: {', '.join(sorted(self._sites)) or 'none'}."
            )
        if call.name == "noop" and not all(map(_is_short_wait, call.values)):
            return f"noop waits for 0 to {LONGEST_WAIT_MS} milliseconds."
        return None

    def _reject(self, hint: str) -> StepResult:
        shown = f"Invalid action; nothing changed. {hint}\n{self._page.text}"
        return StepResult(shown, reward=self._reward, valid=False)


def _is_short_wait(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= LONGEST_WAIT_MS
