import http.server
import json
import os
import subprocess
import sys
import threading

import pytest

from tests.models.tiny_models import ask, running, save, torch, transformers
from vrl_core import ConfigError, Halt, configure
from vrl_plugins_models.local import Local

CHECK = """
import sys
from vrl_core import ConfigError
from vrl_plugins_models.local import Local
try:
    Local(model=sys.argv[1]).check()
except ConfigError as error:
    print(error)
assert "torch" not in sys.modules
"""


@pytest.fixture
def hub(tmp_path):
    """Checks a name, in a process of its own, against a Hub that refuses everything."""
    seen = []

    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            seen.append(self.headers)
            self.send_response(403 if "gated" in self.path else 404)
            self.send_header(
                "X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound"
            )
            self.end_headers()

        do_GET = do_HEAD

    def check(name, **variables):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        command = [sys.executable, "-c", CHECK, name]
        return subprocess.check_output(command, env=inherited | own | variables, text=True), seen

    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield check
        server.shutdown()


def test_a_wrong_name_gets_its_cure_and_no_telemetry_is_sent(hub):
    message, seen = hub("someone/misspelt")
    assert "model: 'someone/misspelt' is not a transformers model" in message
    assert "Check the spelling" in message
    assert len(seen) == 1
    assert "torch" not in seen[0]["User-Agent"]


def test_a_gated_model_says_how_to_get_in(hub):
    assert "hf auth login" in hub("someone/gated")[0]


def test_a_relative_path_given_as_a_name_points_to_the_folder_option(hub):
    assert 'folder = "..."' in hub("./models/mine")[0]


def test_offline_a_model_that_is_not_cached_says_so(hub):
    assert "could not be downloaded" in hub("someone/model", HF_HUB_OFFLINE="1")[0]


def test_a_cached_model_needs_no_network(hub, tmp_path):
    cached, commit = tmp_path / "hub" / "models--someone--model", "a" * 40
    save(cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(commit)
    assert hub("someone/model") == ("", [])


async def test_a_folder_is_relative_to_the_config(tmp_path):
    save(tmp_path / "mine")
    async with running(configure(Local, {"folder": "mine"}, folder=tmp_path).folder) as model:
        assert (await model.generate(ask("?", choices=("a",)))).text == "a"


@pytest.mark.parametrize(
    "options",
    [
        {"device": "gpu"},
        {"temperature": -1},
        {"max_tokens": 0},
        {"memory_gb": 0},
        {"folder": "here", "model": "some/other"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        configure(Local, options)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


DAMAGE = {
    "has no config.json": lambda folder: (folder / "config.json").unlink(),
    r"has no \*.safetensors": lambda folder: (folder / "model.safetensors").unlink(),
    "could not be loaded": lambda folder: (folder / "model.safetensors").write_text("cut"),
    "no weights for model.layers.2": lambda folder: edit_config(folder, num_hidden_layers=3),
    "tokenizer": lambda folder: [path.unlink() for path in folder.glob("tokenizer*")],
}


@pytest.mark.parametrize("message", DAMAGE)
async def test_a_damaged_folder_is_refused(tmp_path_factory, message):
    DAMAGE[message](folder := save(tmp_path_factory.mktemp("model")))
    with pytest.raises(ConfigError, match=f"^folder: .*{message}"):
        async with running(folder):
            pass


async def test_code_that_comes_with_a_model_is_never_run(tmp_path):
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(save(tmp_path), model_type="own", auto_map=classes)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ConfigError, match="without the model's own code"):
        async with running(tmp_path):
            pass
    assert not (tmp_path / "ran").exists()


async def test_a_device_that_is_not_here_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"device: .* finds no 'cuda:99'"):
        async with running(save(tmp_path), device="cuda:99"):
            pass


async def test_a_network_that_breaks_halts_the_study_instead_of_answering(tmp_path):
    broken = transformers.AutoModelForCausalLM.from_pretrained(save(tmp_path / "sound"))
    torch.nn.init.constant_(broken.model.norm.weight, torch.nan)
    broken.save_pretrained(save(tmp_path / "broken"))
    async with running(tmp_path / "broken") as model:
        for _ in range(2):
            with pytest.raises(Halt, match="not a number"):
                await model.generate(ask("?", choices=("a", "b")))


async def test_half_precision_runs(tmp_path):
    async with running(save(tmp_path), dtype="bfloat16", device="auto") as model:
        assert (await model.generate(ask("?", max_tokens=4))).usage.output_tokens == 4
        assert (await model.generate(ask("?", choices=("ab", "cd")))).text in ("ab", "cd")


async def test_a_real_model_knows_the_capital_of_france():
    question = "What is the capital of France?"
    choices = tuple(f"The capital of France is {city}." for city in ("Rome", "Paris", "Oslo"))
    async with running(model="HuggingFaceTB/SmolLM2-135M-Instruct", temperature=0) as model:
        written = await model.generate(ask(question, max_tokens=12))
        chosen = await model.generate(ask(question, choices=choices))
    assert "Paris" in written.text
    assert chosen.text == choices[1]
    assert chosen.usage.cached_tokens > 0


async def test_attention_is_computed_without_cudnn(tmp_path, monkeypatch):
    attend, allowed = torch.nn.functional.scaled_dot_product_attention, []

    def watched(*args, **kwargs):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*args, **kwargs)

    torch.backends.cuda.enable_cudnn_sdp(True)
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", watched)
    async with running(save(tmp_path)) as model:
        await model.generate(ask("hello", max_tokens=2))
    assert allowed and not any(allowed)
