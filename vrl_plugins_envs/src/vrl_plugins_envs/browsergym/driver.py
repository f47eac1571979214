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
"""These actions are never offered, since they could hand any of the user's files to a page."""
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
        launch = type(chromium).launch  # BrowserGym has no option for the browser's path.
        chromium.launch = functools.partial(launch, chromium, executable_path=browser)
        self._env = gymnasium.make(
            f"browsergym/{task}", task_kwargs=kwargs, disable_env_checker=True
        ).unwrapped
        observation, _ = self._env.reset(seed=seed)
        self._watch_requests()
        goal = [part["text"] for part in observation["goal_object"] if part["type"] == "text"]
        return {
            "goal": "\n".join(goal),
            "goal_has_image": len(goal) < len(observation["goal_object"]),
            "page": self._page(observation),
        }

    def step(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> dict[str, Any]:
        env = self._env
        earlier_messages = len(env.chat.messages)
        info, send_message, report_infeasible = env.pre_step()
        # BrowserGym's functions expect these as globals, which it would set before executing them.
        functions.send_message_to_user = send_message
        functions.report_infeasible_instructions = report_infeasible
        functions.page, functions.demo_mode = env.page, "off"
        error = None
        try:
            getattr(functions, name)(*arguments, **keywords)
        except Exception as failure:  # if the browser is gone, looking at the page raises below
            first_line = str(failure).partition("\n")[0]  # the rest is a log that never repeats
            error = f"{type(failure).__name__}: {first_line}"
        observation, reward, done, _, _ = env.post_step(info)
        answers = [
            each["message"]
            for each in env.chat.messages[earlier_messages:]
            if each["role"] == "user"
        ]
        return {
            "reward": float(reward),
            "done": bool(done),
            "error": error,
            "answers": answers,
            "page": self._page(observation),
        }

    def is_up(self, site: str) -> bool:
        try:
            answer = self._env.context.request.head(site, max_redirects=0, ignore_https_errors=True)
        except Exception:
            return False
        return not is_server_error(answer.status)

    def screenshot(self) -> Any:
        return self._screenshot

    def close(self) -> None:
        env, self._env = self._env, None
        if env:
            env.close()

    def _watch_requests(self) -> None:
        def note_response(response: Any) -> None:
            if is_server_error(response.status):
                self._unanswered.append(response.url)

        context = self._env.context
        context.on("response", note_response)
        context.on("requestfailed", lambda request: self._unanswered.append(request.url))
        self._unanswered = [
            page.url for page in context.pages if is_server_error(page.evaluate(LOAD_STATUS))
        ]

    def _page(self, observation: dict[str, Any]) -> dict[str, Any]:
        unanswered, self._unanswered = self._unanswered, []
        self._screenshot = observation["screenshot"]
        tabs = zip(observation["open_pages_titles"], observation["open_pages_urls"], strict=True)
        return {
            "tree": obs.flatten_axtree_to_str(observation["axtree_object"]),
            "tabs": list(tabs),
            "unanswered": unanswered,
            "active": int(observation["active_page_index"][0]),
        }


def is_server_error(status: int | None) -> bool:
    """Return whether a status blames the server. A healthy one may answer HEAD with 501."""
    return status is not None and status >= 500 and status != 501


def describe(function: Any) -> str:
    """Return an action's signature and its docstring, with BrowserGym's examples, as one entry."""
    words = " ".join((function.__doc__ or "").split())
    return f"{function.__name__}{inspect.signature(function)}\n    {words}"
