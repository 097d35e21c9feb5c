"""Reading other libraries' logs. Stable-Baselines3 writes its own in tests/resets/pytorch."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primacy import stats
from primacy.errors import InputError
from primacy.stats.logs.events import read_events
from primacy.studies import read_scores

TRAINING = "charts/episodic_return"


def monitor(file, episodes, task="Hopper-v4", start=0):
    """From (return, length, time)."""
    file.parent.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{r},{length},{t}\r\n" for r, length, t in episodes)
    file.write_text(f"#{json.dumps({'t_start': start, 'env_id': task})}\nr,l,t\r\n{rows}")
    return file


def evaluations(folder, scores=(1, 2)):
    folder.mkdir(parents=True, exist_ok=True)
    steps = [100 * (n + 1) for n in range(len(scores))]
    np.savez(folder / "evaluations", timesteps=steps, results=[[x - 1, x + 1] for x in scores])


def events(folder, points, suffix=""):
    """From (tag, step, value)."""
    from tensorboardX import SummaryWriter

    with SummaryWriter(str(folder), flush_secs=0.01, filename_suffix=suffix) as writer:
        writer.add_text("hyperparameters", "|reward_scale|1|")
        for tag, step, value in points:
            writer.add_scalar(tag, value, step)
            writer.add_scalar("losses/reward_loss", 7, step)
    return max(folder.iterdir())


def export(file, lines, axis="global_step", spread=0):
    """From {`RUN - METRIC`: {step: value}}, quoted as W&B does."""
    columns = {}
    for name, points in lines.items():
        line = pd.Series(points, dtype=float)
        columns |= {name: line, f"{name}__MIN": line - spread, f"{name}__MAX": line + spread}
    pd.DataFrame(columns).rename_axis(axis).to_csv(file, quoting=1)
    return file


def points(*sources, **options):
    return read_scores(*sources, **options).evaluations[["env_step", "return"]].to_numpy().tolist()


def runs(*sources, **options):
    return sorted(" ".join(run) for run in read_scores(*sources, **options).runs.to_numpy())


def notices(*sources, **options):
    return " ".join(read_scores(*sources, **options).notices)


def test_the_monitors_of_one_run_are_merged_by_time(tmp_path):
    monitor(tmp_path / "0.monitor.csv", [(1, 10, 1), (3, 30, 5)])
    file = monitor(tmp_path / "1.monitor.csv", [(2, 20, 2)], start=0.5)
    file.write_text(file.read_text() + "99")
    monitor(tmp_path / "eval/monitor.csv", [(50, 5, 1)])
    assert points(tmp_path) == [[10, 1], [30, 2], [60, 3]]
    assert "skipped an episode that is cut off" in notices(tmp_path)


def test_monitors_that_came_one_after_another_are_seeds(tmp_path):
    for seed in range(2):
        monitor(tmp_path / f"sac/{seed}.monitor.csv", [(1, 10, 1)], start=10 * seed)
    assert runs(tmp_path) == ["sac Hopper-v4 0", "sac Hopper-v4 1"]


def test_progress_is_one_run_and_its_evaluations_are_preferred(tmp_path):
    file = tmp_path / "progress.csv"
    file.write_text(
        "rollout/ep_rew_mean,time/total_timesteps,eval/mean_reward,time/fps\n"
        "-5,80,,9\n,100,-3,\n-4,160,,9\n,200,-2,\n,300,-1"
    )
    assert points(file) == points(tmp_path) == [[100, -3], [200, -2]]
    assert (
        "Took evaluations ('eval/mean_reward' in progress.csv)" in read_scores(file).provenance[0]
    )
    assert points(file, columns={"return": "rollout/ep_rew_mean"}) == [[80, -5], [160, -4]]


def test_the_zoo_is_reported_with_its_own_seeds(primacy, tmp_path):
    for agent, number in [("sac", 1), ("sac", 2), ("tqc", 1), ("tqc", 2)]:
        run, scores = tmp_path / f"logs/{agent}/Hopper-v4_{number}", (1, 2, 4 * number)
        evaluations(run, scores)
        monitor(run / "0.monitor.csv", [(-9, 300, 1)])
        (run / "best_model.zip").write_text("no table")
        (run / "Hopper-v4").mkdir()
        arguments = f"!!python/object/apply:collections.OrderedDict\n- - - algo\n    - {agent}\n"
        (run / "Hopper-v4/args.yml").write_text(f"{arguments}  - - seed\n    - {70 + number}\n")
        copy = [("eval/mean_reward", 100 * (n + 1), x) for n, x in enumerate(scores)]
        events(tmp_path / f"tb/Hopper-v4/{agent.upper()}_{number}", copy)
    for options in [], ["--overwrite"]:
        done = primacy("report", tmp_path, "--out", tmp_path / "report", *options)
        assert done.status == 0, done.err
    assert "Took evaluations ('results' in evaluations.npz) for 4 run(s)." in done.err.splitlines()
    assert "Took evaluations" in (tmp_path / "report/report.html").read_text("utf-8")
    assert pd.read_csv(tmp_path / "report/final_scores.csv").to_numpy().tolist() == [
        [agent, "Hopper-v4", 70 + n, 300, 4 * n] for agent in ("sac", "tqc") for n in (1, 2)
    ]


@pytest.mark.parametrize(
    ("folders", "pattern", "expected"),
    [
        ("sac/Ant-v4_1 ppo/Ant-v4_2", None, "ppo Ant-v4 2,sac Ant-v4 1"),
        ("a/sac/Ant-v4_1 b/sac/Ant-v4_2", None, "a/sac Ant-v4 1,b/sac Ant-v4 2"),
        ("a/sac/Ant-v4_1 b/sac/Hop-v4_1", None, "sac Ant-v4 1,sac Hop-v4 1"),
        (
            "Ant-v4__sac_x__1__17 ALE/Pong-v5__dqn__2__17/Pong/DQN_1",
            None,
            "dqn Pong-v5 2,sac_x Ant-v4 1",
        ),
        ("Ant-v4/SAC_1 Ant-v4/SAC_2", None, "SAC Ant-v4 1,SAC Ant-v4 2"),
        ("sac_Ant-v4_1 ppo_Ant-v4_1", None, "ppo Ant-v4 1,sac Ant-v4 1"),
        ("sac/seed_3/eval sac/seed_4/tb/SAC_1", None, "sac task 3,sac task 4"),
        ("sac/walker-run/0 drq/walker-run/0", None, "drq walker-run 0,sac walker-run 0"),
        ("rr_1/run1 rr_8/run1", None, "rr_1 task 1,rr_8 task 1"),
        ("sac_rr_8 sac_1e-3", None, "sac_1e-3 task 0,sac_rr_8 task 0"),
        ("sac_seed1_rr_8 sac_seed2_rr_8", None, "sac_rr_8 task 1,sac_rr_8 task 2"),
        (
            "Ant-v4/sac/1/260101-100001 Ant-v4/sac/2/260102-090000",
            None,
            "sac Ant-v4 1,sac Ant-v4 2",
        ),
        ("a_seed1_1767261600 a_seed2_1767261999", None, "a task 1,a task 2"),
        (
            "drq/2026.01.01/100001_seed=1,task=cup drq/2026.01.02/100002_seed=2,task=cup",
            None,
            "drq cup 1,drq cup 2",
        ),
        (
            "sac/2026-01-01/12-00-10 sac/Jan02_10-00-02_host",
            None,
            "sac task 2026-01-01_12-00-10,sac task Jan02_10-00-02_host",
        ),
        (
            "2026-01-01/Ant-v4/1 2026-02-01/Ant-v4/1",
            None,
            "2026-01-01 Ant-v4 1,2026-02-01 Ant-v4 1",
        ),
        ("hop/a/1/eval hop/b/2/x other", "{task}/{agent}/{seed}", "a hop 1,b hop 2"),
        (
            "lr0.1/sac-s1 lr0.3/sac-s1",
            "{agent}/{agent}-s{seed}",
            "lr0.1 sac task 1,lr0.3 sac task 1",
        ),
        ("sac/red sac/blue", "{agent}/*", "sac task blue,sac task red"),
    ],
)
def test_runs_are_named_by_their_folders(tmp_path, folders, pattern, expected):
    for folder in folders.split():
        evaluations(tmp_path / folder)
    assert ",".join(runs(tmp_path, pattern=pattern)) == expected


@pytest.mark.parametrize("tested", ["test.monitor.csv", "val_env/monitor.csv"])
def test_a_runs_monitors_are_no_agents_whatever_they_are_called(tmp_path, tested):
    evaluations(tmp_path / "ppo/3")
    monitor(tmp_path / "ppo/3/vec.monitor.csv", [(5, 200, 1)])
    monitor(tmp_path / "ppo/3" / tested, [(50, 5, 1)])
    assert runs(tmp_path) == ["ppo Hopper-v4 3"]
    assert points(tmp_path) == [[100, 1], [200, 2]]


def test_a_trial_run_may_be_called_test(tmp_path):
    for agent in "test", "sac":
        monitor(tmp_path / agent / "monitor.csv", [(5, 200, 1)])
    assert runs(tmp_path) == ["sac Hopper-v4 0", "test Hopper-v4 0"]


def test_one_scripts_scattered_files_are_one_run(tmp_path):
    monitor(tmp_path / "mine/logs/monitor.csv", [(5, 200, 1)])
    evaluations(tmp_path / "mine/eval_logs")
    events(tmp_path / "mine/tensorboard/SAC_1", [("rollout/ep_rew_mean", 200, 5)])
    assert runs(tmp_path) == ["mine Hopper-v4 0"]
    assert points(tmp_path) == [[100, 1], [200, 2]]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (None, "any part of 'a/hop' could be the task"),
        ("{algo}/{seed}", "Unknown field in the pattern 'algo'"),
        ("x-{seed}", "matches no run"),
        ("*", "A pattern needs"),
        ("{task}/{seed}", "different scores for the same agent, task and seed"),
    ],
)
def test_doubtful_names_are_refused(tmp_path, pattern, message):
    for score, folder in enumerate(["a/hop/1", "a/run/1", "b/hop/1"]):
        evaluations(tmp_path / folder, [score])
    with pytest.raises(InputError, match=message):
        read_scores(tmp_path, pattern=pattern)


def test_a_pattern_names_tables_too(tmp_path):
    for seed in 1, 2:
        (tmp_path / f"hop-sac-{seed}.csv").write_text("Wall time,Step,Value\n1.5,10,3\n")
    assert runs(tmp_path, pattern="{task}-{agent}-{seed}") == ["sac hop 1", "sac hop 2"]


def test_evaluations_are_not_set_against_training_returns(tmp_path):
    for agent in "ab":
        monitor(tmp_path / f"{agent}/1/monitor.csv", [(-9, 200, 1)])
    evaluations(tmp_path / "a/1")
    assert points(tmp_path) == [[200, -9]] * 2
    assert "so all count with training returns" in notices(tmp_path)
    monitor(tmp_path / "b/1/monitor.csv", [(-9, 20, 1)])
    assert points(tmp_path) == [[100, 1], [200, 2]]
    assert stats.summarize(tmp_path).incomplete["reason"].tolist() == ["missing"]


def test_runs_that_log_when_episodes_end_are_aligned_and_not_short(tmp_path):
    generator = np.random.default_rng(0)
    for seed, end in enumerate([99_385, 99_842, 60_000]):
        steps = np.cumsum(generator.integers(20, 400, 1_000))
        steps = [*steps[steps < end], end]
        episodes = [
            (step, length, 1) for step, length in zip(steps, np.diff([0, *steps]), strict=True)
        ]
        monitor(tmp_path / f"sac/{seed}/monitor.csv", episodes)
    for at in None, 100_000:
        assert stats.summarize(tmp_path, at).incomplete["seed"].tolist() == ["2"]
    curve = stats.learning_curves(tmp_path).set_index("env_step")
    assert len(curve) <= 400 and curve["runs"].iloc[-1] == 2
    early = curve.loc[:60_000, "estimate"]
    assert (early.index - early).between(0, 400).all()


def test_cleanrl_numbers_its_final_evaluations_in_place_of_steps(tmp_path):
    training = [(TRAINING, 500, 1), (TRAINING, 900, 2), (TRAINING, 900, 4)]
    final = [("eval/episodic_return", n, x) for n, x in enumerate([10, 20, 60])]
    events(tmp_path / "Hopper-v4__sac__1__1700", training + final)
    assert points(tmp_path) == [[900, 30]]
    assert points(tmp_path, columns={"return": TRAINING}) == [[500, 1], [900, 3]]


def test_a_resumed_run_and_a_second_attempt_replace_the_old(tmp_path):
    run = tmp_path / "Hopper-v4__sac__1__1800"
    events(run, [(TRAINING, step, 1) for step in (10, 20, 30)], "a")
    events(run, [(TRAINING, step, 2) for step in (20, 25, 40)], "b")
    events(tmp_path / "Hopper-v4__sac__1__1700", [(TRAINING, 10, 9)])
    assert points(tmp_path) == [[10, 1], [20, 2], [25, 2], [40, 2]]
    assert "steps go back" in notices(tmp_path) and "another attempt" in notices(tmp_path)


def test_unknown_tags_are_taken_only_when_there_is_one(tmp_path):
    events(tmp_path / "a", [("Test/AverageReturn", 5, 1), ("Train/AverageReturn", 5, 0)])
    assert points(tmp_path / "a") == [[5, 1]]
    events(tmp_path / "twice", [("tune/reward_mean", 5, 1), ("tune/sampler/reward_mean", 5, 1)])
    assert points(tmp_path / "twice") == [[5, 1]]
    events(tmp_path / "b", [("eval/score", 5, 1), ("eval/reward", 5, 0), ("success", 5, 0.5)])
    with pytest.raises(InputError, match="could each be the score"):
        read_scores(tmp_path / "b")
    assert points(tmp_path / "b", columns={"return": "success"}) == [[5, 0.5]]
    with pytest.raises(InputError, match="No 'typo' was logged"):
        read_scores(tmp_path / "b", columns={"return": "typo"})


@pytest.fixture(scope="module")
def event_file(tmp_path_factory):
    return events(tmp_path_factory.mktemp("events"), [(TRAINING, n, n) for n in range(1, 9)])


def test_a_truncated_event_file_gives_what_it_holds(event_file, tmp_path):
    (tmp_path / event_file.name).write_bytes(event_file.read_bytes()[:-70])
    assert points(tmp_path) == [[n, n] for n in range(1, 8)]
    assert "is cut off or damaged" in notices(tmp_path)


@settings(max_examples=60, derandomize=True)
@given(st.floats(0, 1, exclude_max=True), st.binary(max_size=30), st.booleans())
def test_damage_never_gives_a_wrong_score(event_file, share, junk, cut):
    content, file = event_file.read_bytes(), event_file.with_name("damaged")
    at = int(share * len(content))
    file.write_bytes(content[:at] + junk + (b"" if cut else content[at + len(junk) :]))
    for series in read_events([file], None).series.values():
        assert series.steps.tolist() == series.scores.tolist()


class Trap:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "evaluations", timesteps=[1], results=[Trap(tmp_path / "sprung")])
    with pytest.raises(InputError, match="Pickled data is never loaded"):
        read_scores(tmp_path)
    assert not (tmp_path / "sprung").exists()


def test_a_cut_off_archive_is_a_missing_run(tmp_path):
    for seed in "01":
        evaluations(tmp_path / "sac" / seed)
    file = tmp_path / "sac/1/evaluations.npz"
    file.write_bytes(file.read_bytes()[:100])
    assert stats.summarize(tmp_path).incomplete["seed"].tolist() == ["1"]


def test_a_wandb_panel_has_a_run_for_each_line(tmp_path):
    lines = {
        f"Ant-v4__sac__1__17 - {TRAINING}": {10: 1, 30: 3},
        "Ant-v4__sac__1__17 - _step": {10: 0, 30: 1},
        f"my - method seed2 - {TRAINING}": {20: 2},
    }
    file = export(tmp_path / "wandb_export_2024-12-27T01_42_23.467+01_00.csv", lines)
    assert runs(file) == ["my - method task 2", "sac Ant-v4 1"]
    assert points(file) == [[10, 1], [30, 3], [20, 2]]
    pd.read_csv(file).iloc[:, ::-1].to_csv(file, index=False)
    assert sorted(points(file)) == [[10, 1], [20, 2], [30, 3]]
    assert "count calls to log" in notices(export(file, lines, axis="Step"))


def test_a_wandb_panel_is_read_without_its_bands_and_with_groups_of_one(tmp_path):
    lines = {f"Name: Ant-v4__sac__{n}__17 - {TRAINING}": {10: n} for n in (1, 2)}
    file = export(tmp_path / "panel.csv", lines)
    assert runs(file) == ["sac Ant-v4 1", "sac Ant-v4 2"]
    pd.read_csv(file).filter(regex="(?<!__MIN)(?<!__MAX)$").to_csv(file, index=False)
    assert points(file) == [[10, 1], [10, 2]]


def test_the_limits_of_a_wandb_panel_are_pointed_out(tmp_path):
    lines = {f"sac_{n} - {TRAINING}": {10: n} for n in range(11)}
    assert "W&B " not in notices(export(tmp_path / "a.csv", lines)).replace("W&B export", "")
    lines.popitem()
    found = notices(export(tmp_path / "a.csv", lines, spread=1))
    assert "thins out long lines" in found and "has 10 runs, the most" in found


def test_two_wandb_runs_of_one_name_are_refused(tmp_path):
    file = export(tmp_path / "a.csv", {f"{name} - {TRAINING}": {10: 1} for name in ("x1", "x2")})
    file.write_text(file.read_text().replace("x2", "x1"))
    with pytest.raises(InputError, match="two runs called 'x1'"):
        read_scores(file)


def test_a_wandb_history_is_one_run(tmp_path):
    file = tmp_path / "Ant-v4__sac__3__17.csv"
    file.write_text(
        f",_step,{TRAINING},_runtime,global_step,losses/qf1\n"
        "0,0,5,0.1,100,\n1,1,,0.2,200,7\n2,2,6,0.3,,\n"
    )
    assert runs(tmp_path) == ["sac Ant-v4 3"]
    assert points(file) == [[100, 5], [200, 6]]


@pytest.mark.parametrize(
    ("line", "options", "message"),
    [
        (f"Group: sac - {TRAINING}", {"spread": 5}, "mean of a group of runs"),
        (f"sac - {TRAINING}", {"axis": "Relative Time (Process)"}, "as its x axis"),
        ("sac - losses/qf1", {}, "has no scores among losses/qf1"),
    ],
)
def test_a_wandb_panel_without_runs_steps_or_scores_is_refused(tmp_path, line, options, message):
    with pytest.raises(InputError, match=message):
        read_scores(export(tmp_path / "panel.csv", {line: {10: 1}}, **options))
