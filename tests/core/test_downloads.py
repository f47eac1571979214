import hashlib
import io
import os
import random
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import attrs
import pytest
import requests
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.processes import wait_until
from vrl_core import ConfigError, Download, Halt
from vrl_core.cli import main
from vrl_core.runtime.plugins.registry import Registry
from vrl_core.tools.data import downloads

DATA = random.Random(0).randbytes(3_000_000)
CHUNK = 2**19
"""gdown writes this much at a time."""
OTHER = DATA[::-1]
DRIVES_FORM = (
    b'<!DOCTYPE html><p>Google Drive cannot scan this file for viruses.</p><form id="download-form"'
    b' action="https://drive.usercontent.google.com/download" method="get">'
    b'<input type="hidden" name="id" value="big"><input type="hidden" name="confirm" value="t">'
    b'<input type="hidden" name="uuid" value="42"></form>'
)


class Host(BaseHTTPRequestHandler):
    """Serves `files`. Each of `quirks` spoils one request: a status, a word, or ("cut", bytes)."""

    def do_GET(self):
        host, name = self.server, self.path.lstrip("/")
        host.asked.append((name, self.headers["Range"]))
        quirk = host.quirks.pop(0) if host.quirks else None
        if quirk == "redirect":
            return self.reply(302, {"Location": f"/{name}"})
        if name == "uc?id=big":
            return self.reply(200, {"Content-Type": "text/html"}, DRIVES_FORM)
        if quirk == "page":
            return self.reply(200, {"Content-Type": "text/html"}, b"<!DOCTYPE html>Quota exceeded")
        if isinstance(quirk, int) or name not in host.files:
            return self.reply(quirk or 404, {})
        body = host.files[name]
        status, headers = 200, {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
        headers["Content-Disposition"] = 'attachment; filename="theirs"'
        same = self.headers["If-Range"] in (None, headers["ETag"])
        if self.headers["Range"] and same and host.ranges:
            start = int(self.headers["Range"][6:-1])
            if start >= len(body):
                return self.reply(416, {})
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        how, sent = quirk or ("whole", len(body))
        self.reply(status, headers | {"Content-Length": len(body)}, body[:sent])
        if how == "stall":
            host.go_on.wait(60)
            self.wfile.write(body[sent:])
        return None

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setattr(downloads, "RETRIES", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as host:
        host.files, host.quirks, host.asked, host.ranges = {"a": DATA}, [], [], True
        host.url, host.go_on = f"http://127.0.0.1:{host.server_port}", threading.Event()
        host.handle_error = lambda *_: None  # a killed client
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        yield host
        host.go_on.set()
        host.shutdown()


class Listener(list):
    say = list.append

    def progress(self, name, done, total):
        assert total is None or done <= total


def declared(host, *mirrors, checked=True):
    urls = tuple(f"{host.url}/{name}" for name in mirrors or "a")
    known = (hashlib.sha256(DATA).hexdigest(), len(DATA)) if checked else ()
    return Download("data.bin", urls, *known)


def fetch(download, folder):
    downloads.fetch([download], folder, said := Listener())
    return "\n".join(said)


def content(folder):
    files = (each for each in folder.rglob("*") if each.is_file())
    files = (each for each in files if not each.relative_to(folder).parts[0].startswith("."))
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in files}


def zipped(host, members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    host.files["zip"] = buffer.getvalue()
    return Download("games.zip", (f"{host.url}/zip",), unpack=True)


def test_a_file_is_fetched_once(host, tmp_path):
    host.quirks = ["redirect"]
    assert "SHA-256 checked" in fetch(declared(host), tmp_path)
    assert "already here" in fetch(declared(host), tmp_path)
    assert content(tmp_path) == {"data.bin": DATA}
    assert len(host.asked) == 2


def interrupt(host, folder, download=None):
    """Leave the first chunk of a file in `folder`."""
    host.quirks = [("cut", CHUNK)]
    with pytest.raises(Halt, match="Fetch again to go on"):
        fetch(download or declared(host), folder)


@pytest.mark.parametrize("checked", [True, False])
def test_a_dropped_connection_goes_on_where_it_stopped(host, tmp_path, monkeypatch, checked):
    monkeypatch.setattr(downloads, "RETRIES", 1)
    host.quirks = [("cut", CHUNK)]
    fetch(declared(host, checked=checked), tmp_path)
    assert content(tmp_path) == {"data.bin": DATA}
    assert host.asked[-1] == ("a", f"bytes={CHUNK}-")


def test_google_drives_confirmation_form_is_submitted(host, tmp_path, monkeypatch):
    send = requests.adapters.HTTPAdapter.send

    def send_to_loopback(adapter, request, **options):
        request = request.copy()
        request.url = host.url + request.path_url
        return send(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_to_loopback)
    host.files = {"download?id=big&confirm=t&uuid=42": DATA}
    fetch(attrs.evolve(declared(host), urls=("https://drive.google.com/uc?id=big",)), tmp_path)
    assert content(tmp_path) == {"data.bin": DATA}


def test_an_archive_with_no_checksum_is_resumed(host, tmp_path):
    download = zipped(host, {"games/1": DATA})
    interrupt(host, tmp_path, download)
    fetch(download, tmp_path)
    assert host.asked[-1] == ("zip", f"bytes={CHUNK}-")
    assert content(tmp_path / "games") == {"1": DATA}


def test_a_quota_notice_does_not_cost_the_part_that_is_here(host, tmp_path):
    interrupt(host, tmp_path)
    host.quirks = ["page"] * 3
    with pytest.raises(Halt):
        fetch(declared(host), tmp_path)
    assert downloads.still_to_fetch([declared(host)], tmp_path) == len(DATA) - CHUNK


def test_a_host_without_ranges_starts_again(host, tmp_path):
    host.ranges = False
    interrupt(host, tmp_path)
    fetch(declared(host), tmp_path)
    assert content(tmp_path) == {"data.bin": DATA}
    assert {each.name for each in tmp_path.iterdir()} <= {"data.bin", ".fetch.lock"}


def test_a_file_that_changed_on_its_host_is_not_spliced(host, tmp_path):
    interrupt(host, tmp_path, declared(host, checked=False))
    host.files["a"] = OTHER
    assert "no published checksum" in fetch(declared(host, checked=False), tmp_path)
    assert content(tmp_path) == {"data.bin": OTHER}


def test_each_bad_mirror_is_named_with_its_fault(host, tmp_path):
    host.files |= {"wrong": OTHER, "short": DATA[:9]}
    host.quirks = ["page"]
    with pytest.raises(Halt, match=r"(?s)a: .*web page.*gone: 404.*wrong: .*SHA.*9 bytes"):
        fetch(declared(host, "a", "gone", "wrong", "short"), tmp_path)
    assert content(tmp_path) == {}
    fetch(declared(host, "gone", "wrong", "short", "a"), tmp_path)
    assert content(tmp_path) == {"data.bin": DATA}


def test_another_mirror_continues_a_checked_file(host, tmp_path):
    host.files["b"], host.quirks = DATA, [("cut", CHUNK)]
    fetch(declared(host, "a", "b"), tmp_path)
    assert host.asked[-1] == ("b", f"bytes={CHUNK}-")


@pytest.mark.parametrize("piece", [OTHER[:1000], OTHER, DATA + b"more"], ids=len)
def test_a_bad_earlier_piece_is_not_blamed_on_the_mirror(host, tmp_path, piece):
    interrupt(host, tmp_path)
    next(tmp_path.rglob("*.part")).write_bytes(piece)
    fetch(declared(host), tmp_path)
    assert content(tmp_path) == {"data.bin": DATA}


def test_a_wrong_file_is_replaced_and_kept(host, tmp_path):
    for wrong in (OTHER, b"mine"):
        (tmp_path / "data.bin").write_bytes(wrong)
        fetch(declared(host), tmp_path)
    assert content(tmp_path) == {"data.bin": DATA, "data.bin.old": OTHER, "data.bin.old1": b"mine"}


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from([503, 404, "page"]) | st.tuples(st.just("cut"), st.integers(0, 4 * 10**6))
    ),
    st.booleans(),
    st.booleans(),
)
def test_under_any_faults_the_file_is_right_or_absent(
    host, tmp_path_factory, quirks, ranges, checked
):
    host.files["b"], host.quirks, host.ranges = DATA, quirks, ranges
    folder = tmp_path_factory.mktemp("faults")
    while not (folder / "data.bin").exists():
        try:
            fetch(declared(host, "a", "b", checked=checked), folder)
        except Halt:
            assert not (folder / "data.bin").exists()
    assert content(folder) == {"data.bin": DATA}


def test_a_full_disk_is_found_before_any_request(host, tmp_path):
    huge = attrs.evolve(declared(host), size=shutil.disk_usage(tmp_path).total + 1)
    with pytest.raises(Halt, match="needs room for"):
        fetch(huge, tmp_path)
    assert host.asked == []


def test_a_second_fetcher_waits_for_the_first(host, tmp_path):
    host.quirks, second = [("stall", 1000)], Listener()
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(fetch, declared(host), tmp_path)]
        wait_until(lambda: host.asked)
        jobs.append(pool.submit(downloads.fetch, [declared(host)], tmp_path, second))
        wait_until(lambda: second)
        host.go_on.set()
    assert [job.exception() for job in jobs] == [None, None]
    assert "Waiting" in second[0] and len(host.asked) == 1
    assert content(tmp_path) == {"data.bin": DATA}


def test_an_archive_is_unpacked_and_mended(host, tmp_path):
    download = zipped(host, {"games/a/1": "one", "games/2": "two", "games/3": "three"})
    assert "unpacked 3 files." in fetch(download, tmp_path)
    shutil.rmtree(tmp_path / "games/a")
    (tmp_path / "games/2").write_text("owt")
    (tmp_path / "games/mine").write_text("mine")
    assert "already here" in fetch(download, tmp_path)
    assert content(tmp_path / "games") == {
        "a/1": b"one",
        "2": b"two",
        "3": b"three",
        "mine": b"mine",
    }


@pytest.mark.parametrize("name", ["../out", "a/../../out", "link"])
def test_an_archive_that_leads_outside_is_refused_whole(host, tmp_path, name):
    member = tarfile.TarInfo(name)
    if name == "link":
        member.type, member.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("fine"))
        archive.addfile(member)
    host.files["tar"] = buffer.getvalue()
    with pytest.raises(Halt, match="cannot unpack"):
        fetch(Download("games.tar.gz", (f"{host.url}/tar",), unpack=True), tmp_path / "data")
    assert list(content(tmp_path / "data")) == ["games.tar.gz"]
    assert not (tmp_path / "out").exists()


def test_nothing_of_a_zip_archive_lands_outside(host, tmp_path):
    fetch(zipped(host, {"../../out": "", str(tmp_path / "out"): ""}), tmp_path / "data")
    assert [each.name for each in tmp_path.iterdir()] == ["data"]


def test_a_damaged_archive_leaves_no_part_of_itself(host, tmp_path):
    download = zipped(host, {"games/1": "first", "games/2": "second"})
    host.files["zip"] = host.files["zip"].replace(b"second", b"SECOND")
    with pytest.raises(Halt, match="not a whole zip archive"):
        fetch(download, tmp_path)
    assert content(tmp_path) == {}


def test_a_declared_name_stays_in_its_folder(host, tmp_path):
    with pytest.raises(ConfigError, match="outside its folder"):
        fetch(attrs.evolve(declared(host), name="../out"), tmp_path / "data")


def test_every_benchmark_declares_plausible_downloads():
    registry = Registry()
    sets = [registry.find("environment", n).cls.downloads for n in registry.names("environment")]
    files = [file for each in sets for files in each.values() for file in files]
    assert files
    for file in files:
        assert file.urls and all(url.startswith("http") for url in file.urls)
        assert file.sha256 is None or len(bytes.fromhex(file.sha256)) == 32


@pytest.fixture
def plugin(host, tmp_path):
    small = declared(host)
    (tmp_path / "bench.py").write_text(
        "from vrl_core import Download, Environment\n"
        "class Bench(Environment):\n"
        f"    downloads = {{'small': [{small}], 'other': [Download('b', ('{host.url}/b',))]}}\n"
    )
    return f"{tmp_path / 'bench.py'}:Bench"


def vrl(*arguments):
    return CliRunner().invoke(main, ["data", *map(str, arguments)])


def test_the_command_states_the_size_and_fetches_the_chosen_set(host, plugin, tmp_path):
    host.files["b"] = b"other"
    first = vrl("fetch", plugin, "--to", tmp_path / "first")
    assert first.exit_code == 0 and "3.0 MB" in first.output
    assert vrl("fetch", plugin, "--set", "other", "--to", tmp_path / "second").exit_code == 0
    assert content(tmp_path / "first") == {"data.bin": DATA}
    assert content(tmp_path / "second") == {"b": b"other"}


def test_a_fetched_benchmark_finds_its_data_in_the_cache(host, tmp_path, monkeypatch):
    from tests.envs.hotpotqa.questions import write_questions
    from vrl_plugins_envs.hotpotqa import HotPotQA

    monkeypatch.setenv("VRL_CACHE", str(tmp_path))
    host.files["hotpot_dev_distractor_v1.json"] = write_questions(tmp_path).read_bytes()
    assert vrl("fetch", "hotpotqa", "--set", "dev-json", "--from", host.url).exit_code == 0
    assert len(HotPotQA().cases()) == 3
    assert str(tmp_path / "hotpotqa") in vrl("list").output


def test_the_command_explains_bad_input_and_a_dead_host(host, plugin, tmp_path):
    for arguments, status, message in [
        (["hotpot", "--from", host.url], 2, "Did you mean 'hotpotqa'?"),
        ([plugin, "--set", "smal"], 2, "Did you mean 'small'?"),
        ([plugin, "--to", tmp_path / "bench.py"], 2, "another folder with --to"),
        ([plugin, "--from", "mirror"], 2, "has to start with http"),
        ([plugin, "--set", "other", "--to", tmp_path], 1, "404 Client Error"),
    ]:
        result = vrl("fetch", *arguments)
        assert result.exit_code == status and message in result.output


def test_a_killed_fetch_is_resumed(host, plugin, tmp_path):
    host.quirks, folder = [("stall", CHUNK)], tmp_path / "data"
    command = [sys.executable, "-m", "vrl_core", "data", "fetch", plugin, "--to", folder]
    with subprocess.Popen(command) as process:
        wait_until(lambda: any(part.stat().st_size for part in folder.rglob("*.part")))
        os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    assert not (folder / "data.bin").exists()
    kept = next(folder.rglob("*.part")).stat().st_size
    assert vrl("fetch", plugin, "--to", folder).exit_code == 0
    assert host.asked[-1] == ("a", f"bytes={kept}-")
    assert content(folder) == {"data.bin": DATA}
