"""OpenPI's messages, and the preprocessing of its LIBERO evaluation.

`openpi-client` is not used, since it pins numpy 1. A test holds our bytes equal to its.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack
import numpy as np
from PIL import Image

POLICY_PIXELS = 224


class RobotState(NamedTuple):
    """The robot's hand, as three arrays."""

    position: Any
    quaternion: Any
    fingers: Any


def request(views: Sequence[Any], robot: RobotState, prompt: str) -> bytes:
    """Return the message that asks a policy for actions. `views` are the two cameras' renders."""
    agent_view, wrist_view = (_resized(upright(view)) for view in views)
    position, quaternion, fingers = robot
    return pack(
        {
            "observation/image": agent_view,
            "observation/wrist_image": wrist_view,
            "observation/state": np.concatenate([position, axis_angle(quaternion), fingers]),
            "prompt": prompt,
        }
    )


def upright(view: Any) -> Any:
    """Turn a render by 180 degrees, which is how the policies' training data has it."""
    return np.ascontiguousarray(view[::-1, ::-1])


def _resized(view: Any) -> Any:
    """Scale a render for the policy. OpenPI also pads it, which does nothing to a square."""
    size = (POLICY_PIXELS, POLICY_PIXELS)
    return np.asarray(Image.fromarray(view).resize(size, Image.Resampling.BILINEAR))


def axis_angle(quaternion: Any) -> Any:
    """Return a quaternion (x, y, z, w) as an axis and an angle.

    The order of the operations decides the last bit, so it is the same as OpenPI's.
    """
    w = min(1.0, max(-1.0, float(quaternion[3])))
    sine = math.sqrt(1.0 - w * w)
    if sine == 0:
        return np.zeros(3)
    return quaternion[:3] * 2.0 * math.acos(w) / sine


def pack(message: Any) -> bytes:
    return bytes(msgpack.packb(message, default=_pack_array))


def unpack(frame: bytes) -> Any:
    """Raise `ValueError` if the frame is not a message."""
    try:
        return msgpack.unpackb(frame, object_hook=_unpack_array, strict_map_key=False)
    except (msgpack.UnpackException, KeyError, TypeError) as error:
        raise ValueError(repr(error)) from None


def _pack_array(array: Any) -> dict[bytes, Any]:
    return {
        b"__ndarray__": True,
        b"data": array.tobytes(),
        b"dtype": array.dtype.str,
        b"shape": array.shape,
    }


def _unpack_array(table: dict[Any, Any]) -> Any:
    if b"__ndarray__" in table:  # unlike `np.ndarray`, this refuses to make objects of bytes
        return np.frombuffer(table[b"data"], table[b"dtype"]).reshape(table[b"shape"])
    if b"__npgeneric__" in table:
        return table[b"data"]
    return table
