import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy import InputError
from primacy.resets import Reset

NAMES = [
    "encoder.0.w",
    "encoder.10.w",
    "actor.log_std",
    "actor.mu.w",
    "critic.out.w",
    "critic.out.b",
]
moments = st.integers(1, 40)


@given(st.none() | moments, st.lists(moments, max_size=4), st.none() | st.integers(1, 5))
def test_the_count_is_that_of_a_list_of_moments(every, at, limit):
    reset = Reset(every=every, at=at, limit=limit)
    fired = sorted({*at, *(range(every, 100, every) if every else ())})[:limit]
    for now in range(-1, 60):
        assert reset.count(now) == sum(moment <= now for moment in fired)
        if fired:
            assert reset.is_due(now) == (now in fired)
            assert reset.is_due(now, now - 5) == any(now - 5 < moment <= now for moment in fired)


def test_numbers_as_people_write_them():
    assert Reset(every=2e5).count(400_000) == 2
    assert Reset(at=5) == Reset(at=[5]) == Reset(at=np.array([5]))


@pytest.mark.parametrize(
    "fields",
    [
        *({"every": bad} for bad in (0, -1, 2.5, "10", True, float("nan"), float("inf"))),
        *({"strength": bad} for bad in (-0.1, 1.5, "0.5", {"a": -1})),
        {"at": [3, 0]},
        {"at": "100"},
        {"limit": 0},
        {"last_layers": 0},
        {"unit": "frames"},
    ],
)
def test_impossible_fields_are_named(fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        Reset(**fields)


@pytest.mark.parametrize(
    ("parameters", "wanted"),
    [
        ("critic", ["critic.out.w", "critic.out.b"]),
        ("encoder.1*", ["encoder.10.w"]),
        (["*.b", "actor.mu"], ["actor.mu.w", "critic.out.b"]),
        (lambda name: "std" in name, ["actor.log_std"]),
    ],
)
def test_selection_by_name(parameters, wanted):
    assert list(Reset(parameters=parameters).select(NAMES)) == wanted


@pytest.mark.parametrize("parameters", ["encoder.1", "crit", ["critic", "typo"], []])
def test_every_pattern_must_match_up_to_a_dot(parameters):
    with pytest.raises(InputError, match=r"The layers are: encoder\.0, encoder\.10"):
        Reset(parameters=parameters).select(NAMES)


def test_a_shared_layer_is_as_deep_as_in_its_shortest_network():
    networks = [["encoder.0", "encoder.10", "actor"], ["encoder.0", "critic.out"]]
    assert list(Reset(last_layers=1).select(NAMES, networks)) == NAMES[2:]
    assert list(Reset(last_layers=2).select(NAMES, networks)) == NAMES
    assert list(Reset(last_layers=1, parameters="*.w").select(NAMES, networks)) == NAMES[3:5]


def test_a_lone_parameter_does_not_bring_its_whole_module():
    assert list(Reset(last_layers=1).select(["actor.mu.w", "actor.log_std"])) == ["actor.log_std"]


def test_the_first_matching_strength_decides():
    strengths = Reset(strength={"encoder.0": 0.1, "encoder": 0.2}).select(NAMES)
    assert list(strengths.values()) == [0.1, 0.2, 1, 1, 1, 1]
    with pytest.raises(InputError, match="'encoder' matches no parameter"):
        Reset(parameters="critic", strength={"encoder": 0.2}).select(NAMES)
