"""Folders, wide tables, raw exports, and the files of real labs."""

import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from primacy import InputError
from primacy.choice.auditing import audit
from primacy.choice.reading.reader import read_trials


def played(trials):
    frame = trials.frame.fillna({"choice": "-", "reward": 0})
    return [f"{row.participant}:{row.choice}{row.reward:g}" for row in frame.itertuples()]


def test_a_folder_has_a_file_for_each_participant(save, tmp_path):
    save("choice,reward\na,1\nb,2", "study/007.csv")
    save("Reward;Choice\n3,5;b", "study/p.2.csv")
    save("age,sex\n20,f", "study/questionnaire.csv")
    save("choice,reward\na,9", "study/pilot/1.csv")
    save("choice,reward", "study/aborted.csv")
    trials = read_trials(tmp_path / "study")
    assert played(trials) == ["007:a1", "007:b2", "p.2:b3.5"]
    for name in ("questionnaire", "pilot", "aborted"):
        assert any(name in notice for notice in trials.source.notices)


def test_files_of_one_name_go_by_their_folders(save, tmp_path):
    save("id,age\n1,20", "study/participants.csv")
    for person, day in [("ann", 1), ("ann", 2), ("bo", 1)]:
        save(f"trial,choice,reward\n1,a,{day}", f"study/{person}/day{day}.csv")
    assert read_trials(tmp_path / "study").participants == ("ann/day1", "ann/day2", "bo/day1")
    trials = read_trials(tmp_path / "study", participant="folder", block="file")
    assert played(trials) == ["ann:a1", "ann:a2", "bo:a1"]
    with pytest.raises(InputError, match="duplicate trial"):
        read_trials(tmp_path / "study", participant="folder")


def test_members_of_an_archive_and_sheets_are_participants(tmp_path):
    frame = pd.DataFrame({"choice": ["a", "b"], "reward": [1, 2]})
    with (
        zipfile.ZipFile(tmp_path / "all.zip", "w") as archive,
        pd.ExcelWriter(tmp_path / "all.xlsx") as book,
    ):
        for name in ("s1", "s2"):
            archive.writestr(f"data/{name}.csv", frame.to_csv(index=False))
            frame.to_excel(book, sheet_name=name, index=False)
    for name in ("all.zip", "all.xlsx"):
        assert read_trials(tmp_path / name).participants == ("s1", "s2")


@pytest.mark.parametrize("given", ["packed/study.zip", "packed"])
def test_an_archive_is_read_like_the_folder_that_it_was(save, tmp_path, given):
    save("choice,reward\na,1\nb,2", "study/s1.csv")
    save("choice,reward\nb,3", "study/s2.csv")
    save("choice,reward\na,9", "study/pilot/s0.csv")
    save("choice,reward", "study/aborted.csv")
    save('{"rig": ', "study/setup.json")
    shutil.make_archive(tmp_path / "packed/study", "zip", tmp_path / "study")
    loose, packed = read_trials(tmp_path / "study"), read_trials(tmp_path / given)
    assert played(packed) == played(loose) == ["s1:a1", "s1:b2", "s2:b3"]
    for name in ("pilot", "aborted", "setup"):
        assert any(name in notice for notice in packed.source.notices)


def test_data_frames_are_joined_as_files_are(save):
    frames = [pd.DataFrame({"choice": [label], "reward": [1]}) for label in "ab"]
    assert played(read_trials(frames)) == ["data frame 1:a1", "data frame 2:b1"]
    named = [frame.assign(subject=name) for frame, name in zip(frames, "xy", strict=True)]
    file = save("subject,choice,reward\nz,a,2")
    assert played(read_trials([*named, file])) == ["x:a1", "y:b1", "z:a2"]


def test_two_accounts_of_the_offers_are_refused(save):
    data = save("pair,left,right,choice,reward\n1,a,b,a,1")
    with pytest.raises(InputError, match="Give only one"):
        read_trials(data, offered="left,right", options_by="pair")


def test_files_that_do_not_belong_together_are_refused(save, tmp_path):
    one = save("choice,reward\na,1", "one.csv")
    with pytest.raises(InputError, match="given twice"):
        read_trials([one, tmp_path])
    with pytest.raises(InputError, match=r"two\.csv has none"):
        read_trials([one, save("choice,gain,loss\na,1,0", "two.csv")])


@pytest.mark.parametrize(
    "text",
    [
        "id,age,choice_1,choice_2,choice_3,reward_1,reward_2,reward_3\nx,20,a,,b,1,,2\ny,30,b,,,3,,",
        "id,t3_choice,t3_reward,t2_choice,t2_reward,t1_choice,t1_reward\nx,b,2,,,a,1\ny,,,,,b,3",
        "id,b1t1_key,b1t2_key,b2t1_key,b1t1_points,b1t2_points,b2t1_points\nx,a,,b,1,,2\ny,b,,,3,,",
    ],
)
def test_wide_tables(save, text):
    assert played(read_trials(save(text))) == ["x:a1", "x:-0", "x:b2", "y:b3"]


def test_totals_below_a_table_are_no_participant(save):
    wide = "id,choice1,choice2,reward1,reward2\nx,1,2,3,4\nTotal,1,2,3,4"
    assert played(read_trials(save(wide))) == ["x:13", "x:24"]
    with pytest.raises(InputError, match="line 2, trial 2: '#REF!'"):
        read_trials(save(wide.replace("4", "#REF!")))


def test_wide_files_are_joined_by_participant(save, tmp_path):
    save("subject,V1,V2\nx,a,b\ny,b,b", "choices.csv")
    save("subject,V1,V2\ny,3,4\nx,1,2", "rewards.csv")
    assert played(read_trials(tmp_path)) == ["x:a1", "x:b2", "y:b3", "y:b4"]
    save("subject,V1,V2\ny,3,\nx,1,2", "rewards.csv")
    with pytest.raises(InputError, match=r"rewards\.csv.*line 3, trial 2.*without a reward"):
        read_trials(tmp_path)
    save("subject,V1,V2\nz,3,4\nx,1,2", "rewards.csv")
    with pytest.raises(InputError, match="line 3: 'y' does not have exactly one counterpart"):
        read_trials(tmp_path)


def test_psychopy(save):
    path = save(
        """
        text,practice_loop.thisN,trials.thisN,go.keys,pick.keys,reward,participant,
        "Welcome,
        press space",,,space,,,01,
        ,0,,,left,9,01,
        ,,0,,['left'],1,01,
        ,,1,,None,,01,
        Rest,,,space,,,01,
        ,,2,,right,0,01,
        Bye,,,space,,1,01,
        """,
        encoding="utf-8-sig",
    )
    assert played(read_trials(path)) == ["01:left1", "01:-0", "01:right0"]
    assert played(read_trials(path, keep_practice=True))[0] == "01:left9"


def test_psychopy_loops_make_blocks(save):
    path = save("inner.thisN,outer.thisN,pick.keys,reward\n0,0,a,1\n1,0,b,1\n0,1,a,1\n1,1,a,1")
    assert list(read_trials(path).frame["block"]) == list("0011")


JSPSYCH = """
    "trial_type","trial_index","stimulus","response","task","reward","subject"
    "survey-text","0","","{""Q0"":""hi, there""}","","","s1"
    "html-button-response","1","<p>Welcome,
    friend</p>","0","","",""
    "html-keyboard-response","2","?","f","practice_choice","9",""
    "html-keyboard-response","3","+","null","fixation","",""
    "html-keyboard-response","4","?","f","choice","1",""
    "html-keyboard-response","5","?","null","choice","null",""
    "html-keyboard-response","6","Rest","n","break","",""
    "html-keyboard-response","7","?","j","choice","0",""
"""


def test_jspsych(save):
    trials = read_trials(save(JSPSYCH))
    assert played(trials) == ["s1:f1", "s1:-0", "s1:j0"]
    assert list(trials.frame.index) == [4, 5, 7]
    blank = save(JSPSYCH.replace('"choice","null"', '"choice",""'))
    assert played(read_trials(blank, where="task=choice")) == played(trials)
    untagged = pd.read_csv(save(JSPSYCH), keep_default_na=False).drop(columns="task", index=2)
    assert played(read_trials(untagged)) == played(trials)
    with pytest.raises(InputError, match=r"line 10: 'j'.*without a reward"):
        read_trials(save(JSPSYCH.replace('"choice","0"', '"choice",""')))


def test_jspsych_as_json(save):
    screens = [
        {"view_history": [{"page": 0}]},
        {"response": 1, "reward": 9, "practice": True},
        {"response": 0, "reward": 2},
        {"response": None, "reward": None},
    ]
    records = [{"trial_type": "button", "trial_index": i, **s} for i, s in enumerate(screens)]
    assert played(read_trials(save(json.dumps(records), "s1.json"))) == ["s1:02", "s1:-0"]


def test_jspsych_with_feedback_in_its_own_row(save):
    path = save("""
        trial_type,trial_index,response,task,points
        button,0,0,consent,
        button,1,1,choice,
        keyboard,2,null,feedback,5
        button,3,null,choice,
        keyboard,4,null,feedback,0
        button,5,0,choice,
        keyboard,6,null,wait,
        keyboard,7,null,feedback,7
    """)
    assert played(read_trials(path)) == ["data:15", "data:-0", "data:07"]


MASON = {"offered": "L_choice,R_choice", "payoffs": "L_reward,R_reward", "block": "none"}


@pytest.mark.parametrize(
    ("name", "settings", "counts"),
    [
        ("gershman2018", {}, [45, 900, 9000, 0, 2]),
        ("tomov2020", {"payoffs": "r1,r2"}, [31, 988, 9719, 161, 2]),
        ("tomov2020/psychopy", {"participant": "participant"}, [2, 32, 320, 0, 2]),
        ("mason2024", MASON, [125, 125, 45_000, 0, 4]),
        ("bahrami2020", {}, [965, 965, 139_816, 0, 4]),
        ("steingroever2015", {}, [504, 504, 50_400, 0, 4]),
        ("hbayesdm/bandit2arm_exampleData.txt", {}, [20, 20, 2000, 0, 2]),
        ("hbayesdm/igt_exampleData.txt", {}, [4, 4, 400, 0, 4]),
    ],
)
def test_real_labs(data_folder, name, settings, counts):
    trials = read_trials(data_folder / "labs" / name, **settings)
    found = audit(trials)
    assert list(found.counts.values()) == counts
    assert not [warning for warning in found.warnings if "running total" in warning]


def test_real_rewards_agree_with_the_labs_own_records(data_folder):
    labs = data_folder / "labs"
    mason = read_trials(labs / "mason2024", **MASON).frame
    worth = pd.read_csv(labs / "mason2024" / "exp1.csv.gz")["NetWorth"][mason.index]
    assert np.array_equal(mason.groupby("participant")["reward"].cumsum(), worth)
    iowa = [pd.read_csv(labs / "steingroever2015" / f"{name}_100.csv") for name in ("wi", "lo")]
    rewards = read_trials(labs / "steingroever2015").frame["reward"]
    assert np.array_equal(rewards, np.add(*map(np.ravel, iowa)))
    raw = read_trials(labs / "tomov2020" / "psychopy", participant="subjectId")
    tidy = read_trials(labs / "tomov2020", where="subject=1")
    columns = ["trial", "choice", "reward"]
    assert raw.frame[columns].values.tolist() == tidy.frame[columns].values.tolist()
