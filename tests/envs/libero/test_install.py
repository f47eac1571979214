"""`vrl data fetch libero`, with small packages in the simulator's place."""

import subprocess
import zipfile

from tests.studies import vrl
from vrl_plugins_envs.libero import install
from vrl_plugins_envs.workers import interpreter


def write_zip(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return str(path)


def wheel(folder, name, *files, requires=""):
    info = f"{name}-1.dist-info"
    contents = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    return write_zip(folder / f"{name}-1-py3-none-any.whl", contents | dict.fromkeys(files, ""))


def test_one_command_makes_the_interpreter_and_says_what_it_does(tmp_path, monkeypatch):
    heavy = "Requires-Dist: transformers\n"
    simulator = wheel(tmp_path, "simulator", "libero/libero/__init__.py", requires=heavy)
    monkeypatch.setattr(install, "SIMULATOR", [simulator])
    monkeypatch.setattr(install, "LIBRARIES", [wheel(tmp_path, "library", "library.py")])
    monkeypatch.setattr(install, "NEWEST_PYTHON", (4, 0))
    monkeypatch.setenv("UV_OFFLINE", "1")
    home, scene = tmp_path / "my libero", "libero/libero/assets/scenes/table.xml"
    write_zip(home / "LIBERO.zip", {"other/file": ""})
    assert "is not LIBERO's repository" in vrl("data", "fetch", "libero", "--to", home).output
    write_zip(home / "LIBERO.zip", {f"LIBERO-{install.COMMIT}abc/{scene}": "a table"})
    for _ in range(2):
        done = vrl("data", "fetch", "libero", "--to", home)
        assert done.exit_code == 0 and "uv pip install" in done.output
    assert f"python = '{interpreter(home)}'" in done.output
    code = (
        "import library, libero.libero as l; "
        "print(open(l.__path__[0] + '/assets/scenes/table.xml').read())"
    )
    assert subprocess.check_output([interpreter(home), "-c", code], text=True) == "a table\n"
