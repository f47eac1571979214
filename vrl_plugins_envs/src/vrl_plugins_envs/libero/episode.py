"""One trial. The Actor instructs the policy, and the policy moves the robot."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from vrl_core import MeteredEpisode, ServiceReply, StepResult
from vrl_plugins_envs.images import png
from vrl_plugins_envs.libero import openpi
from vrl_plugins_envs.libero.openpi import RobotState
from vrl_plugins_envs.libero.policy import PolicyClient
from vrl_plugins_envs.libero.syntax import USAGE, Run, Stop, parse
from vrl_plugins_envs.workers import Worker


class LiberoEpisode(MeteredEpisode):
    def __init__(
        self,
        worker: Worker,
        policy: PolicyClient,
        task: str,
        robot: RobotState,
        fingerprint: str,
        limit: int,
    ) -> None:
        self._worker = worker
        self._policy = policy
        self._robot = robot
        self._limit = limit
        """The most simulator steps, unless the study sets `steps_left`."""
        self._views: Sequence[Any] | None = None
        """The cameras' renders of the present state, once somebody has looked."""
        self._instruction = ""
        self._planned: list[list[float]] = []
        """What is left of the policy's last chunk for that instruction."""
        self._steps = self._policy_calls = 0
        self._solved = self._over = False
        self.task, self.start_fingerprint = task, fingerprint
        self.observation = self._robot_text()

    async def step(self, action: str) -> StepResult:
        if self._over:
            raise RuntimeError("This episode has ended.")
        command = parse(action, self.task)
        if command is None:
            return self._result(f"Invalid action; nothing changed. {USAGE}", valid=False)
        if isinstance(command, Stop):
            self._over = True
            return self._result("You stopped.")
        before = self._steps
        await self._run(command)
        ran = self._steps - before
        is_at_own_limit = self.steps_left is None and self._steps == self._limit
        self._over = self._solved or is_at_own_limit
        summary = f"The policy ran for {ran} simulator steps, {self._steps} in all."
        return self._result(f"{summary}\n{self._robot_text()}", cost=ran)

    async def picture(self) -> bytes:
        views = [openpi.upright(view) for view in await self._look()]
        return await self._worker.run(png, np.hstack(views))

    async def _run(self, command: Run) -> None:
        """An instruction that is repeated carries on, exactly as if it had never been cut."""
        left = self._limit - self._steps if self.steps_left is None else self.steps_left
        end = self._steps + min(left, command.steps or left)
        if command.instruction != self._instruction:
            self._instruction, self._planned = command.instruction, []
        while self._steps < end and not self._solved:
            if not self._planned:
                # The images follow from the start and the earlier replies, so the journal can tell
                # calls apart by the step and the instruction alone.
                request = f"at step {self._steps}: {self._instruction}"
                reply = await self.journal.call("policy", request, self._infer, self._look)
                self._planned = json.loads(reply)
                self._policy_calls += 1
            moved = await self._worker.ask("act", self._planned[: end - self._steps])
            del self._planned[: moved["steps"]]
            self._steps += moved["steps"]
            self._robot = RobotState(*moved["robot"])
            self._solved = moved["solved"]
            self._views = None

    async def _infer(self) -> ServiceReply:
        request = openpi.request(await self._look(), self._robot, self._instruction)
        return await self._policy.infer(request)

    async def _look(self) -> Sequence[Any]:
        if self._views is None:
            self._views = await self._worker.ask("look")
        return self._views

    def _result(self, observation: str, *, cost: int = 1, valid: bool = True) -> StepResult:
        return StepResult(
            observation,
            done=self._over,
            success=self._solved,
            reward=float(self._solved),
            valid=valid,
            cost=cost,
            counts={"simulator steps": self._steps, "policy calls": self._policy_calls},
        )

    def _robot_text(self) -> str:
        position, quaternion, fingers = self._robot
        x, y, z = position
        rotation = ", ".join(f"{each:z.2f}" for each in openpi.axis_angle(quaternion))
        return (
            f"The hand is at x = {x:z.3f}, y = {y:z.3f}, z = {z:z.3f} m, turned by ({rotation}). "
            f"Its fingers are {fingers[0] - fingers[1]:z.3f} m apart."
        )
