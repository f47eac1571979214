"""Checks of environments, by seeded random walks on a few of their cases."""

import asyncio
import contextlib
import random
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

import attrs

from vrl_core.contract.archive import MemoryArchive
from vrl_core.contract.errors import ConfigError
from vrl_core.contract.records import Case, StepResult
from vrl_core.contract.specs import Environment, Episode
from vrl_core.protocol.faults import EnvironmentFault
from vrl_core.protocol.threads import call, call_now
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.episodes import open_episode
from vrl_core.runtime.study.cases import checked_cases, chosen_cases
from vrl_core.runtime.study.keys import EnvironmentKeys, Limits
from vrl_core.testing.contract import shared
from vrl_core.testing.contract.shared import Broken, Check, NotShown

CASES = 4
STEPS = 6
LONGEST_WALK = 100
_NONSENSE = ["???", "click[", "'\"\\ {0} %s \u2603", "x" * 2000]


@attrs.frozen
class _WalkStep:
    action: str
    result: StepResult

    def __str__(self) -> str:
        return f"{self.action!r} gave {self.result}"


@attrs.frozen
class _Transcript:
    """A short random walk on one case, as text that can be compared."""

    start: list[str]
    steps: list[str]

    @property
    def lines(self) -> list[str]:
        return self.start + self.steps


@contextlib.asynccontextmanager
async def _started(plugin: Configured[Any]) -> AsyncIterator[tuple[Environment, list[Case]]]:
    """Give the started environment, and a few cases from all over its list."""
    environment = plugin.ready()
    cases = chosen_cases(environment, EnvironmentKeys())
    spread = sorted({len(cases) * n // CASES for n in range(CASES)})
    await call(environment.start, MemoryArchive())
    try:
        yield environment, [cases[index] for index in spread]
    finally:
        await call(environment.close)


def _open(
    environment: Environment, case: Case, trial: int = 1
) -> AbstractAsyncContextManager[Episode]:
    return open_episode(environment, case, trial, Limits().step_seconds)


async def _likely_actions(environment: Environment, episode: Episode) -> Sequence[str]:
    """Return the actions that the episode lists or else those in the examples and the rules."""
    listed = await episode.actions() or ()
    if actions := list(listed.values() if isinstance(listed, Mapping) else listed):
        return actions
    in_examples = [step.action for example in environment.examples for step in example.steps]
    in_rules = re.findall(r"`([^`]+)`", environment.rules)
    return [*in_examples, *in_rules] or ["look"]


async def _walk(
    environment: Environment, episode: Episode, seed: str, steps: int
) -> list[_WalkStep]:
    """Take random actions until the episode ends, or `steps` of them have been taken."""
    rng, walk = random.Random(seed), []
    for _ in range(steps):
        action = rng.choice(await _likely_actions(environment, episode))
        result = await episode.step(action)
        walk.append(_WalkStep(action, result))
        if result.done or result.success:
            break
    return walk


async def _play(environment: Environment, case: Case, trial: int) -> _Transcript:
    async with _open(environment, case, trial) as episode:
        walk = await _walk(environment, episode, case.id, STEPS)
        start = [f"{case.id}, trial {trial}", episode.task, episode.observation]
        return _Transcript(start, [str(step) for step in walk])


async def _ids(plugin: Configured[Any]) -> list[str]:
    environment = plugin.ready()
    try:
        cases = checked_cases(environment, EnvironmentKeys(limit=10_000))
    except ConfigError as error:
        raise Broken(str(error)) from None
    return [case.id for case in cases]


async def _transcripts(plugin: Configured[Any]) -> list[str]:
    async with _started(plugin) as (environment, cases):
        plays = [await _play(environment, case, trial) for case in cases for trial in (1, 2)]
    return [line for play in plays for line in play.lines]


async def states_its_rules(plugin: Configured[Any]) -> None:
    try:
        rules = plugin.make().rules
    except NotImplementedError:
        rules = None
    if not (isinstance(rules, str) and rules.strip()):
        raise Broken("`rules` is missing or empty. Make it text that explains the action syntax.")


async def has_stable_ids(plugin: Configured[Any]) -> None:
    cure = "A run is resumed and paired by id. Sort the cases, and derive ids from their content."
    await shared.require_repeatable(plugin, _ids, "the list of cases changed", cure)
    first = (await _ids(plugin))[0]
    if [case.id for case in call_now(plugin.ready().select, [first])] != [first]:
        raise Broken(f"select([{first!r}]) does not give that case. Return one case for each id.")


async def resets_alike(plugin: Configured[Any]) -> None:
    cure = "Conditions have to meet the same state. Seed everything from the case and the trial."
    await shared.require_repeatable(plugin, _transcripts, "the same trial went differently", cure)


async def keeps_episodes_apart(plugin: Configured[Any]) -> None:
    cure = "Keep an episode's state in the episode, not in the environment."
    async with _started(plugin) as (environment, cases):
        alone = [await _play(environment, case, 1) for case in cases]
        async with _open(environment, cases[0]) as one, _open(environment, cases[-1]) as other:
            await _walk(environment, other, "another", STEPS)
            beside = [str(step) for step in await _walk(environment, one, cases[0].id, STEPS)]
        shared.require_equal(alone[0].steps, beside, "an episode was changed by another", cure)
        again = await asyncio.gather(*(_play(environment, case, 1) for case in cases[::-1]))
    for first, second in zip(alone, again[::-1], strict=True):
        shared.require_equal(
            first.lines, second.lines, "a case went differently among others", cure
        )


async def answers_bad_actions(plugin: Configured[Any]) -> None:
    async with _started(plugin) as (environment, cases):
        for action in _NONSENSE:
            async with _open(environment, cases[0]) as episode:
                try:
                    result = await episode.step(action)
                except EnvironmentFault as fault:
                    raise Broken(
                        f"the action {action[:30]!r} raised an exception, which counts as an "
                        f"outage. Return StepResult(feedback, valid=False).\n{fault}"
                    ) from None
            if result.success:
                raise Broken(
                    f"the nonsense action {action[:30]!r} was a success. Check the scoring."
                )


async def stays_ended(plugin: Configured[Any]) -> None:
    """After the end, a step may raise, or say again that it is over. It may not play on."""
    ends = 0
    async with _started(plugin) as (environment, cases):
        for case in cases:
            async with _open(environment, case) as episode:
                offered = list(await _likely_actions(environment, episode))[:10]
                last = (await _walk(environment, episode, case.id, LONGEST_WALK))[-1]
                if last.result.done or last.result.success:
                    ends += 1
                    for action in (last.action, *offered):
                        await _require_no_play(episode, last.result, action)
    if not ends:
        raise NotShown(f"no random walk of {LONGEST_WALK} steps reached an end")


async def _require_no_play(episode: Episode, end: StepResult, action: str) -> None:
    with contextlib.suppress(EnvironmentFault):
        after = await episode.step(action)
        gained = (after.success and not end.success) or after.reward > max(0, end.reward)
        if gained or not (after.done or after.success):
            raise Broken(
                f"after the episode had ended, {action!r} gave {after}. Raise an exception there, "
                "or return done=True and change nothing."
            )


async def leaves_the_event_loop_free(plugin: Configured[Any]) -> None:
    async with _started(plugin) as (environment, cases):
        await shared.require_not_blocking(lambda: _play(environment, cases[0], 1))


CHECKS: list[Check] = [
    states_its_rules,
    has_stable_ids,
    resets_alike,
    keeps_episodes_apart,
    answers_bad_actions,
    stays_ended,
    leaves_the_event_loop_free,
]
