import numpy as np

from primacy.choice.streams import seed_for, stream


def test_purposes_and_seeds_share_no_numbers():
    purposes = [(), ("a",), ("b",), ("a", "b"), ("ab",), ("a", ""), (b"\0",)]
    streams = [stream(seed, *purpose) for seed in (0, 1) for purpose in purposes]
    streams += [np.random.default_rng(seed) for seed in (0, 1, seed_for(0, "a"))]
    numbers = np.concatenate([each.random(100) for each in streams])
    assert len(set(numbers)) == len(numbers)
