"""Contexts, forced trials, stages, schedules, participants and the user's other columns."""

import numpy as np
import pandas as pd
import pytest

from primacy import InputError, choice
from primacy.choice.auditing import audit
from primacy.choice.reading.reader import read_trials
from primacy.choice.reading.settings import TASKS
from primacy.choice.tasks.catalogue import PARADIGMS
from primacy.files import write_csv


def column(trials, name):
    cells = trials.frame[name]
    return cells.astype(object).where(cells.notna(), None).tolist()


SIDES = "subject,pair,choice,reward\n1,AB,left,1\n1,CD,left,0\n1,AB,right,0\n1,CD,right,1"


@pytest.mark.parametrize("name", ["pair", "cue", "Stimulus", "stim_id", "state", "condition"])
def test_a_column_that_may_be_a_stimulus_is_asked_about(save, name):
    path = save(SIDES.replace("pair", name))
    with pytest.raises(InputError, match=f"--context {name}.*--context none"):
        read_trials(path)
    assert column(read_trials(path, context=name), "context") == ["AB", "CD"] * 2
    assert read_trials(path, context="none").contexts == ()


def test_a_column_called_context_is_used(save):
    assert read_trials(save(SIDES.replace("pair", "context"))).contexts == ("AB", "CD")


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("1,x,a\n1,x,b\n2,y,a", "never changes within a block"),
        ("1,x,a\n1,y,c\n1,x,b\n1,y,d", "different options anyway"),
        ("\n".join(f"1,{i}.png,a" for i in range(30)), "seldom recur"),
    ],
    ids=range(3),
)
def test_a_stimulus_that_cannot_matter_gets_a_notice(save, rows, reason):
    trials = read_trials(save("reward,block,stimulus,choice\n1," + rows.replace("\n", "\n0,")))
    assert trials.contexts == ()
    assert reason in " ".join(trials.source.notices)


def test_options_by_separates_sides_and_not_stimuli(save):
    sides = read_trials(save(f"{SIDES}\n1,EF,left,1"), options_by="pair")
    assert (sides.contexts, list(sides.frame.filter(like="offered"))) == (("AB", "CD", "EF"), [])
    rows = "\n".join(f"{pair},{each},1" for pair in ("AB", "CD", "AC") for each in pair)
    stimuli = read_trials(save(f"pair,choice,reward\n{rows}"), options_by="pair")
    assert stimuli.contexts == ()
    assert column(stimuli, "offered_A") == [True, True, False, False, True, True]


def test_case_makes_no_new_context_condition_or_group(save):
    people = pd.DataFrame({"id": [1, 2, 3], "group": ["control", "Control", "control"]})
    path = save("subject,context,cond,choice,reward\n1,AB,win,a,1\n2,ab,win,a,1\n3,AB,Win,a,1")
    trials = read_trials(path, participants=people)
    assert (trials.contexts, column(trials, "condition")) == (("AB",), ["win"] * 3)
    assert set(trials.covariates["group"]) == {"control"}
    assert read_trials(path, keep_case=True).contexts == ("AB", "ab")


def test_only_a_missed_trial_may_lack_its_context(save):
    assert len(read_trials(save(f"{SIDES}\n1,,,"), context="pair").contexts) == 2
    with pytest.raises(InputError, match=r"line 6.*which context"):
        read_trials(save(f"{SIDES}\n1,,left,1"), context="pair")


def test_blocks_that_never_use_every_option_are_asked_about():
    pairs = ["AB", "BC", "AC"] * 2
    frame = pd.DataFrame({"block": np.repeat(range(6), 20), "reward": np.arange(120) % 2})
    frame["choice"] = [each for pair in pairs for each in pair * 10]
    with pytest.raises(InputError, match=r"--offered none.*--options-by"):
        read_trials(frame)
    assert read_trials(frame, options_by="block").frame["offered_A"].sum() == 80
    assert "offered_A" not in read_trials(frame, offered="none").frame


def test_two_columns_that_always_hold_the_choice_are_the_offer():
    left, right = np.array(list("ACAB" * 12)), np.array(list("BDCD" * 12))
    frame = pd.DataFrame({"l": left, "r": right, "reward": np.arange(48) % 2})
    frame["choice"] = np.where(np.arange(48) % 3, left, right)
    assert column(read_trials(frame), "offered_A") == list(left == "A")
    assert "offered_A" not in read_trials(frame, offered="none").frame


@pytest.mark.parametrize(
    ("name", "cells", "flag"),
    [
        ("forced", "1 1 0", None),
        ("is_forced", "TRUE TRUE NA", None),
        ("instructed", "yes yes no", "instructed"),
        ("free", "0 0 1", "free=0"),
        ("trial_type", "forced_L forced_R free", "trial_type=forced_L,forced_R"),
        ("forced", "1 1 2", "forced=1"),
        ("forced", "0 1 NA", "forced!=NA"),
    ],
)
def test_forced_trials_are_used_or_asked_about(save, name, cells, flag):
    path = save(f"choice,reward,{name}\n" + "\n".join(f"a,1,{cell}" for cell in cells.split()))
    if flag:
        with pytest.raises(InputError, match="--forced none"):
            read_trials(path)
    trials = read_trials(path, forced=flag)
    assert list(trials.scored) == [False, False, True]
    assert audit(trials).counts["forced"] == 2
    assert read_trials(path, forced="none").scored.all()


def test_a_choice_without_feedback(save):
    path = save("choice,reward,other\na,1,0\nb,,1\nNA,,")
    with pytest.raises(InputError, match="--missing-reward unseen"):
        read_trials(path)
    trials = read_trials(path, missing_reward="unseen", forgone="other")
    assert (list(trials.scored), column(trials, "reward")) == ([True, True, False], [1, None, None])
    assert column(trials, "forgone_a") == [1, None, None]
    assert (audit(trials).counts["trials"], audit(trials).counts["unseen"]) == (2, 1)


@pytest.mark.parametrize(
    ("keys", "settings", "options"),
    [
        (["space", "", "None", "", "space"], {}, ("no-go", "go")),
        (["1", "0", "0", "0", "1"], {}, ("0", "1")),
        (["go", "nogo", "nogo", "nogo", "go"], {}, ("nogo", "go")),
        (["press", "timeout", "timeout", "timeout", "press"], {}, ("no-go", "go")),
        (["1", "2", "2", "2", "1"], {"go": 1}, ("no-go", "go")),
        (["0", "", "", "", "0"], {"go": 0}, ("no-go", "go")),
    ],
)
def test_pressing_no_key_is_a_choice(keys, settings, options):
    frame = pd.DataFrame({"cue": list("xyxyx"), "key": keys, "outcome": [1, 0, -1, 0, 1]})
    trials = read_trials(frame, task="go-no-go", **settings)
    assert (trials.options, trials.contexts) == (options, ("x", "y"))
    assert list(trials.choice_codes) == [1, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("go", "no_go", "settings"),
    [("0", "1", {"go": 0}), ("j", "f", {"go": "j"}), ("press", "withhold", {}), ("1", "0", {})],
)
def test_a_bias_to_go_favours_go_under_any_labels(go, no_go, settings):
    frame = pd.DataFrame({"cue": "x", "key": [go, go, go, no_go], "outcome": 0})
    frame["right"] = [go, no_go] * 2
    trials = read_trials(frame, task="go-no-go", better="right", **settings)
    held = {"learning_rate": 0, "exploration": 0, "outcome_sensitivity": 1, "go_bias": np.log(3)}
    loss = choice.fit(trials, choice.get_model("go-bias").fix(**held)).table
    assert loss["negative_log_likelihood"].item() == pytest.approx(-np.log(0.75**3 * 0.25))
    assert column(trials, "better") == [trials.options[1], trials.options[0]] * 2


def test_go_no_go_is_asked_about(save):
    with pytest.raises(InputError, match="--task go-no-go"):
        read_trials(save("key,outcome\nspace,1\n,0\n,1\n,-1"))
    with pytest.raises(InputError, match="--go LABEL"):
        read_trials(save("key,outcome\n1,1\n2,0"), task="go-no-go")


STEPS = "id,first,planet,alien,reward\n1,1,2,1,1\n1,2,3,2,0\n1,0,0,1,1\n1,2,2,0,1\n1,1,3,1,0"
STAGES = {"choice": "first", "state": "planet", "second_choice": "alien", "task": "two-step"}


def test_two_stages_with_a_miss_at_each(save):
    with pytest.raises(InputError, match="--missed=0"):
        read_trials(save(STEPS), **STAGES)
    trials = read_trials(save(STEPS), **STAGES, missed=0)
    assert column(trials, "choice") == ["1", "2", None, "2", "1"]
    assert column(trials, "state") == ["2", "3", None, "2", "3"]
    assert column(trials, "second_choice") == ["1", "2", None, None, "1"]
    assert column(trials, "reward") == [1, 0, None, None, 0]


def test_hbayesdm_two_step(save):
    path = save("subjID level1_choice level2_choice reward\n1 1 2 1\n1 2 3 0\n1 1 4 0\n1 1 1 1")
    trials = read_trials(path)
    assert (trials.task, column(trials, "state")) == ("two-step", list("ABBA"))
    assert column(trials, "second_choice") == list("2121")


def test_hbayesdm_go_no_go(save):
    trials = read_trials(
        save(
            "trialNum cue keyPressed success outcome subjID\n1 1 0 0 0 1\n2 2 0 1 0 1\n3 1 1 1 1 1"
        )
    )
    assert (trials.task, trials.contexts) == ("go-no-go", ("1", "2"))
    assert list(trials.choice_codes) == [0, 0, 1]


def test_hbayesdm_pairs(save):
    text = "subjID type choice reward\n1 12 1 1\n1 34 0 0\n1 21 1 0"
    trials = read_trials(save(text))
    assert (column(trials, "choice"), column(trials, "context")) == (
        list("142"),
        ["12", "34", "12"],
    )
    assert column(trials, "offered_3") == [False, True, False]
    assert read_trials(save(f"{text}\n1 13 0 1")).contexts == ()


SCHEDULE = (
    "choice,reward,p,q,best,other,game2\nA,1,80%,20%,a,0,1\nB,0,20%,80%,B,1,2\nB,1,50%,50%,,1,2"
)


def test_the_schedule(save):
    trials = read_trials(save(SCHEDULE), probabilities="B=q,A=p", better="best")
    assert column(trials, "probability_A") == [0.8, 0.2, 0.5]
    assert column(trials, "better") == ["A", "B", None]


def test_stakes_and_forgone_payoffs_that_only_some_rows_showed(save):
    settings = {"forgone": "other", "forgone_where": "game2=1", "multiply_rewards": {"game2>1": 10}}
    trials = read_trials(save(SCHEDULE), **settings)
    assert column(trials, "reward") == [1, 0, 10]
    assert (column(trials, "payoff_A"), column(trials, "forgone_A")) == (
        [1, 10, 10],
        [1, None, None],
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"better": "p"}, "line 2: '80%' in column 'p' is not an option"),
        ({"probabilities": "p"}, "1 probability columns for 2 options"),
        ({"forgone_where": "game2=1"}, "needs --forgone"),
        ({"multiply_rewards": "game2=1"}, "COLUMN=VALUE:FACTOR"),
        ({"where": "best>a"}, "compare a column with a number"),
        ({"where": "game2=1,3"}, "no row has '3'"),
        ({"task": "two_step"}, "Did you mean two-step"),
        ({"task": "two-step"}, "--second-choice"),
        ({"state": "best"}, "needs --second-choice"),
        ({"forced": "best"}, "--forced best=1"),
        ({"forced": "game2<9"}, "every choice counts as forced"),
    ],
)
def test_faulty_flags(save, settings, message):
    with pytest.raises(InputError, match=message):
        read_trials(save(SCHEDULE), **settings)


def test_other_columns_keep_their_names_unless_those_have_a_meaning(save):
    path = save("""
        subject;block;choice;gain;loss;rt;code;state;age
        1;1;a;100;-250;0,5;007;Ohio;20
        1;2;b;50;0;NA;010;Ohio;20
        2;1;a;100;0;1,25;007;Utah;30
    """)
    trials = read_trials(path, block="none")
    assert (column(trials, "rt"), column(trials, "code")) == (
        [0.5, None, 1.25],
        ["007", "010", "007"],
    )
    assert (column(trials, "loss"), column(trials, "file_block")) == ([250, 0, 0], [1, 2, 1])
    assert trials.covariates.to_dict("list") == {"file_state": ["Ohio", "Utah"], "age": [20, 30]}


PLAYED = "subject,choice,reward,score\n007,a,1,5\n008,b,0,5\n009,a,0,5"
PEOPLE = (
    "ID;group;age;reject;score\n9;patient;31,5;0;1\n7;control;;0;2\n8;control;40;1;3\n6;x;1;0;4"
)


def test_a_table_of_participants_is_joined_and_serves_other_flags(save):
    people = save(PEOPLE, "people.csv")
    trials = read_trials(save(PLAYED), participants=people, where="reject=0", condition="group")
    assert column(trials, "condition") == ["control", "patient"]
    assert trials.covariates["age"].fillna(0).to_dict() == {"007": 0, "009": 31.5}
    frame = pd.DataFrame({"iq": [100, 110]}, pd.Index(["007", "008"], name="subject"))
    kept = read_trials(save(PLAYED), participants=frame, where="subject!=009")
    assert kept.covariates["iq"].tolist() == [100, 110]


@pytest.mark.parametrize(
    ("people", "settings", "message"),
    [
        (PEOPLE.replace("\n8;", "\n5;"), {}, "and not '008'"),
        (PEOPLE.replace("\n6;", "\n7;"), {}, "line 5: '7' is listed twice"),
        (PEOPLE.replace("ID", "who"), {}, "identifies participants"),
        (PEOPLE, {"where": "score=5"}, "both have a column 'score'"),
    ],
    ids=range(4),
)
def test_a_table_of_participants_that_does_not_fit(save, people, settings, message):
    with pytest.raises(InputError, match=message):
        read_trials(save(PLAYED), participants=save(people, "people.csv"), **settings)


def test_rows_that_are_no_trials_need_no_participant(save):
    path = save("subject,sub,trial,choice,reward\n,x,,,9\n7,x,1,a,1\n,x,,,9\n9,y,1,b,0")
    people = save(PEOPLE, "people.csv")
    trials = read_trials(path, participant="subject", participants=people, where="group=patient")
    assert trials.participants == ("9",)


def learners(afresh, people=20, blocks=4, length=30, seed=0):
    """The better option changes with each block. Learners may or may not be told."""
    random, rows = np.random.default_rng(seed), []
    everyone, values = np.arange(people), np.zeros((people, 2))
    for block, trial in np.ndindex(blocks, length):
        values = values * (not afresh or trial > 0)
        arm = (5 * values + random.gumbel(size=values.shape)).argmax(axis=1)
        reward = 1.0 * (random.random(people) < np.where(arm == block % 2, 0.8, 0.2))
        values[everyone, arm] += 0.3 * (reward - values[everyone, arm])
        rows.append({"subject": everyone, "block": block, "choice": arm, "reward": reward})
    return pd.concat(map(pd.DataFrame, rows), ignore_index=True)


def test_blocks_that_choices_carry_across_are_asked_about():
    with pytest.raises(InputError, match=r"--block none.*--block block"):
        read_trials(learners(afresh=False))
    assert read_trials(learners(afresh=False), block="none").block_codes.max() == 19
    assert read_trials(learners(afresh=False), block="block").block_codes.max() == 79
    assert read_trials(learners(afresh=True)).block_codes.max() == 79


def test_the_reader_knows_every_task():
    assert set(TASKS) == {"bandit", *PARADIGMS}


@pytest.mark.parametrize("name", PARADIGMS)
def test_a_simulation_reads_back_without_flags(name, tmp_path):
    played = choice.simulate(choice.get_model("chance"), choice.get_task(name, participants=2))
    write_csv(tmp_path / "trials.csv", played.frame.assign(task=name))
    read = read_trials(tmp_path / "trials.csv")
    assert (read.task, read.options) == (name, played.options)
    pd.testing.assert_frame_equal(read.frame, played.frame, check_like=True, check_dtype=False)


@pytest.mark.parametrize("name", ["image", "cue_file", "StimColour", "fractal", "symbol_id"])
def test_a_picture_may_be_a_stimulus(save, name):
    with pytest.raises(InputError, match=f"--context {name}"):
        read_trials(save(SIDES.replace("pair", name)))


@pytest.mark.parametrize("task", ["go-no-go", "pairs"])
def test_a_task_with_cues_asks_for_their_column(task):
    frame = pd.DataFrame({"robot": list("xyxy"), "key": [1, 0, 0, 1], "outcome": [1, 0, -1, 0]})
    with pytest.raises(InputError, match="--context COLUMN"):
        read_trials(frame, task=task)
    assert read_trials(frame, task=task, context="robot").contexts == ("x", "y")


def test_any_column_that_says_forced_is_asked_about():
    frame = pd.DataFrame({"choice": list("aba"), "reward": 1, "Kind": [2, 2, 1]})
    labelled = frame.assign(Kind_label=["Forced", "Forced", "free"])  # As from SPSS.
    with pytest.raises(InputError, match="--forced Kind_label=VALUE"):
        read_trials(labelled)
    assert list(read_trials(labelled, forced="Kind=2").scored) == [False, False, True]
    assert read_trials(frame.assign(text=["You are not forced to go on", "", ""])).scored.all()


def test_psychopy_with_one_response_key():
    frame = pd.DataFrame({"cue": list("xy" * 6), "outcome": [1, 0, -1] * 4})
    frame["key_resp.keys"] = ["space", "None", ""] * 4
    frame["start.keys"], frame["next.keys"] = ["space"] + [""] * 11, "return"
    with pytest.raises(InputError, match="--task go-no-go"):
        read_trials(frame)
    assert column(read_trials(frame, task="go-no-go"), "choice") == ["go", "no-go", "no-go"] * 4


def test_nine_may_be_a_code_for_a_miss():
    frame = pd.DataFrame({"choice": [1, 2] * 10 + [9] * 2, "reward": [1, 1, 0, 0] * 5 + [0, 0]})
    with pytest.raises(InputError, match="--missed=9"):
        read_trials(frame)


def test_a_code_for_a_loss_is_not_taken_for_the_larger_reward():
    wins = np.random.default_rng(0).random(200) < 0.5
    frame = pd.DataFrame({"choice": np.append(0, np.cumsum(~wins)[:-1] % 2)})  # Lose-shift.
    coded = frame.assign(outcome=np.where(wins, 1, 2))
    with pytest.raises(InputError, match=r"--reward-codes=1=1,2=0.*--reward-codes=2=2"):
        read_trials(coded)
    assert column(read_trials(coded, reward_codes="1=1,2=0"), "reward") == list(wins * 1.0)
    assert read_trials(coded, reward_codes="2=2").frame["reward"].max() == 2
    assert read_trials(frame.assign(outcome=1 + wins)).frame["reward"].max() == 2


def test_the_right_answer_of_go_no_go_may_be_a_key_or_none():
    frame = pd.DataFrame({"cue": list("xyxy"), "key": ["space", "", "", "space"], "outcome": 1})
    frame["corrAns"] = ["space", "None", "space", ""]
    trials = read_trials(frame, task="go-no-go", better="corrAns")
    assert column(trials, "better") == ["go", "no-go"] * 2


@pytest.mark.parametrize("given", ["p1,p2,p3,p4", "3_2=p4,3_1=p3,2_2=p2,2_1=p1"])
def test_the_probabilities_of_two_stages_are_those_of_the_second(given):
    frame = pd.DataFrame({"choice1": [1, 2, 1, 2], "state": [2, 3, 3, 2], "choice2": [1, 1, 2, 2]})
    frame = frame.assign(reward=[1, 0, 0, 0], p1=1, p2=0, p3=0, p4=0)
    trials = read_trials(frame, task="two-step", probabilities=given)
    played = choice.simulate("chance", choice.task_of(trials)).frame
    assert column(trials, "probability_2_1") == [1] * 4
    assert list(played["reward"] == 1) == list(played["state"] + played["second_choice"] == "21")


def test_the_blocks_of_one_long_game_are_asked_about():
    frame = pd.DataFrame({"block": [1, 1, 2, 2], "deck": list("ABCD"), "gain": 50, "loss": 0})
    with pytest.raises(InputError, match=r"--block none.*--block block"):
        read_trials(frame, task="iowa")
    assert column(read_trials(frame, task="iowa", block="none"), "trial") == [1, 2, 3, 4]
    assert len(read_trials(frame.assign(block=1), task="iowa")) == 4
