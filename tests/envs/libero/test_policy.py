import json
import pickle
import subprocess
import threading
from http import HTTPStatus

import numpy as np
import pytest
from websockets.sync.server import serve

from tests.envs.libero.policies import no_server, reach
from vrl_core import Halt, Outage
from vrl_plugins_envs.libero import openpi
from vrl_plugins_envs.libero.policy import PolicyClient
from vrl_plugins_envs.libero.scripted import METADATA, policy_server

THEIR_CLIENT = """
import json, math, pickle, sys
import numpy as np
from openpi_client import image_tools
from openpi_client.websocket_client_policy import WebsocketClientPolicy

def prepared(view):
    turned = np.ascontiguousarray(np.frombuffer(view, np.uint8).reshape(256, 256, 3)[::-1, ::-1])
    return image_tools.convert_to_uint8(image_tools.resize_with_pad(turned, 224, 224))

def rotation(quaternion):
    w = np.clip(quaternion[3], -1.0, 1.0)
    root = np.sqrt(1.0 - w * w)
    return np.zeros(3) if math.isclose(root, 0.0) else (quaternion[:3] * 2.0 * math.acos(w)) / root

client = WebsocketClientPolicy(sys.argv[1])
for views, (position, quaternion, fingers), prompt in pickle.load(sys.stdin.buffer):
    reply = client.infer({
        "observation/image": prepared(views[0]),
        "observation/wrist_image": prepared(views[1]),
        "observation/state": np.concatenate((position, rotation(np.array(quaternion)), fingers)),
        "prompt": prompt,
    })
print(json.dumps([client.get_server_metadata(), reply["actions"].tolist()]))
"""


def state(seed, w=None):
    rng = np.random.default_rng(seed)
    quaternion = rng.normal(size=4)
    quaternion /= np.linalg.norm(quaternion)
    quaternion[3] = quaternion[3] if w is None else w
    views = rng.integers(0, 256, (2, 256, 256, 3), np.uint8)
    return views, [rng.normal(size=3), quaternion, rng.normal(size=2)], "reach für it"


REQUEST = openpi.request(*state(0))


def test_our_requests_are_openpi_clients_and_our_server_serves_it(numpy1_python):
    states = [state(seed) for seed in range(8)] + [state(9, w) for w in (1.0, -1.0000001, 0.0)]
    portable = [
        ([view.tobytes() for view in views], [each.tolist() for each in robot], prompt)
        for views, robot, prompt in states
    ]
    frames = []
    with policy_server(reach, frames=frames) as url:
        command = [numpy1_python, "-c", THEIR_CLIENT, url]
        printed = subprocess.check_output(command, input=pickle.dumps(portable))
    assert frames == [openpi.request(*each) for each in states]
    assert json.loads(printed) == [METADATA, reach({"prompt": "reach"}).tolist()]


async def test_a_reply_is_the_first_actions_and_what_the_server_says_it_is():
    for metadata, served in [({"b": np.arange(2), "a": 1}, '{"a": 1, "b": [0, 1]}'), ({}, None)]:
        with policy_server(reach, metadata=metadata) as url:
            client = PolicyClient(url, None, 5)
            reply = await client.infer(REQUEST)
            await client.close()
        assert json.loads(reply.text) == reach({"prompt": "reach"})[:5].tolist()
        assert reply.served == (served or f"no metadata, at {url}")


async def test_a_server_on_this_machine_is_reached_without_the_proxy(monkeypatch):
    with no_server() as proxy, policy_server(reach) as url:
        monkeypatch.setenv("https_proxy", proxy.replace("ws:", "http:"))
        monkeypatch.setenv("no_proxy", "")
        client = PolicyClient(url, None, 5)
        assert (await client.infer(REQUEST)).text
        await client.close()


async def test_no_server_is_an_outage_and_one_that_keeps_raising_stops_the_study():
    with no_server() as url, pytest.raises(Outage, match="does not answer"):
        await PolicyClient(url, None, 5).infer(REQUEST)
    with policy_server(lambda observation: observation["other/key"]) as url:
        client = PolicyClient(url, None, 5)
        for fault in (Outage, Outage, Halt):
            with pytest.raises(fault, match="KeyError: 'other/key'"):
                await client.infer(REQUEST)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (np.zeros((10, 8)), r"shape \(10, 8\)"),
        (np.zeros((4, 7)), "lower `replan_steps`"),
        (np.full((10, 7), np.nan), "not numbers"),
        ("none", "no array of `actions`"),
        (np.array([None]), "does not speak OpenPI's protocol"),
    ],
)
async def test_a_policy_for_another_robot_stops_the_study(actions, message):
    with policy_server(lambda observation: actions) as url, pytest.raises(Halt, match=message):
        await PolicyClient(url, None, 5).infer(REQUEST)


async def test_the_key_is_sent_as_openpi_wants_it_and_a_refusal_stops_the_study(monkeypatch):
    sent = []

    def refuse(connection, request):
        sent.append(request.headers["Authorization"])
        return connection.respond(HTTPStatus.UNAUTHORIZED, "")

    with serve(print, "127.0.0.1", 0, process_request=refuse) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        with pytest.raises(Halt, match="set TEST_POLICY_KEY"):
            await PolicyClient(url, "TEST_POLICY_KEY", 5).infer(REQUEST)
        monkeypatch.setenv("TEST_POLICY_KEY", "made-up")
        with pytest.raises(Halt, match="status 401"):
            await PolicyClient(url, "TEST_POLICY_KEY", 5).infer(REQUEST)
    assert sent == ["Api-Key made-up"]
