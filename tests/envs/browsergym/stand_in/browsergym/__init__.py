"""A stand-in for BrowserGym, with no browser: a page that holds a field and a button."""

import sys
from types import SimpleNamespace

import gymnasium
import numpy as np


def noop(wait_ms=1000):
    """Do nothing."""


def fill(bid, value):
    """Fill out a field."""
    functions.page.text = value


def click(bid):
    """Click an element."""
    if bid == "hang":
        functions.page.url = "http://down.test/"
        raise TimeoutError("no page came")
    if bid != "2":
        raise ValueError(f"Could not find {bid!r}\nCall log: {id(bid)}")
    functions.page.sent = True


def goto(url):
    """Go to an address."""
    if "broken" in url or "down" in url:
        functions.page.listeners["requestfailed"](SimpleNamespace(url=url))
        raise ConnectionError("net::ERR_EMPTY_RESPONSE")
    functions.page.url = url


def send_msg_to_user(text):
    """Say something."""
    functions.send_message_to_user(text)


def upload_file(bid, file):
    """Upload a file."""


def head(url, **options):
    return SimpleNamespace(status=500 if "down" in url else 200)


class Chromium:
    executable_path = __file__
    launch = print


class Form(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Text(1)

    def __init__(self, url, task_kwargs):
        self.page = SimpleNamespace(url=url, text="", sent=False, listeners={})
        self.context = SimpleNamespace(
            on=self.page.listeners.__setitem__, pages=[], request=SimpleNamespace(head=head)
        )
        self.chat = core.env.Chat(headless=True)

    def reset(self, seed=None, options=None):
        self.word = f"word{seed}"
        return self.observe(), {}

    def pre_step(self):
        return {}, lambda text: self.chat.add_message("assistant", text), None

    def post_step(self, info):
        if self.chat.messages and self.chat.messages[-1]["role"] == "assistant":
            self.chat.add_message("user", "Go on.")
        won = self.page.sent and self.page.text == self.word
        return self.observe(), won, self.page.sent, False, info

    def observe(self):
        return {
            "goal_object": [{"type": "text", "text": f"Send {self.word}."}],
            "axtree_object": f"[1] textbox {self.page.text!r}\n[2] button 'Send'",
            "screenshot": np.full((2, 2, 3), len(self.page.text), np.uint8),
            "open_pages_titles": ["Form"],
            "open_pages_urls": [self.page.url],
            "active_page_index": np.array([0]),
        }


functions = SimpleNamespace(
    **{each.__name__: each for each in (noop, fill, click, goto, send_msg_to_user, upload_file)}
)
subsets = {"bid": [fill, click, upload_file], "nav": [goto], "chat": [send_msg_to_user]}
core = SimpleNamespace(
    env=SimpleNamespace(),
    _get_global_playwright=lambda: SimpleNamespace(chromium=Chromium()),
)
sys.modules["browsergym.core"], sys.modules["browsergym.core.env"] = core, core.env
sys.modules["browsergym.core.action"] = SimpleNamespace(
    functions=functions, highlevel=SimpleNamespace(ACTION_SUBSETS=subsets)
)
sys.modules["browsergym.utils"] = SimpleNamespace(obs=SimpleNamespace(flatten_axtree_to_str=str))
