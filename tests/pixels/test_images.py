"""The control suite's camera, and augmentation."""

import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from primacy.deep.environments.camera import CameraEnvironment, grey
from primacy.deep.networks.augmentation import dim_or_brighten, shift
from primacy.errors import InputError

PUSH = np.ones(1, np.float32)


def test_grey_is_truncated():
    assert grey(np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255], [255] * 3])).tolist() == [
        76,
        149,
        29,
        255,
    ]


def test_the_stack_starts_full_of_the_first_frame_and_then_slides():
    camera = CameraEnvironment("cartpole-swingup", 8, 64, shadows=True)
    first, second, third = camera.start(0), camera.step(PUSH)[0], camera.step(PUSH)[0]
    assert (first.shape, first.dtype) == ((64, 64, 3), np.uint8)
    assert first.std() > 10 and (first == first[..., :1]).all()
    assert np.array_equal(third[..., :2], second[..., 1:])
    assert not np.array_equal(third[..., 2], third[..., 1])

    plain = CameraEnvironment("cartpole-swingup", 8, 64, shadows=False).start(0)
    assert 0 < np.abs(plain.astype(int) - first).mean() < 15
    assert np.array_equal(camera.start(0), first)  # The other camera has not disturbed it.


def test_without_a_way_to_draw_the_message_names_the_packages(monkeypatch):
    CameraEnvironment("cartpole-swingup", 8, 8, shadows=False)  # MuJoCo is loaded as usual.
    monkeypatch.setenv("MUJOCO_GL", "disable")
    with pytest.raises(InputError, match="apt-get install libegl1"):
        CameraEnvironment("cartpole-swingup", 8, 8, shadows=False)


def test_a_backend_that_the_user_chose_badly_gets_a_message(tmp_path):
    command = [
        sys.executable,
        "-m",
        "primacy",
        "train",
        "drq",
        "dmc:finger-spin",
        "--out",
        tmp_path,
    ]
    environment = os.environ | {"MUJOCO_GL": "crayons"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 2
    assert "MUJOCO_GL=crayons" in result.stderr and "Traceback" not in result.stderr


def test_shifts_take_all_nine_offsets_on_each_axis_and_move_the_frames_together():
    image = np.arange(12 * 12 * 2, dtype=np.int32).reshape(12, 12, 2)
    padded = np.pad(image, [(4, 4), (4, 4), (0, 0)], mode="edge")
    crops = {padded[i : i + 12, j : j + 12].tobytes() for i in range(9) for j in range(9)}
    views = jax.jit(shift, static_argnums=2)(np.stack([image] * 1_000), jax.random.key(0), 4)
    assert {view.tobytes() for view in np.array(views)} == crops


def test_brightness_changes_by_at_most_two_deviations_and_alike_over_a_stack():
    views = np.array(jax.jit(dim_or_brighten)(np.ones((1_000, 2, 2, 4)), jax.random.key(0), 0.05))
    assert (views == views[:, :1, :1, :1]).all()
    assert (views.min(), views.max()) == pytest.approx((0.9, 1.1))
    assert views.std() == pytest.approx(0.048, abs=0.003)
