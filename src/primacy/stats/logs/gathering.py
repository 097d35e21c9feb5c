"""From the logs of many runs to their scores."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from primacy.errors import InputError
from primacy.stats.logs.choosing import Candidate, are_copies, best_of, candidates_on_task
from primacy.stats.logs.log import Log, is_evaluation
from primacy.stats.logs.names import Name, Pattern, names_of
from primacy.stats.scores import RUN, Scores, listed

Runs = dict[Name, Candidate | None]

# Runs of a weak agent can agree in a few scores, or in one score throughout.
_SCORES_THAT_IDENTIFY = 3
_MOST_NOTICES = 10


def scores_of(logs: Sequence[Log], pattern: Pattern | None, chosen: str | None) -> Scores:
    notices = list(dict.fromkeys(notice for log in logs for notice in log.notices))
    runs: Runs = {}
    for task, own in _by_task(logs, pattern, notices).items():
        found = candidates_on_task(list(own.values()), task, notices)
        best = [best_of(candidates, notices) if candidates else None for candidates in found]
        runs |= _without_copies(dict(zip(own, best, strict=True)), notices)
    runs = _told_apart(runs)
    scored = {name: each for name, each in runs.items() if each}
    if not scored:
        raise InputError(
            f"No {repr(chosen) if chosen else 'score'} was logged in "
            f"{listed([log.file for log in logs], most=2)}. Name the score with --column "
            f"return=NAME, or try again once an episode has ended. {' '.join(notices[:2])}".strip()
        )
    if len(notices) > _MOST_NOTICES:
        notices[_MOST_NOTICES:] = [
            f"{len(notices) - _MOST_NOTICES:,} more notices on the logs are not shown."
        ]
    return Scores(
        evaluations=_evaluations(scored),
        runs=_labels(list(runs)).drop_duplicates(ignore_index=True),
        notices=tuple(notices),
        provenance=tuple(_on_choices(scored)),
    )


def _by_task(
    logs: Sequence[Log], pattern: Pattern | None, notices: list[str]
) -> dict[str, dict[Name, list[Log]]]:
    tasks: dict[str, dict[Name, list[Log]]] = defaultdict(lambda: defaultdict(list))
    unmatched = []
    for log, name in zip(logs, names_of(logs, pattern), strict=True):
        if name:
            tasks[name.task][name].append(log)
        else:
            unmatched.append(log.run)
    if pattern and not tasks:
        raise InputError(f"The pattern {pattern.text} matches no run, such as {unmatched[0]}.")
    if unmatched:
        notices.insert(
            0, f"Left out, since the pattern does not match: {listed(unmatched, most=3)}."
        )
    return tasks


def _without_copies(runs: Runs, notices: list[str]) -> Runs:
    """One run may lie in two places, as with the RL Zoo's logs and its TensorBoard folder."""
    kept: Runs = dict(runs)
    seen: dict[tuple[object, ...], list[Candidate]] = defaultdict(list)
    scored = [(name, each) for name, each in runs.items() if each]
    for name, each in sorted(scored, key=lambda item: item[1].rank):
        if len(np.unique(each.series.scores)) >= _SCORES_THAT_IDENTIFY:
            alike = seen[name.agent.casefold(), np.float32(each.series.scores[-1])]
            if copies := [other for other in alike if are_copies(other.series, each.series)]:
                notices.append(f"{each.log.file}: skipped, as a copy of {copies[0].log.file}.")
                del kept[name]
            else:
                alike.append(each)
    return kept


def _told_apart(runs: Runs) -> Runs:
    """`sac` under before/ and `sac` under after/ are two agents, if they share a task."""
    roots = defaultdict(set)
    for name in runs:
        roots[name.agent, name.task].add(name.root)
    clashing: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for (agent, _), own in roots.items():
        clashing[agent] |= own if len(own) > 1 else set()
    renamed: Runs = {}
    for name, each in runs.items():
        if own := clashing[name.agent]:
            common = set.intersection(*map(set, own))
            words = [word for word in name.root if word not in common] or name.root[-1:]
            name = replace(name, agent="/".join([*words, name.agent]))
        renamed[name] = each
    keys = Counter((name.agent, name.task, name.seed) for name in renamed)
    if (most := keys.most_common(1)[0])[1] > 1:
        agent, task, seed = most[0]
        raise InputError(
            f"Two logs hold {agent!r} on {task} with seed {seed}. Tell them apart with --pattern."
        )
    return renamed


def _labels(names: Sequence[Name]) -> pd.DataFrame:
    return pd.DataFrame([(n.agent, n.task, n.seed) for n in names], columns=RUN, dtype="str")


def _evaluations(runs: dict[Name, Candidate]) -> pd.DataFrame:
    series = [each.series for each in runs.values()]
    rows = np.repeat(np.arange(len(runs)), [len(each.steps) for each in series])
    frame = _labels(list(runs)).take(rows).reset_index(drop=True)
    frame["env_step"] = np.concatenate([each.steps for each in series])
    frame["return"] = np.concatenate([each.scores for each in series])
    return frame


def _on_choices(runs: dict[Name, Candidate]) -> Iterator[str]:
    taken = Counter(map(str, runs.values()))
    single = any(each.name in ("r", "charts/episodic_return") for each in runs.values())
    hint = " Each is one episode's, and --last N averages the last N." if single else ""
    yield f"Took {listed(f'{what} for {count:,} run(s)' for what, count in taken.items())}.{hint}"
    for each in runs.values():
        others = [name for name in each.log.series if not is_evaluation(name)]
        if is_evaluation(each.name) and len(each.series.steps) == 1 and others:
            yield f"One evaluation gives no curve. For one, pass --column return={others[0]}."
            break
    for layout, (name, each) in {n.layout: (n, c) for n, c in runs.items()}.items():
        hint = "" if layout.startswith("the pattern") else " --pattern reads them otherwise."
        yield (
            f"Runs are named by {layout}: {each.log.run} is agent {name.agent!r} on task "
            f"{name.task!r} with seed {name.seed}.{hint}"
        )
