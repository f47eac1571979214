"""LIBERO's simulator, in its own interpreter. It reports the cameras and the robot's state.

Object poses and the goal's predicates never leave this process.
"""

from __future__ import annotations

import functools
import gc
import hashlib
import importlib.util
import io
import os
import pickle
import runpy
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

CAMERAS = ("agentview", "robot0_eye_in_hand")
PIXELS = 256
ROBOT_STATE = ("robot0_eef_pos", "robot0_eef_quat", "robot0_gripper_qpos")
SETTLING_STEPS = 10
STAND_STILL = [0.0] * 6 + [-1.0]
_CONSTANT_PARTS = ("_", "tex_", "mesh_", "bvh_")
"""Parts of a model with these prefixes are never written to, so they need no copy. They include the
textures and meshes, which are nearly all of its 240 MB."""
_ARRAY_PARTS = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("numpy.core.multiarray", "_reconstruct"),
    ("_codecs", "encode"),
}
"""The only names that a pickle of initial states may refer to."""


class Driver:
    def __init__(self) -> None:
        self._root = find_libero()
        self._task: tuple[str, str] | None = None
        self._env: Any = None
        self._cameras: Cameras | None = None
        self._samplers: list[Any] = []

    def catalogue(self, suite: str) -> dict[str, Any]:
        """Return a suite's task names, their numbers of initial states, and a digest of both."""
        if not (self._root / "assets" / "scenes").is_dir():
            raise FileNotFoundError(f"LIBERO's meshes and textures are not in {self._root}/assets.")
        task_map = runpy.run_path(str(self._root / "benchmark" / "libero_suite_task_map.py"))
        names = task_map["libero_task_map"][suite]
        digest = hashlib.sha256()
        for name in names:
            for file in self._files(suite, name):
                digest.update(file.read_bytes())
        states = [len(read_states(self._files(suite, name)[1])) for name in names]
        return {"names": names, "state_counts": states, "digest": digest.hexdigest()[:12]}

    def try_simulator(self) -> None:
        import_simulator()

    def try_renderer(self) -> None:
        import mujoco

        mujoco.GLContext(PIXELS, PIXELS).free()

    def reset(self, suite: str, name: str, state: int, seed: int) -> dict[str, Any]:
        """Start an episode as OpenPI's evaluation does, except that the simulator is reseeded."""
        scene, states = self._files(suite, name)
        if self._task != (suite, name):
            self._load(scene, seed)
            self._task = (suite, name)
        # A reset draws the places of the fixtures, which the stored state does not hold. It also
        # adds to a list of samplers that draw first, so the seed alone would not repeat them.
        self._env.env.object_property_initializers = list(self._samplers)
        self._env.seed(seed)
        self._env.reset()
        self._env.set_init_state(read_states(states)[state])
        model = self._env.sim.model
        start = [self._env.get_sim_state(), model.body_pos, model.body_quat]
        fingerprint = hashlib.sha256()
        for numbers in start:  # in millionths, so that the last bits of another machine agree
            fingerprint.update(np.rint(np.asarray(numbers) * 1e6).astype("<i8").tobytes())
        for _ in range(SETTLING_STEPS):
            observation = self._env.step(STAND_STILL)[0]
        return {"fingerprint": fingerprint.hexdigest(), "robot": robot_state(observation)}

    def act(self, actions: list[list[float]]) -> dict[str, Any]:
        """Take a simulator step for each action, up to the first at which the task is solved."""
        steps = 0
        for action in actions:
            observation, _, solved, _ = self._env.step(action)
            steps += 1
            if solved:
                break
        return {"steps": steps, "solved": bool(solved), "robot": robot_state(observation)}

    def look(self) -> list[Any]:
        assert self._cameras
        return self._cameras.render()

    def _files(self, suite: str, name: str) -> tuple[Path, Path]:
        return (
            self._root / "bddl_files" / suite / f"{name}.bddl",
            self._root / "init_files" / suite / f"{name}.pruned_init",
        )

    def _load(self, scene: Path, seed: int) -> None:
        if self._cameras:
            self._cameras.close()
            self._env.close()
        np.random.seed(seed)
        self._env = import_simulator()(
            bddl_file_name=str(scene),
            use_camera_obs=False,
            has_offscreen_renderer=False,
            ignore_done=True,  # otherwise robosuite refuses to go past step 1,000
        )
        simulation = self._env.env
        for name in set(simulation.observation_names) - set(ROBOT_STATE):
            simulation.modify_observable(name, "enabled", False)
        self._samplers = list(simulation.object_property_initializers)
        self._cameras = Cameras(simulation)


class Cameras:
    """Gives the same images as LIBERO's camera observations, but draws only those asked for.

    robosuite samples its sensors shortly before a step's end, so a render after the step would show
    a later moment. A sensor of ours therefore keeps MuJoCo's scene, which is cheap, whenever the
    cameras would have been read.
    """

    def __init__(self, simulation: Any) -> None:
        import mujoco
        from robosuite.utils.observables import Observable, sensor

        self._simulation = simulation
        self._scenes = [mujoco.MjvScene(self._model, maxgeom=1000) for _ in CAMERAS]
        self._options = mujoco.MjvOption()
        self._options.geomgroup[0] = 0  # the shapes for collisions are not drawn
        self._window: Any = None
        self._context: Any = None
        keep_scenes = sensor(modality="scenes")(lambda cache: self._keep_scenes())
        simulation.add_observable(
            Observable("scenes", keep_scenes, sampling_rate=simulation.control_freq)
        )

    @property
    def _model(self) -> Any:
        return self._simulation.sim.model._model

    def _keep_scenes(self) -> float:
        import mujoco

        sim = self._simulation.sim
        for name, scene in zip(CAMERAS, self._scenes):
            camera = mujoco.MjvCamera()
            camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
            camera.fixedcamid = sim.model.camera_name2id(name)
            everything = mujoco.mjtCatBit.mjCAT_ALL
            mujoco.mjv_updateScene(
                self._model, sim.data._data, self._options, None, camera, everything, scene
            )
        return 0.0

    def render(self) -> list[Any]:
        import mujoco

        if self._context is None:  # meshes and textures are uploaded once for all of a task's cases
            self._window = mujoco.GLContext(640, 480)
            self._window.make_current()
            self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_150)
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        viewport = mujoco.MjrRect(0, 0, PIXELS, PIXELS)
        images = []
        for scene in self._scenes:
            image = np.empty((PIXELS, PIXELS, 3), np.uint8)
            mujoco.mjr_render(viewport, scene, self._context)
            mujoco.mjr_readPixels(image, None, viewport, self._context)
            images.append(image)
        return images

    def close(self) -> None:
        if self._context is not None:
            self._context.free()
            self._window.free()


class CompiledModel:
    """A MuJoCo model that is compiled once, and restored for each episode.

    Episodes write to the model: they move fixtures, and light stoves.
    """

    def __init__(self, xml: str) -> None:
        import mujoco

        self._model = mujoco.MjModel.from_xml_string(xml)
        names = [name for name in dir(self._model) if not name.startswith(_CONSTANT_PARTS)]
        parts = [getattr(self._model, name) for name in names]
        self._arrays = [(each, each.copy()) for each in parts if isinstance(each, np.ndarray)]

    def as_new(self) -> Any:
        for array, compiled in self._arrays:
            array[...] = compiled
        return self._model


def robot_state(observation: dict[str, Any]) -> list[Any]:
    return [observation[key] for key in ROBOT_STATE]


def find_libero() -> Path:
    """Return the folder of `libero.libero`, without importing it."""
    package = importlib.util.find_spec("libero")
    for folder in (package and package.submodule_search_locations) or ():
        if Path(folder, "libero", "bddl_files").is_dir():
            return Path(folder, "libero")
    raise ModuleNotFoundError("LIBERO is not installed.")


@functools.lru_cache(1)
def import_simulator() -> Any:
    """Import LIBERO with an empty config, so that it asks nothing and leaves ~/.libero alone."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text("{}")
        os.environ["LIBERO_CONFIG_PATH"] = folder
        from libero.libero.envs.env_wrapper import ControlEnv
    from robosuite.utils.binding_utils import MjSim

    # Every reset compiles the same XML again, which would be most of its time.
    compiled = functools.lru_cache(1)(CompiledModel)

    def new_simulation(xml: str) -> Any:
        sim = MjSim(compiled(xml).as_new())
        sim.forward()  # robosuite's renderer does this, and it changes the solver's last bits
        return sim

    MjSim.from_xml_string = new_simulation
    gc.freeze()  # every reset also collects garbage, and need not look through the imports
    return ControlEnv


class ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ARRAY_PARTS:
            raise pickle.UnpicklingError(f"initial states are arrays, not {module}.{name}.")
        return super().find_class(module, name)


def read_states(file: Path) -> Any:
    """Read what `torch.save` wrote, without torch: a zip that holds a pickled numpy array."""
    with zipfile.ZipFile(file) as archive:
        [name] = [each for each in archive.namelist() if each.endswith("data.pkl")]
        return ArrayUnpickler(io.BytesIO(archive.read(name))).load()
