"""Long tables: columns, labels, order, offers and rewards."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy import InputError
from primacy.choice.auditing import audit
from primacy.choice.reading.reader import read_trials
from primacy.choice.trials import Trials
from primacy.files import write_csv


def rows(trials, *columns):
    frame = trials.frame[list(columns or ("participant", "block", "choice", "reward"))]
    return frame.astype(object).where(frame.notna(), None).values.tolist()


@pytest.mark.parametrize(
    "write",
    [
        lambda frame, path: frame.to_csv(path, index=False),
        lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
        lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", index=False),
        lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode())),
        lambda frame, path: frame.to_parquet(path),
        lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl"),
        lambda frame, path: frame.sample(frac=1, random_state=0).to_csv(path),
        lambda frame, path: frame.astype({"participant": float, "block": float}).to_csv(path),
        lambda frame, path: frame.rename(columns=lambda name: f" {name.upper()} ").to_csv(path),
    ],
)
def test_every_way_of_saving_gives_the_same_trials(cohort, tmp_path, write):
    frame = cohort(people=11, problems=2, length=3).replace("sure", "sûr")
    write(frame, tmp_path / "data")
    read = read_trials(tmp_path / "data").frame.reset_index(drop=True)
    pd.testing.assert_frame_equal(read, Trials(frame).frame)


@given(
    st.lists(
        st.text("07a=+-'é ,\"/", min_size=1).map(str.strip).filter(bool), min_size=1, unique=True
    )
)
def test_identifiers_survive_our_own_files(tmp_path_factory, names):
    names = [name for name in names if name != "-0" and ",0" not in name] or ["007"]
    path = tmp_path_factory.mktemp("own") / "trials.csv"
    write_csv(path, pd.DataFrame({"participant": names, "trial": 1, "choice": "a", "reward": 1}))
    assert set(read_trials(path).participants) == set(names)


def test_identifiers_stay_as_typed(save):
    path = save("id,choice,reward\n007,a,1\n7,a,1\n1.10,a,1\n1.1,a,1\nNA,a,1\n1e3,a,1\n7,b,0")
    trials = read_trials(path)
    assert set(trials.participants) == {"007", "7", "1.10", "1.1", "NA", "1e3"}
    assert any("'007' and '7'" in warning for warning in audit(trials).warnings)


def test_labels_that_look_the_same_are_the_same(save):
    trials = read_trials(save("subject,choice,reward\nZoé,é a,1\nZoe\u0301,e\u0301\u00a0a,0"))
    assert (trials.participants, trials.options) == (("Zoé",), ("é a",))


def test_results_align_with_the_rows_of_a_frame(cohort):
    frame = cohort(people=3).sample(frac=1, random_state=1).rename(index=lambda i: f"row {i}")
    trials = read_trials(frame, where="block!=2", participant=["participant"], risky="GAMBLE")
    assert (trials.risky, len(trials)) == ("gamble", len(frame) * 3 // 4)
    assert trials.frame["reward"].equals(frame["reward"][trials.frame.index])


def test_missed_trials_keep_their_rows(save):
    path = save("""
        subject,trial,choice,reward
        1,1,1.0,5
        1,2,,
        1,3,NaN,0
        1,4,-1.0,too slow
        1,5,2,True
        ,,,6
    """)
    trials = read_trials(path, missed=-1)
    assert rows(trials, "choice", "reward") == [["1", 5], *[[None, None]] * 3, ["2", 1]]
    assert "Left out 1 row(s) that are not trials" in " ".join(trials.source.notices)


def test_blocks_numbered_within_runs_are_told_apart(save):
    path = save("subject,run,block,choice,reward\n1,2,1,a,3\n1,1,10,a,2\n1,1,1,a,0\n1,1,2,b,1")
    assert rows(read_trials(path), "block", "reward") == [
        ["1/1", 0],
        ["1/2", 1],
        ["1/10", 2],
        ["2/1", 3],
    ]


def test_learning_can_carry_across_blocks_or_start_where_the_count_does(save):
    path = save("subject,block,trial,choice,reward\n1,2,1,a,2\n1,2,2,a,3\n1,1,1,a,0\n1,1,2,b,1")
    carried = read_trials(path, block="none")
    assert rows(carried, "trial", "reward") == [[1, 0], [2, 1], [3, 2], [4, 3]]
    assert list(read_trials(path, block="restart").frame["block"]) == list("1122")


def test_named_blocks_keep_the_order_of_the_file(save):
    path = save("subject,block,choice,reward\n1,loss,a,0\n1,gain,a,1\n2,gain,a,1\n2,loss,a,0")
    assert list(read_trials(path).frame["block"]) == ["loss", "gain", "gain", "loss"]


@pytest.mark.parametrize(
    ("header", "cells", "settings", "reward"),
    [
        ("gain,loss", "50,-20", {}, 30),
        ("wins,losses", "50,20", {}, 30),
        ("a,b-c,d", "0.1,0.2,0.3", {"reward": "a+b-c"}, 0.3),
        ("a,b,d", "5,2,1", {"reward": "a-b + d"}, 4),
        ("a,b", "5,", {"reward": ["a", "b"], "missing_reward": "zero"}, 5),
        ("outcome", "Win", {"reward_codes": {"win": 2.5, "lose": 0}}, 2.5),
        ("points,reward", "1,2", {}, 2),
    ],
)
def test_rewards(save, header, cells, settings, reward):
    trials = read_trials(save(f"subject,choice,{header}\n1,x,{cells}"), **settings)
    assert list(trials.frame["reward"]) == [reward]


PAIRS = """
    subject,left,right,key,picked,left_pay,right_pay,other
    1,A,B,f,A,1,2,2
    1,C,A,J,A,3,4,3
    1,B,C,,,5,6,
    1,C,,f,C,7,,
"""


@pytest.mark.parametrize(
    "settings",
    [
        {"choice": "picked", "offered": "left,right", "forgone": "left_pay,right_pay"},
        {"offered": {"f": "left", "j": "right"}, "forgone": "j=right_pay,f=left_pay"},
    ],
)
def test_options_offered_in_changing_pairs(save, settings):
    trials = read_trials(save(PAIRS), **settings)
    assert rows(trials, "choice", "reward") == [["A", 1], ["A", 4], [None, None], ["C", 7]]
    assert rows(trials, "offered_A", "offered_B", "offered_C") == [
        [True, True, False],
        [True, False, True],
        [False, True, True],
        [False, False, True],
    ]
    assert rows(trials, "forgone_A", "forgone_B", "forgone_C")[:2] == [[1, 2, None], [4, None, 3]]


def test_payoffs_that_were_not_shown_are_kept_as_the_schedule(save):
    trials = read_trials(save("subject,choice,r1,r2\n1,2,5,6\n1,1,7,8"), payoffs="r1,r2")
    assert list(trials.frame["reward"]) == [6, 7]
    assert rows(trials, "payoff_1", "payoff_2") == [[5, 6], [7, 8]]
    assert trials.frame.filter(like="forgone").empty


def test_one_column_holds_the_payoff_not_chosen_and_our_own_file_reads_back(save, tmp_path):
    trials = read_trials(save("subject,choice,reward,other\n1,b,5,6\n1,a,7,8"), forgone="other")
    assert rows(trials, "forgone_a", "forgone_b") == [[6, 5], [7, 8]]
    own = trials.frame.assign(offered_a=True, offered_b=True, offered_c=False, forgone_c=np.nan)
    write_csv(tmp_path / "own.csv", own)
    pd.testing.assert_frame_equal(read_trials(tmp_path / "own.csv").frame, own, check_like=True)


def test_options_that_differ_by_block(save):
    path = save("""
        subject,block,pair,choice,reward
        1,1,x,A,1
        1,1,x,B,1
        1,2,y,C,1
        1,2,y,D,1
        2,1,y,D,1
    """)
    expected = [[True, False]] * 2 + [[False, True]] * 3
    assert rows(read_trials(path), "offered_A", "offered_C") == expected
    by_pair = read_trials(path, block="none", options_by="pair")
    assert rows(by_pair, "offered_A", "offered_C") == expected


def test_caps_lock_makes_no_new_option(save):
    path = save("subject,key,reward\n1,f,1\n1,F,1\n1,f,1\n1,j,0")
    assert read_trials(path).source.spellings == {"f": ("F", "f"), "j": ("j",)}
    assert read_trials(path, keep_case=True).options == ("F", "f", "j")


HEADER = "subject,trial,choice,reward"


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (f"{HEADER}\n1,1,a,1\n1,1,b,0", {}, r"data.csv, line 3: duplicate.*trial '1'.*line 2"),
        (
            f"{HEADER},day2\n1,1,a,1,x\n1,2,a,1,x\n1,1,b,0,y\n1,2,b,0,y",
            {},
            "line 4: duplicate.*differ in 'day2'",
        ),
        (f"{HEADER},response\n1,1,a,1,a\n1,2,a,1,b", {}, r"line 3.*'a'.*'b'.*--choice"),
        (f"{HEADER},reward\n1,1,a,1,2", {}, "could each be the reward"),
        (f"{HEADER}\n1,1,a,1\n1,2,b,", {}, "data.csv, line 3: 'b'.* choice without a reward"),
        (f"{HEADER}\n1,1,a,1\n1,2,b,1O", {}, "line 3: '1O' in column 'reward' is not a number"),
        (f"{HEADER}\n1,1,a,1\n1,2,b,inf", {}, "line 3: 'inf'"),
        (f"{HEADER}\n1,1,a,win", {}, "--reward-codes"),
        (f"{HEADER}\n1,1,a,1\n1,,b,0", {}, "line 3: '' in column 'trial'"),
        (f"{HEADER}\n1,1,a,1\n2,1,a,1\n,2,b,0", {}, "line 4.*which participant"),
        (f"{HEADER}\n1,1,,\n1,2,,", {"choice": "choice", "reward": "reward"}, "0 different"),
        ("subject,pressed,reward\n1,a,1", {}, "no choice column among subject, pressed, reward"),
        (f"{HEADER}\n1,1,a,1", {"choice": "choise"}, "Did you mean choice"),
        (f"{HEADER}\n1,1,a,1", {"choise": "x"}, "Unknown setting 'choise'"),
        (f"{HEADER}\n1,1,a,1", {"where": "subject=2"}, "no row has '2'.*holds '1'"),
        (f"{HEADER}\n1,1,a,1", {"where": "subject"}, "must be COLUMN=VALUE"),
        (f"{HEADER}\n1,1,a,1", {"risky": "b"}, "not among the choices: a"),
        (f"{HEADER}\n1,1,a,1", {"reward": "trial,reward"}, r"trial\+reward"),
        (f"{HEADER}\n1,1,a,1", {"missing_reward": "drop"}, "missed, refuse, unseen, zero"),
        (f"{HEADER}\n1,1,a,1", {"mask_zero_filled": True}, "only for the tournament"),
        (f"{HEADER},x,y\n1,1,a,1,0,1\n1,2,b,1,0,1", {"payoffs": "x,y"}, "line 2.*payoff, 0"),
        (PAIRS, {"offered": "left,right", "reward": "left_pay"}, "line 2: 'f'.*KEY=COLUMN"),
        (PAIRS, {"offered": "f=left,k=right", "reward": "left_pay"}, "line 3: 'J'.*picks nothing"),
        ("a,b,choice,reward\n1/2,3,x,1\n1,2/3,x,1", {"participant": "a,b"}, "one name"),
        ("choice,reward\n" + "\n".join(f"{i},1" for i in range(201)), {}, "201 different"),
    ],
)
def test_faults_name_the_place_and_the_value(save, text, settings, message):
    with pytest.raises(InputError, match=message):
        read_trials(save(text), **settings)


@pytest.mark.parametrize(
    ("column", "change", "warning"),
    [
        ("choice", lambda f: f["choice"].mask(f.index == 9, "space"), "pass --missed=space"),
        ("choice", lambda f: f["choice"].mask(f.index < 20), "missed over 20% of their trials: 1."),
        ("choice", lambda f: f["choice"].mask(f.index < 48, "sure"), "one option: 1."),
        ("reward", lambda f: f["reward"].mask(f.index == 5, 5000), "over 50 times"),
        ("reward", lambda f: 1, "Every reward is 1"),
    ],
)
def test_the_audit_points_out_what_looks_wrong(cohort, column, change, warning):
    frame = cohort(people=4)
    assert audit(read_trials(frame)).warnings == ()
    (found,) = audit(read_trials(frame.assign(**{column: change}))).warnings
    assert warning in found


def test_memory_follows_the_file_and_not_trials_times_options():
    random, count = np.random.default_rng(0), 50_000
    frame = pd.DataFrame({"subject": np.arange(count) // 500, "reward": np.arange(count) % 2})
    tracemalloc.start()
    audit(read_trials(frame.assign(choice=random.integers(200, size=count))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < count * 200 * 8 / 4  # A quarter of one table of floats, trials by options.
