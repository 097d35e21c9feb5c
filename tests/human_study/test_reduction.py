"""The quick reduction of simulations gives the numbers of the public measures."""

import numpy as np
import pandas as pd
import pytest

from primacy.choice import Bandit, read_problems, read_trials
from primacy.studies.outcome_primacy.blocks import Blocks, Experiment
from primacy.studies.outcome_primacy.findings import spread
from primacy.studies.outcome_primacy.people import measure_people
from primacy.studies.outcome_primacy.simulated import Run, statistics


def test_cells_by_hand():
    choices = np.array([[1, 1, 0, 1], [0, 1, -1, 0], [0, 0, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]])
    high = np.array([[1, 0, 0, 0], [1, 0, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1], [1, 0, 0, 0]], bool)
    blocks = Blocks(np.array([0, 0, 0, 0, 1]), choices, high)
    np.testing.assert_allclose(blocks.cells(), [[0, 2 / 3], [np.nan, 0]])
    np.testing.assert_allclose(blocks.cells(2), [[1 / 2, np.nan], [np.nan, np.nan]])
    np.testing.assert_allclose(blocks.cells_by_trial()[0, 0], [np.nan, np.nan, np.nan, 0])
    np.testing.assert_allclose(blocks.rates(), [3 / 4, 1 / 3, 1 / 4, 0, 1 / 4])
    np.testing.assert_allclose(blocks.first_switches(), [1 / 4, 1])


def test_a_block_without_choices_does_not_count():
    blocks = Blocks(np.array([0, 0]), np.array([[-1, -1], [1, 0]]), np.ones((2, 2), bool))
    assert list(blocks.by_problem(blocks.rates())) == [0.5]


def test_the_spread_is_that_of_one_experiment():
    margin = 4.302653 * np.sqrt(1 + 1 / 3)  # Student's t with 2 degrees of freedom.
    found = spread(np.array([[0.0], [1.0], [2.0]])).iloc[0]
    assert list(found) == pytest.approx([1, 1, 1 - margin, 1 + margin])


@pytest.fixture(scope="module")
def masked(data_folder):
    trials, problems = read_trials("tournament", mask_zero_filled=True), read_problems("tournament")
    return trials, Experiment(Bandit.from_trials(trials, problems=problems), problems)


def test_the_people_reduce_to_their_public_measures(masked):
    trials, experiment = masked
    run = Run.of(experiment.blocks(trials.choice_codes, trials.frame["reward"].to_numpy()))
    quick = statistics(run, experiment.problems["p_high"].to_numpy())
    tables = measure_people(trials)
    public = tables["results"].set_index("measure")["measured"]
    assert quick.pop("curves_meet") == 101
    # The public share pools blocks, and one problem has a block fewer.
    assert quick.pop("first_switch") == pytest.approx(public["first_switch"], abs=1e-4)
    assert quick == pytest.approx(public[list(quick)].to_dict(), abs=1e-9)
    assert run.influence == pytest.approx(list(tables["influence_curve"]["difference"]))
    curves = tables["primacy_curves"][["after_low", "after_high"]].to_numpy()
    assert pytest.approx(curves) == np.nanmean(run.cells_by_trial[..., 1:], axis=0).T
    assert (round(quick["after_low"], 4), round(quick["after_high"], 4)) == (0.3103, 0.4716)


def test_longer_blocks_keep_each_person_on_their_own_problems(masked):
    _, experiment = masked
    design, longer = experiment.bandit.design, experiment.lasting(103).bandit
    pd.testing.assert_frame_equal(
        longer.design.query("trial <= 100").reset_index(drop=True), design.reset_index(drop=True)
    )
    assert (len(longer.design), longer.missed.sum()) == (2400 * 103, 0)
