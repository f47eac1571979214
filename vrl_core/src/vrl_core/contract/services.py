"""Episodes whose actions take many steps, or call an outside service such as a robot's policy."""

from collections.abc import Awaitable, Callable

import attrs

from vrl_core.contract.specs import Episode


@attrs.frozen
class ServiceReply:
    """What a service answered to one call."""

    text: str
    """All that the episode needs of the answer. The run stores it, so keep it short."""
    served: str = ""
    """What the service says that it is. A run refuses a change, as it does a change of model."""


Ask = Callable[[], Awaitable[ServiceReply]]
Prepare = Callable[[], Awaitable[object]]


class ServiceJournal:
    """Makes an episode's calls to an outside service. This base class records nothing.

    In a run each reply is stored before it is used, and outages are waited out. A trial that is
    resumed, verified or viewed gets the stored replies, and needs no service.
    """

    def call(
        self, service: str, request: str, ask: Ask, prepare: Prepare | None = None
    ) -> Awaitable[str]:
        """Return the text of the reply to the episode's next call.

        `request` is a short description, by which a replay sees that this is the recorded call.
        Only if there is no such record is `prepare` run, to build what is costly to build. `ask`
        then makes one attempt, and raises `Outage` for a passing fault or `Halt` for a lasting one.
        """

        async def unrecorded() -> str:
            if prepare:
                await prepare()
            return (await ask()).text

        return unrecorded()


class MeteredEpisode(Episode):
    """An episode that is told what is left of the budget, and is given a journal.

    A run sets both before each step. Its environment is not `portable`.
    """

    steps_left: int | None = None
    """The most that the next action may have as its `StepResult.cost`. None outside a run."""
    journal: ServiceJournal = ServiceJournal()
