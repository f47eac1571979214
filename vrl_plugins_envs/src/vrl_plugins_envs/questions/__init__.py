"""Your own tasks: a file of questions with their answers."""

from vrl_core import Environment, hookimpl
from vrl_plugins_envs.questions.environment import Questions

__all__ = ["Questions"]


@hookimpl
def vrl_environments() -> dict[str, type[Environment]]:
    return {"questions": Questions}
