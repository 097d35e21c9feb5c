"""Files that could be misread without anyone noticing, and what labs keep beside their data."""

import numpy as np
import pandas as pd
import pytest

from primacy import InputError
from primacy.choice.auditing import audit
from primacy.choice.measures.first_outcome import primacy_by
from primacy.choice.measures.offers import DesignError
from primacy.choice.reading.reader import read_trials

DATA = "choice,reward\na,1\nb,0"
NOTES = "Lab notes\ns1 was late, tired\ns2 fine, but slow, and then, left\nend"
POOLED = "run_id,trial_type,trial_index,response,reward\n1,key,0,f,1\n2,key,0,j,0"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,choice1,choice2,score\nx,a,b,30", "only one column 'score'"),
        ("choice1,choice2,reward\na,c,1\nb,d,0", "each row is one trial"),
        ("deck,gain,loss,money\nA,100,-50,2050", r"line 2: '2050'.*is not gain\+loss"),
        ("deck,win,loss,points\nA,100,50,50\nA,100,0,150", "line 3: '150'.*is not win-loss"),
        (POOLED, "pass --participant run_id"),
        ("trial,choice,reward\nBEGIN TASK,,\n1,a,1", "line 2: 'BEGIN TASK'.*--where"),
    ],
)
def test_doubtful_files_are_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        read_trials(save(text))


def test_the_remedies_work(save):
    assert read_trials(save(POOLED), participant="run_id").participants == ("1", "2")
    assert read_trials(save(POOLED), participant="file").participants == ("data",)
    assert read_trials(save("deck,gain,loss,points\nA,100,-30,70")).frame["reward"].item() == 70


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("subject,trial,choice,reward\n1,2,a,1\n1,1,b,0", "Sorted the rows by trial"),
        ("subject,block,choice,reward\n1,1,a,1\n1,2,b,0\n1,1,a,1", "goes on after another"),
        ("subject,trial,choice,reward\n1,1,a,1", "No column names the block"),
        ("participant,block,trial,choice,reward,forgone_a\n1,1,1,a,1,1", "--forgone none"),
    ],
)
def test_assumptions_are_stated(save, text, notice):
    assert notice in " ".join(read_trials(save(text)).source.notices)


def test_participants_who_play_at_once_raise_no_doubt(save):
    path = save("subject,block,choice,reward\n1,1,a,1\n2,1,a,1\n1,1,b,0\n2,1,b,0")
    (notice,) = read_trials(path).source.notices
    assert notice.startswith("No column numbers the trials")


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda f: f.assign(reward=(f["reward"] - 4.5).cumsum()), "running total"),
        (lambda f: f.assign(block=1, trial=f.index), "add the problem's column to --block"),
        (lambda f: f.assign(choice=f["choice"].mask(f.index % 9 == 0, "No_Response")), "--missed"),
    ],
)
def test_the_audit_warns(cohort, change, warning):
    frame = cohort(people=2, problems=2, length=100)
    assert audit(read_trials(frame)).warnings == ()
    (found,) = audit(read_trials(change(frame))).warnings
    assert warning in found


def test_notes_copies_and_descriptions_beside_the_data_are_left_out(save, tmp_path):
    save(DATA, "s1.csv")
    save('{"choice": {"Description": "key"}, "reward": {"Units": "points"}}', "s1.json")
    pd.read_csv(save(DATA, "s2.csv")).to_excel(tmp_path / "s2.xlsx", index=False)
    save(NOTES, "notes.txt")
    trials = read_trials(tmp_path)
    assert (trials.participants, len(trials)) == (("s1", "s2"), 4)
    for name in ("s1.json", "s2.xlsx", "notes.txt"):
        assert name in " ".join(trials.source.notices)


def test_a_damaged_file_of_the_datas_own_kind_is_not_left_out(save, tmp_path):
    save(DATA, "s1.txt")
    save(f"{DATA}\na,1,2,3", "s2.txt")
    with pytest.raises(InputError, match=r"s2\.txt, line 4"):
        read_trials(tmp_path)


def test_qualtrics(save):
    path = save("""
        id,choice_1,choice_2,reward_1,reward_2
        Response ID,Pick one,Pick one,Won,Won
        "{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}",x,x,x
        R_1,a,b,1,2
    """)
    assert read_trials(path).frame[["choice", "reward"]].values.tolist() == [["a", 1], ["b", 2]]


@pytest.mark.parametrize("cells", ["$1.50;-$0.25;£2", "1,50 €;-0,25\u00a0€;2€", "$1.5;$-.25;+$2"])
def test_amounts_of_money(save, cells):
    path = save("choice;reward\n" + "\n".join(f"a;{cell}" for cell in cells.split(";")))
    assert list(read_trials(path).frame["reward"]) == [1.5, -0.25, 2]


@pytest.mark.parametrize(("missed", "options"), [("-1,99", ("0",)), ("-1,0", ("0", "99"))])
def test_a_list_of_codes_for_a_miss(save, missed, options):
    assert read_trials(save("choice,reward\n0,1\n-1,0\n99,0"), missed=missed).options == options


def test_a_frame_whose_index_repeats_is_indexed_by_position(cohort):
    frame = cohort(people=2, problems=1)
    stacked = pd.concat(each.reset_index(drop=True) for _, each in frame.groupby("participant"))
    read = read_trials(stacked[::-1]).frame.sort_index()
    assert np.array_equal(read["reward"], stacked["reward"][::-1])


def test_conditions_do_not_hide_that_problems_were_pooled(cohort):
    frame = cohort(people=40, length=6, chances=[0.2, 0.8]).drop(columns="problem")
    with pytest.raises(DesignError, match="not all the same problem"):
        primacy_by(read_trials(frame.assign(condition=frame["participant"] % 8)))
    by_problem = primacy_by(read_trials(frame.assign(condition=frame["block"])))
    assert by_problem["difference"].notna().all()
