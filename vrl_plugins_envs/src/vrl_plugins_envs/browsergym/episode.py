"""One trial of a BrowserGym task: which actions may be sent, and what the Actor reads."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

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


class BrowserGymEpisode(Episode):
    def __init__(
        self,
        worker: Worker,
        first: Mapping[str, Any],
        offered: Collection[str],
        sites: Iterable[str],
    ) -> None:
        self._worker, self._offered = worker, offered
        self._sites = set(filter(None, map(site_of, [*sites, *(url for _, url in first["tabs"])])))
        self._reward = 0.0
        self._over = False
        self.task = first["goal"]
        self.observation = self._page = _page_text(first)

    async def step(self, action: str) -> StepResult:
        if self._over:
            raise RuntimeError("This episode has ended.")
        call = parse_call(action)
        if call is None:
            return self._reject('Write one call with plain values, such as click("12").')
        if objection := self._objection(call):
            return self._reject(objection)
        after = await self._worker.ask("step", call.name, call.arguments, call.keywords)
        suspects = after["unanswered"]
        if call.name == "goto" and after["error"]:  # A request that hangs has not failed yet.
            suspects += call.values
        await self.require_up(suspects)
        self._page = _page_text(after)
        self._reward += after["reward"]
        self._over = after["done"]
        remarks = [f"The user says: {answer}" for answer in after["answers"]]
        if after["error"]:
            remarks.append(f"The action failed: {after['error']}")
        return StepResult(
            "\n".join([*remarks, self._page]),
            done=self._over,
            success=self._over and self._reward >= 1,
            reward=self._reward,
            valid=not after["error"],
        )

    async def picture(self) -> bytes:
        return png(await self._worker.ask("screenshot"))

    async def require_up(self, urls: Iterable[str]) -> None:
        """Raise `Outage` if these addresses failed to load because a site of the task is down.

        One page that fails, on a site whose front page answers, is the Actor's affair.
        """
        for site in sorted(self._sites.intersection(map(site_of, urls))):
            if not await self._worker.ask("is_up", site):
                raise Outage(f"the site {site} does not answer")

    def _objection(self, call: Call) -> str | None:
        if call.name not in self._offered:
            return f"There is no action {call.name!r} here. {suggest(call.name, self._offered)}"
        if call.name == "goto" and any(site_of(url) not in self._sites for url in call.values):
            return (
                f"goto reaches only the task's sites: {', '.join(sorted(self._sites)) or 'none'}."
            )
        if call.name == "noop" and not all(map(_is_short_wait, call.values)):
            return f"noop waits for 0 to {LONGEST_WAIT_MS} milliseconds."
        return None

    def _reject(self, cure: str) -> StepResult:
        shown = f"Invalid action; nothing changed. {cure}\n{self._page}"
        return StepResult(shown, reward=self._reward, valid=False)


def _is_short_wait(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= LONGEST_WAIT_MS


def _page_text(page: Mapping[str, Any]) -> str:
    """Return the open tabs and the accessibility tree, without the folders of this machine."""
    lines = []
    for index, (title, url) in enumerate(page["tabs"]):
        active = " (active)" if index == page["active"] else ""
        lines.append(f"Tab {index}{active}: {title!r} at {url}")
    return _FOLDER_OF_FILE.sub("", "\n".join([*lines, page["tree"]]))
