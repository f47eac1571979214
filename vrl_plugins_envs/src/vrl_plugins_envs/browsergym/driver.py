"""A BrowserGym task, in BrowserGym's own interpreter.

BrowserGym turns an action into Python source and executes that. Here an action arrives as a name
and plain values, and BrowserGym's function of that name is called with them.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import pkgutil
import time
from pathlib import Path
from typing import Any

import browsergym.core.env
import gymnasium
from browsergym.core.action import functions, highlevel
from browsergym.utils import obs

UPLOADS = ("upload_file", "mouse_upload_file")
"""These would hand any file of the user's to a page."""
GATEWAY_ERRORS = (502, 503, 504)
LOAD_STATUS = "performance.getEntriesByType('navigation')[0]?.responseStatus"


class Chat:
    """Keeps the messages by which a task is judged. BrowserGym's own starts a second browser."""

    def __init__(self, **window: Any) -> None:
        self.messages: list[dict[str, Any]] = []

    def add_message(self, role: str, msg: str) -> None:
        if role != "info":
            self.messages.append({"role": role, "timestamp": time.time(), "message": msg})

    def close(self) -> None:
        pass


class Driver:
    def __init__(self) -> None:
        browsergym.core.env.Chat = Chat
        self._env: Any = None
        self._screenshot: Any = None
        self._unanswered: list[str] = []
        """The addresses that the browser has failed to load since the last observation."""

    def benchmarks(self) -> list[str]:
        installed = {module.name for module in pkgutil.iter_modules(browsergym.__path__)}
        return sorted(installed - {"core", "utils", "experiments"})

    def tasks(self, benchmark: str) -> list[str]:
        importlib.import_module(f"browsergym.{benchmark}")
        names = [name.removeprefix("browsergym/") for name in gymnasium.registry]
        return [name for name in names if name.startswith(f"{benchmark}.")]

    def action_sets(self) -> dict[str, dict[str, str]]:
        """Return the name and description of each action, by the name of BrowserGym's subset."""
        return {
            subset: {
                each.__name__: describe(each)
                for each in [functions.noop, *members]
                if each.__name__ not in UPLOADS
            }
            for subset, members in highlevel.ACTION_SUBSETS.items()
        }

    def has_own_browser(self) -> bool:
        return Path(browsergym.core._get_global_playwright().chromium.executable_path).exists()

    def reset(
        self, task: str, seed: int, kwargs: dict[str, Any], browser: str | None
    ) -> dict[str, Any]:
        importlib.import_module(f"browsergym.{task.partition('.')[0]}")
        chromium = browsergym.core._get_global_playwright().chromium
        launch = type(chromium).launch
        chromium.launch = functools.partial(launch, chromium, executable_path=browser)
        self._env = gymnasium.make(
            f"browsergym/{task}", task_kwargs=kwargs, disable_env_checker=True
        ).unwrapped
        observation, _ = self._env.reset(seed=seed)
        self._watch_requests()
        goal = [part["text"] for part in observation["goal_object"] if part["type"] == "text"]
        pictured = len(goal) < len(observation["goal_object"])
        return {"goal": "\n".join(goal), "pictured": pictured, **self._shown(observation)}

    def step(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> dict[str, Any]:
        env = self._env
        said = len(env.chat.messages)
        info, functions.send_message_to_user, functions.report_infeasible_instructions = (
            env.pre_step()
        )
        functions.page, functions.demo_mode = env.page, "off"
        error = None
        try:
            getattr(functions, name)(*arguments, **keywords)
        except Exception as failure:  # if the browser is gone, looking at the page raises below
            first_line = str(failure).partition("\n")[0]  # the rest is a log that never repeats
            error = f"{type(failure).__name__}: {first_line}"
        observation, reward, done, _, _ = env.post_step(info)
        answers = [each["message"] for each in env.chat.messages[said:] if each["role"] == "user"]
        outcome = {"reward": float(reward), "done": bool(done), "error": error, "answers": answers}
        return {**outcome, **self._shown(observation)}

    def is_up(self, site: str) -> bool:
        try:
            answer = self._env.context.request.head(site, max_redirects=0, ignore_https_errors=True)
        except Exception:
            return False
        return answer.status not in GATEWAY_ERRORS

    def screenshot(self) -> Any:
        return self._screenshot

    def close(self) -> None:
        env, self._env = self._env, None
        if env:
            env.close()

    def _watch_requests(self) -> None:
        def note_response(response: Any) -> None:
            if response.status in GATEWAY_ERRORS:
                self._unanswered.append(response.url)

        context = self._env.context
        context.on("response", note_response)
        context.on("requestfailed", lambda request: self._unanswered.append(request.url))
        self._unanswered = [
            page.url for page in context.pages if page.evaluate(LOAD_STATUS) in GATEWAY_ERRORS
        ]

    def _shown(self, observation: dict[str, Any]) -> dict[str, Any]:
        unanswered, self._unanswered = self._unanswered, []
        self._screenshot = observation["screenshot"]
        tabs = zip(observation["open_pages_titles"], observation["open_pages_urls"], strict=True)
        return {
            "tree": obs.flatten_axtree_to_str(observation["axtree_object"]),
            "tabs": list(tabs),
            "unanswered": unanswered,
            "active": int(observation["active_page_index"][0]),
        }


def describe(function: Any) -> str:
    """Return an action's signature and its docstring, with BrowserGym's examples, as one entry."""
    words = " ".join((function.__doc__ or "").split())
    return f"{function.__name__}{inspect.signature(function)}\n    {words}"
