import functools
import http.server
import io
import re
import threading
from pathlib import Path

import miniwob
import psutil
import pytest
from PIL import Image

from tests.envs.workers.pythons import workers_of
from tests.processes import has_ended, wait_until
from tests.studies import prompt, run, study, trials, vrl
from vrl_core import Outage, build_environment
from vrl_plugins_envs.browsergym import BrowserGym


def test_a_study_of_miniwob_outlasts_a_killed_worker_and_verifies(browsergym_python, tmp_path):
    killed = []

    def answer(request):
        """Solve enter-text. On click-button, click something that is not there."""
        page, word = request.messages[-1].content, re.search(r'Enter "(\w+)"', prompt(request))
        if not word:
            return 'Action: click("999")'
        if f"value='{word[1]}'" not in page:
            return f"Action: fill({bid(page, 'textbox')!r}, {word[1]!r})"
        if not killed:
            [worker] = workers_of()
            killed.extend(worker.children(recursive=True))
            worker.kill()
        return f"Action: click({bid(page, 'button')!r})"

    config = study(answer=answer, trials=1, limits={"episodes": 1})
    tasks = ["miniwob.enter-text", "miniwob.click-button"]
    options = {"python": browsergym_python, "tasks": tasks, "steps": 2}
    config["environments"] = {"browsergym": options}
    assert run(config, tmp_path).complete
    outcomes = {line["case"]: (line["success"], len(line["steps"])) for line in trials(tmp_path)}
    assert outcomes == {"miniwob.enter-text/0": (True, 2), "miniwob.click-button/0": (False, 2)}
    assert len(killed) > 2  # the watcher, Playwright's driver and the browser
    wait_until(lambda: all(map(has_ended, killed)))
    verified = vrl("verify", tmp_path)
    assert verified.exit_code == 0, verified.output
    assert all(map(has_ended, psutil.Process().children(recursive=True)))


async def test_a_page_has_a_picture_and_names_no_folder_of_this_machine(browsergym_python):
    options = {"python": browsergym_python, "tasks": "miniwob.choose-list", "seeds": 3}
    environment, [case], _ = build_environment(BrowserGym, options)
    assert "select_option(bid: str" in environment.rules and "upload" not in environment.rules
    async with environment.open(case, 1) as episode:
        assert "file:" not in episode.observation
        assert Image.open(io.BytesIO(await episode.picture())).width > 100
        wanted = re.match(r"Select (.*) from the list", episode.task)[1]
        await episode.step(f"select_option({bid(episode.observation, 'combobox')!r}, {wanted!r})")
        assert (await episode.step(f"click({bid(episode.observation, 'button')!r})")).success
    await environment.close()


async def test_a_site_that_is_down_is_an_outage_and_one_bad_page_is_not(browsergym_python):
    down = threading.Event()

    class Pages(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            if down.is_set() or "broken" in self.path:
                return self.send_error(503)
            return super().send_head()

    handler = functools.partial(Pages, directory=Path(miniwob.__file__).with_name("html"))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        options = {"python": browsergym_python, "tasks": "miniwob.click-test", "actions": ["nav"]}
        options["kwargs"] = {"base_url": f"{site}/miniwob/"}
        environment, [case], _ = build_environment(BrowserGym, options)
        async with environment.open(case, 1) as episode:
            assert "503" in (await episode.step(f"goto('{site}/broken')")).observation
        async with environment.open(case, 1) as episode:
            down.set()
            with pytest.raises(Outage, match="does not answer"):
                await episode.step(f"goto('{site}/other')")
        server.shutdown()
    with pytest.raises(Outage, match="ERR_CONNECTION_REFUSED"):
        async with environment.open(case, 1):
            pass
    await environment.close()


def bid(page, role):
    return re.search(rf"\[(\w+)\] {role}", page)[1]
