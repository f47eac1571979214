"""A small simulator with the interfaces of LIBERO, robosuite and MuJoCo that the driver uses.

A hand moves a centimetre in a step. The task is solved once it is as far along x as the initial
state says. As in LIBERO, a reset draws a fixture's place from numpy's global generator, after a
list of samplers that grows with each reset, and episodes write to the model.
"""

import os
import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

TASKS = ["reach_the_mark", "KITCHEN_SCENE10_reach_the_far_mark"]
DISTANCES = [0.115, 0.175, 0.6]
MODULES = [
    "mujoco.py",
    "robosuite/utils/observables.py",
    "robosuite/utils/binding_utils.py",
    "libero/libero/envs/env_wrapper.py",
]


def install(folder):
    """Lay the packages out in `folder`, to be put on the path."""
    root = folder / "libero" / "libero"
    files = {folder / module: "from stand_in import *" for module in MODULES}
    files[folder / "stand_in.py"] = Path(__file__).read_text()
    files[root / "assets/scenes/table.xml"] = ""
    files[root / "benchmark/libero_suite_task_map.py"] = (
        f"libero_task_map = {{'libero_goal': {TASKS}, 'libero_10': {TASKS}}}"
    )
    files[folder / "mujoco-0.1.dist-info/METADATA"] = "Name: mujoco\nVersion: 0.1\n"
    for suite in ("libero_goal", "libero_10"):
        (root / "init_files" / suite).mkdir(parents=True)
        for task in TASKS:
            files[root / f"bddl_files/{suite}/{task}.bddl"] = task
            states = pickle.dumps(np.array([[0, 0, 0, each] for each in DISTANCES]), protocol=2)
            with zipfile.ZipFile(root / f"init_files/{suite}/{task}.pruned_init", "w") as archive:
                as_numpy_1_wrote_it = states.replace(b"numpy._core", b"numpy.core")
                archive.writestr("archive/data.pkl", as_numpy_1_wrote_it)
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


class ControlEnv:
    control_freq = 20
    observation_names = ("robot0_eef_pos", "mark_pos")

    def __init__(self, bddl_file_name, **options):
        self.env, self.xml = self, bddl_file_name
        self.object_property_initializers, self.sensors = [], []
        self.reset()

    def seed(self, seed):
        np.random.seed(seed)

    def reset(self):
        self.sim = MjSim.from_xml_string(self.xml)
        self.object_property_initializers.append("a drawer")
        np.random.random(len(self.object_property_initializers))
        self.sim.model.body_pos[0] = np.random.random() + float(os.environ.get("FIXTURE_SHIFT", 0))

    def set_init_state(self, state):
        self.sim.data._data = state.copy()

    def get_sim_state(self):
        return self.sim.data._data

    def step(self, action):
        state = self.sim.data._data
        state[:3] += 0.01 * np.clip(action[:3], -1, 1)
        self.sim.model._model.light[0] += 1
        for sensor in self.sensors:
            sensor({})
        observation = {
            "robot0_eef_pos": state[:3].copy(),
            "robot0_eef_quat": np.array([0.6, 0, 0, 0.8]),
            "robot0_gripper_qpos": np.array([0.04, -0.04]),
            "mark_pos": state[3:],
        }
        return observation, 0, state[0] >= state[3], {}

    def add_observable(self, sensor):
        self.sensors.append(sensor)

    def modify_observable(self, *change):
        pass

    def close(self):
        pass


class MjSim:
    def __init__(self, model):
        self.data = SimpleNamespace()
        self.model = SimpleNamespace(_model=model, **vars(model))
        self.model.camera_name2id = ["agentview", "robot0_eye_in_hand"].index

    def forward(self):
        pass


def Observable(name, sensor, sampling_rate):
    return sensor


def sensor(modality):
    return lambda function: function


def _anything(*arguments, **keywords):
    return SimpleNamespace(geomgroup=[1, 1], make_current=_anything, free=_anything)


def _compile(xml):
    return SimpleNamespace(body_pos=np.zeros(3), body_quat=np.zeros(4), light=np.zeros(1))


MjModel = SimpleNamespace(from_xml_string=_compile)
MjvScene = MjvOption = MjvCamera = MjrRect = GLContext = MjrContext = mjr_setBuffer = _anything
mjtCamera = mjtCatBit = mjtFontScale = mjtFramebuffer = SimpleNamespace(
    mjCAMERA_FIXED=0, mjCAT_ALL=0, mjFONTSCALE_150=0, mjFB_OFFSCREEN=0
)


def mjv_updateScene(model, state, options, perturbation, camera, categories, scene):
    scene.numbers = np.array([*state[:3], *model.body_pos, *model.light, camera.fixedcamid])


def mjr_render(viewport, scene, context):
    context.noise = np.random.default_rng(scene.numbers.view(np.uint32))
    if log := os.environ.get("RENDER_LOG"):
        with Path(log).open("a") as file:
            file.write(".")


def mjr_readPixels(image, depth, viewport, context):
    image[:] = context.noise.integers(0, 256, (16, 16, 3)).repeat(16, 0).repeat(16, 1)
