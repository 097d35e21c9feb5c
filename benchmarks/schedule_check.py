"""How often the check of an estimated schedule is wrong, in both directions.

Run: python benchmarks/schedule_check.py [--experiments 50] [--seed 2]
Q-learners play each task. The columns of its schedule are dropped, and `task_of` judges the rest.

Each has 160 trials, or the task's default. A changing schedule that is replayed as "fixed" is a
miss, and so is a criterion that is replayed by the "clock". Besides the faint 60/40 reversals, the
misses were all with 5 participants: 18 of 50 for 70/30 reversals, 4 for two-step, and 48 for a
criterion that is followed by a random delay.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np

from primacy import choice
from primacy.choice.models.parameters import reward_scale
from primacy.choice.simulation.playing import sample_payoffs

PARTICIPANTS = 5, 30
TRIALS = 160


def two_armed(chance: np.ndarray, blocks: int = 1) -> choice.Task:
    """`chance` is the first option's, by participant and trial. The second has the rest."""
    design = choice.make_design(participants=len(chance), trials=TRIALS // blocks, blocks=blocks)
    chances = np.column_stack([chance.ravel(), 1 - chance.ravel()]).round(6)
    return choice.Bandit.from_chances(design, ("A", "B"), chances, 1, 0)


def fixed(people: int, seed: int) -> choice.Task:
    return two_armed(np.full((people, TRIALS), 0.7))


def new_in_each_block(people: int, seed: int) -> choice.Task:
    return two_armed(np.random.default_rng(seed).random((people, 10)).repeat(TRIALS // 10, 1), 10)


def rare_events(people: int, seed: int) -> choice.Task:
    problems = choice.draw_problems(4, seed=seed)
    return choice.Bandit.from_problems(problems, participants=people, trials=TRIALS // 4)


def random_reversals(chance: float, people: int, seed: int) -> choice.Task:
    flips = np.random.default_rng(seed).random((people, TRIALS)) < 0.05
    flips[::2, 0] = True
    return two_armed(np.where(flips.cumsum(axis=1) % 2, chance, 1 - chance))


def named(name: str, **settings: Any) -> Callable[[int, int], choice.Task]:
    return lambda people, seed: choice.get_task(name, participants=people, seed=seed, **settings)


def start_streak(settings: None, row: Any, random: Any) -> Any:
    return {"option": (random[0] < 0.5).astype(int), "streak": 0}


def deplete(settings: None, state: Any, trial: Any, chosen: Any, random: Any) -> Any:
    streak = jnp.where(chosen == state["option"], state["streak"] + 1, 0)
    return {"option": chosen, "streak": streak}, {"reward": random[0] < 0.8 * 0.8**streak}


def reverse_late(settings: None, state: Any, trial: Any, chosen: Any, random: Any) -> Any:
    """After five correct choices in a row, each further one reverses with a chance of 1/4."""
    correct = chosen == state["option"]
    streak = (state["streak"] + 1) * correct
    reverses = (streak >= 5) & (random[1] < 0.25)
    after = {"option": (state["option"] + reverses) % 2, "streak": streak * ~reverses}
    return after, {"reward": random[0] < 0.2 + 0.6 * correct, "better": state["option"]}


def own(respond: Any, people: int, seed: int) -> choice.Task:
    design = choice.make_design(participants=people, trials=TRIALS)
    return choice.Task(
        "own", design=design, options=("A", "B"), start=start_streak, respond=respond, draws=2
    )


# Each has its task, and the columns of the schedule that are kept.
UNCHANGING = {
    "Chances of 70/30": (fixed, ()),
    "New chances in each block of 16": (new_in_each_block, ()),
    "Four problems, with rare events": (rare_events, ()),
    "`go-no-go`": (named("go-no-go"), ()),
    "`iowa`": (named("iowa"), ()),
}
CHANGING = {
    "`reversal`, in two orders": (named("reversal"), ()),
    "`two-step`, with a walk each": (named("two-step"), ()),
    "80/20 reversals at random times": (partial(random_reversals, 0.8), ()),
    "70/30 reversals at random times": (partial(random_reversals, 0.7), ()),
    "60/40 reversals at random times": (partial(random_reversals, 0.6), ()),
    "`reversal` after 8 correct of 10": (named("reversal", criterion=8, window=10), ()),
    "`drifting`, with a walk each": (named("drifting"), ()),
    "Rewards that run out with each repeat": (partial(own, deplete), ()),
}
LABELLED = {
    "80/20 reversals at random times": (partial(random_reversals, 0.8), ("better",)),
    "`reversal` after 8 correct of 10": (named("reversal", criterion=8, window=10), ("better",)),
    "A criterion, and then a random delay": (partial(own, reverse_late), ("better",)),
}


def verdict(task: choice.Task, kept: tuple[str, ...], seed: int, scale: float) -> str:
    """Whether the replay is refused, changes over a block as the description says, or is fixed."""
    if "second_choice" in task.labels:
        model = choice.get_model("model-based")
        values = {each.name: float(each.value_at(np.array(0.6))) for each in model.free}
    else:
        model = choice.get_model("q-learning")
        values = {"learning_rate": 0.4, "inverse_temperature": 5 / scale}
    played = choice.simulate(model, task, values, seed=seed)
    dropped = tuple({"payoff_", "probability_", "better"} - set(kept))
    frame = played.frame.loc[:, ~played.frame.columns.str.startswith(dropped)]
    replay = choice.task_of(choice.Trials(frame, options=played.options))
    signs = {"reverse after": "criterion", "fell": "clock", "drift": "changing", "walk": "changing"}
    found = (kind for sign, kind in signs.items() if sign in replay.payoff_description)
    return "refused" if replay.doubt else next(found, "fixed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=50)
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    seeds = [arguments.seed * 10**6 + each for each in range(arguments.experiments)]
    print("| The task |", " | ".join(f"{people} participants" for people in PARTICIPANTS), "|")
    print("|---" * (1 + len(PARTICIPANTS)) + "|")
    groups: dict[str, dict]
    groups = {"Fixed": UNCHANGING, "Changing": CHANGING, "Changing, with `better`": LABELLED}
    for title, cases in groups.items():
        print(f"| **{title}** |" + " |" * len(PARTICIPANTS))
        for name, (make, kept) in cases.items():
            scale, cells = reward_scale(sample_payoffs(make(PARTICIPANTS[0], 0))), []
            for people in PARTICIPANTS:
                counts = Counter(verdict(make(people, each), kept, each, scale) for each in seeds)
                cells.append(", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
