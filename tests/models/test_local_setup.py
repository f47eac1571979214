"""The scripts behind `make setup`, against a package source and a download host of our own."""

import http.server
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="these choices arise on Linux"),
]


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def run(script, **variables):
    """With no program on PATH but the test's own, and no setting of this machine's."""
    return subprocess.run([sys.executable, script], env=variables, capture_output=True, text=True)


def test_a_cpu_build_of_torch_is_taken_over_a_newer_gpu_build(tmp_path):
    for path in (*ROOT.glob("*/pyproject.toml"), ROOT / "pyproject.toml"):
        (copy := tmp_path / path.relative_to(ROOT)).parent.mkdir(exist_ok=True)
        shutil.copy(path, copy)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for version in ("9.0+cpu", "9.1"):
        with zipfile.ZipFile(tmp_path / f"torch-{version}-py3-none-any.whl", "w") as wheel:
            info = f"torch-{version}.dist-info"
            metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"
            wheel.writestr(f"{info}/METADATA", metadata)
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")
    pip = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    done = run(tmp_path / "scripts" / "install_packages.py", PATH=str(tmp_path), **pip)
    installed = tmp_path.glob(".venv/lib/*/site-packages/torch-*")
    assert [path.name for path in installed] == ["torch-9.0+cpu.dist-info"]
    assert "pip failed" in done.stderr  # this source has nothing else
    assert not (tmp_path / ".venv" / "installed-by-make").exists()


@pytest.fixture
def install_browser(tmp_path):
    class Missing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Missing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield lambda: run(
            ROOT / "scripts" / "install_browser.py",
            PATH=str(tmp_path),
            HOME=str(tmp_path),
            PLAYWRIGHT_DOWNLOAD_HOST=f"http://127.0.0.1:{server.server_port}",
        )
        server.shutdown()


def test_where_the_download_fails_the_systems_browser_is_installed_once(tmp_path, install_browser):
    program(tmp_path / "packaged", "true")
    copy = f"{shutil.which('cp')} {tmp_path}/packaged {tmp_path}/chromium-headless-shell"
    program(tmp_path / "apt-get", f'case "$*" in install*headless-shell) {copy};; esac')
    program(tmp_path / "sudo", '[ "$1" = --non-interactive ] && shift; exec "$@"')
    first, second = install_browser(), install_browser()
    assert "The download failed" in first.stdout
    assert f"MiniWoB will use {tmp_path}/chromium-headless-shell" in first.stdout
    assert (second.returncode, second.stdout) == (0, "")


def test_with_no_browser_to_be_had_it_says_what_to_do(install_browser):
    done = install_browser()
    assert done.returncode == 1
    assert "set VRL_BROWSER" in done.stderr
