"""Public data sets: what is inferred of their schedules is what their files or papers say."""

import numpy as np
import pandas as pd

from primacy.choice import Trials, read_trials, simulate, task_of


def test_three_drifting_schedules_are_found_from_choices_and_rewards_alone(data_folder):
    table = pd.read_csv(data_folder / "labs/bahrami2020/DataAllSubjectsRewards.csv.gz")
    task = task_of(Trials(table[["choice", "reward"]].assign(participant=table["id"])))
    assert task.doubt is None and "3 versions" in task.payoff_description
    payoffs = table.filter(like="reward_c")
    by_true_version = payoffs.groupby([table["payoff_group"], table.groupby("id").cumcount()])
    means = task.payoffs.means[task.distribution], by_true_version.transform("mean")
    ours, least = (np.sqrt(np.nanmean((payoffs - mean) ** 2)) for mean in means)
    assert ours < 1.05 * least


def test_the_iowa_decks_are_dealt_as_they_were_to_the_patients(data_folder):
    people = read_trials(data_folder / "labs/ahn2014", task="iowa", condition="file")

    def cards(frame):
        depth = frame.groupby(["participant", "choice"]).cumcount()
        return frame.groupby(["choice", depth])[["gain", "loss"]].agg(["min", "max"])

    real, simulated = cards(people.frame), cards(simulate("chance", task_of(people)).frame)
    pd.testing.assert_frame_equal(simulated, real.loc[simulated.index])


def test_a_two_step_experiment_is_replayed_with_its_counterbalanced_walks(data_folder):
    path = data_folder / "labs/nussenbaum2020/online_data_for_matlab.txt.gz"
    task = task_of(read_trials(path, task="two-step", missed=0))
    assert task.doubt is None
    assert "probability 0.70" in task.payoff_description and "2 versions" in task.payoff_description
