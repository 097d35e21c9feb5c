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
        ("choice,reward\na,50p\nb,2 pounds", "'50p' in column 'reward' is not a number"),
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
    ("column", "change", "question", "answer"),
    [
        ("reward", lambda f: (f["reward"] - 4.5).cumsum(), "running total", {"reward": "reward"}),
        ("reward", lambda f: f["reward"].cumsum(), "running total", {"reward": "reward"}),
        (
            "choice",
            lambda f: f["choice"].mask(f.index % 9 == 0, "-1"),
            "--missed=-1",
            {"missed": "none"},
        ),
        (
            "reward",
            lambda f: f["reward"].mask(f.index == 5, -999),
            "--reward-codes=-999=missing",
            {"reward_codes": "-999=-999"},
        ),
    ],
)
def test_a_likely_misreading_is_a_question_that_a_flag_answers(
    cohort, column, change, question, answer
):
    frame = cohort(people=2, problems=2, length=100)
    assert audit(read_trials(frame)).warnings == ()
    changed = frame.assign(**{column: change})
    with pytest.raises(InputError, match=question):
        read_trials(changed)
    assert read_trials(changed, **answer).frame[column].tolist() == changed[column].tolist()


def test_a_code_for_no_reward(save):
    path = save("choice,reward\na,1\nb,-999\nb,+2")
    read = read_trials(path, reward_codes={-999: "missing", 2: 5}, missing_reward="unseen")
    np.testing.assert_array_equal(read.frame["reward"], [1, np.nan, 5])


def test_words_for_a_miss_are_no_option(save):
    path = save("choice,reward\nfast,1\nslow,0\nNo_Response,0\ntoo slow,")
    assert read_trials(path).options == ("fast", "slow")
    assert len(read_trials(path, missed="none", missing_reward="zero").options) == 4


def test_problems_that_share_a_block_do_not_share_their_values(cohort):
    frame = cohort(people=2, problems=2).assign(block=1, trial=lambda f: f.index)
    assert read_trials(frame).contexts == ("1", "2")
    assert (
        read_trials(frame, block="none").contexts == ()
    )  # The payoffs change, and learning goes on.


def test_groups_that_number_their_participants_alike_are_not_merged(save, tmp_path):
    for group in ("controls", "patients"):
        save("subject,choice,reward\n1,a,1\n1,b,0\n2,a,1\n2,b,1", f"{group}.csv")
    with pytest.raises(InputError, match="'1' is also in another file"):
        read_trials(tmp_path)
    trials = read_trials(tmp_path, participant="file,subject")
    assert trials.covariates["file"].tolist() == ["controls"] * 2 + ["patients"] * 2


def test_a_choice_is_not_split_by_two_guesses_at_an_encoding(save, tmp_path):
    save("choice,reward\nlevý,1\nDvořák,0", "s1.csv", "cp1250")
    save("choice,reward\nлевый,1\nправый,0", "s2.csv", "cp1251")
    with pytest.raises(InputError, match="--encoding"):
        read_trials(tmp_path)


def test_an_encoding_can_be_named(save):
    path = save("choice,reward\nさくら,1\n左,0", encoding="cp932")
    assert set(read_trials(path, encoding="cp932").options) == {"さくら", "左"}
    for wrong in ("utf-8", "klingon", "base64"):
        with pytest.raises(InputError, match=f"is not {wrong} text"):
            read_trials(path, encoding=wrong)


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


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "cells",
    [
        *("1,50 €;-0,25\u00a0€;2€", "$1.5;$-.25;+$2", "$1.50;($0.25);$2.00", "£1.50;-£0.25;£2"),
        *(
            "1.5 points;-0.25 points;2 points",
            "CHF 1.50;CHF -0.25;CHF 2",
            "1,5 kr.;-0,25 kr.;2 kr.",
        ),
    ],
)
def test_amounts_of_money(save, cells, encoding):
    text = "choice;reward\n" + "\n".join(f"a;{cell}" for cell in cells.split(";"))
    path = save(text, encoding=encoding)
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
    with pytest.raises(DesignError, match="--problem"):
        primacy_by(read_trials(frame.assign(condition=frame["participant"] % 8)))
    by_problem = primacy_by(read_trials(frame.assign(condition=frame["block"])))
    assert by_problem["difference"].notna().all()
