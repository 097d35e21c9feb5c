"""The control suite's camera, and augmentation."""

import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from primacy.deep.environments.camera import CameraEnvironment, grey
from primacy.deep.environments.tasks import make_environment
from primacy.deep.networks.augmentation import dim_or_brighten, shift
from primacy.errors import InputError

PUSH = np.ones(1, np.float32)


def cartpole(side, shadows):
    return CameraEnvironment(make_environment("dmc:cartpole-swingup", 8), side, shadows)


def test_grey_is_truncated():
    assert grey(np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255], [255] * 3])).tolist() == [
        76,
        149,
        29,
        255,
    ]


@pytest.mark.usefixtures("drawing")
def test_the_stack_starts_full_of_the_first_frame_and_then_slides():
    camera = cartpole(64, shadows=True)
    first, second, third = camera.start(0), camera.step(PUSH)[0], camera.step(PUSH)[0]
    assert (first.shape, first.dtype) == ((64, 64, 3), np.uint8)
    assert first.std() > 10 and (first == first[..., :1]).all()
    assert np.array_equal(third[..., :2], second[..., 1:])
    assert not np.array_equal(third[..., 2], third[..., 1])

    plain = cartpole(64, shadows=False).start(0)
    assert 0 < np.abs(plain.astype(int) - first).mean() < 15
    assert np.array_equal(camera.start(0), first)  # The other camera has not disturbed it.


def test_without_a_way_to_draw_the_message_names_the_packages(monkeypatch):
    cartpole(8, shadows=False)  # MuJoCo is loaded as usual.
    monkeypatch.setenv("MUJOCO_GL", "disable")
    with pytest.raises(InputError, match="apt-get install libegl1"):
        cartpole(8, shadows=False).start(0)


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


@pytest.mark.parametrize("chosen", [{}, {"MUJOCO_GL": "crayons"}])
def test_states_need_no_drawing_and_no_choice_of_backend_is_passed_on(chosen):
    code = (
        "import os; from primacy.deep.environments.tasks import make_environment; "
        "before = dict(os.environ); make_environment('dmc:finger-spin', 1).start(0); "
        "assert [n for n in os.environ if 'GL' in n and os.environ[n] != before.get(n)] == []"
    )
    inherited = {name: value for name, value in os.environ.items() if "GL" not in name}
    subprocess.run([sys.executable, "-c", code], env=inherited | chosen, check=True)


@pytest.mark.usefixtures("drawing")
def test_simulators_share_a_context_and_each_draws_its_own_episode():
    """The reacher's target is placed by changing the model, not the state."""
    ours = [make_environment("dmc:reacher-easy", 1) for _ in range(2)]
    for seed, each in enumerate(ours):
        each.start(seed)
    pictures = [each.render(32, 32) for each in ours]
    assert len({id(each._simulator.physics.contexts) for each in ours}) == 1
    from dm_control import suite

    for seed, picture in enumerate(pictures):
        bare = suite.load("reacher", "easy", task_kwargs={"random": seed})
        bare.reset()
        np.testing.assert_array_equal(picture, bare.physics.render(32, 32, 0))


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
