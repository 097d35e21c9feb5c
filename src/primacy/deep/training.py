"""The one training loop: act, store, update, evaluate, and then intervene."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import groupby
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from primacy.deep.interventions import own
from primacy.deep.interventions.intervention import Intervention
from primacy.deep.interventions.transfer import check_donor
from primacy.deep.run import Run
from primacy.deep.runs.folder import RunFolder, State
from primacy.deep.runs.logbook import Logbook
from primacy.deep.runs.stopping import raise_if_stopped, stop_requests
from primacy.deep.seed_batch import SeedBatch
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError
from primacy.progress import log, progress

if TYPE_CHECKING:
    import pandas as pd

# An evaluation is followed by a checkpoint unless saving would take more than this of the run.
_SHARE_FOR_SAVING = 0.05


def train(
    settings: Settings,
    out: str | Path,
    *,
    label: str | None = None,
    interventions: Mapping[str, Intervention] | None = None,
    tensorboard: bool = False,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Train one agent in the folder `out`, and return its evaluations.

    The same call resumes an interrupted run, and one with more `steps` extends a finished run. On a
    CPU, either ends bit for bit as an unbroken run does. The exception is a `reset_limit` that
    rises with `steps`, as in `bbf` and `sr-spr`: skipped resets are not made up for. Settings for
    evaluation and logging never change what is learned.

    A checkpoint follows each evaluation, unless saving would take over 5% of the time. Ctrl-C and
    SIGTERM save one, and then raise KeyboardInterrupt. After a kill, a full disk or a number that
    is not finite, the last sound checkpoint remains. The simulator is restored by replaying the
    current episode's actions from its seed. If that gives another episode, a new one starts.

    An evaluation comes before a reset on the same step, and no reset ends a run. After a reset the
    episode goes on, and the warm-up is not repeated.

    Args:
        label: The run's name in reports.
        interventions: Your own, as objects by name. They apply after those of `settings`. An
            object needs only `init`, `due` and `apply`. Its constructor's arguments, and its
            other numbers and texts, are compared on resume, so keep counters in the memory.
        tensorboard: Also write every number to `out/tensorboard`.
        overwrite: Discard any run that `out` holds. Other files there are kept.
    """
    (evaluations,) = train_together(
        [settings],
        [out],
        label=label,
        interventions=interventions,
        tensorboard=tensorboard,
        overwrite=overwrite,
    )
    return evaluations


def train_together(
    settings: Sequence[Settings],
    outs: Sequence[str | Path],
    *,
    label: str | None = None,
    interventions: Mapping[str, Intervention] | None = None,
    tensorboard: bool = False,
    overwrite: bool = False,
) -> list[pd.DataFrame]:
    """`train` for runs that differ only in their seed, vectorised in one process, for a GPU."""
    unseeded = {dataclasses.replace(s, seed=0, buffer_from=s.buffer_from and "*") for s in settings}
    if len(unseeded) > 1:
        raise InputError("Runs that train together may differ only in their seed.")
    folders = [RunFolder(Path(out)) for out in outs]
    for donor in (Path(each.buffer_from) for each in settings if each.buffer_from):
        if any(folder.path.resolve() == donor.resolve() for folder in folders):
            raise InputError(f"The run would replace its donor, {donor}. Choose another --out.")
    with ExitStack() as stack:
        stop = stack.enter_context(stop_requests())
        runs, objects = [], own.described(interventions or {})
        for each, folder in zip(settings, folders, strict=True):
            if not overwrite and folder.is_finished(each, objects):
                log.info("%s is already finished. Raise --steps to extend it.", folder.path)
                folder.relabel(label)
                continue
            if each.buffer_from and (overwrite or not folder.exists):
                check_donor(each)
            chosen = each.built_interventions() | own.built(interventions or {}, each)
            logbook = stack.enter_context(closing(Logbook(folder.path, tensorboard)))
            run = Run(each, folder, chosen, logbook, stack)  # It fails before a file is touched.
            stack.enter_context(folder.locked(overwrite))
            if not folder.is_finished(each, objects):  # Another writer may have come and gone.
                run.resume()
                _warn_of_raised(each, folder)
                folder.write(each, label, "running", objects=objects)
                runs.append(run)
        # Runs that resume from different steps cannot share a clock.
        runs.sort(key=lambda run: run.clock.step)
        for _, group in groupby(runs, key=lambda run: run.clock.step):
            _supervise(list(group), stop)
    return [folder.table("evaluations") for folder in folders]


def _warn_of_raised(settings: Settings, folder: RunFolder) -> None:
    before = folder.record()["settings"] if folder.exists else {}
    for name, field in settings.fields().items():
        if field.extends and before.get(name, now := getattr(settings, name)) != now:
            log.warning(
                "%s rises from %s to %s. What it held back is not made up for, so this run may "
                "differ from one that was this long from the start.",
                *(name, before[name], now),
            )


def _supervise(runs: list[Run], stop: Event) -> None:
    """Train to the end, and leave each folder saying how its run ended."""

    def mark(state: State, message: str = "") -> None:
        for run in runs:
            run.folder.write(run.settings, None, state, message)

    for warning in runs[0].settings.warnings():
        log.warning("%s", warning)
    try:
        try:
            _loop(runs, stop)
        except KeyboardInterrupt:
            for run in runs:
                run.save()
            mark("interrupted")
            saved = f"Saved at step {runs[0].clock.step}. Run the same command to resume."
            raise KeyboardInterrupt(saved) from None
    except Exception as error:
        with suppress(OSError):  # The disk may be the cause.
            mark("failed", str(error))
        raise
    mark("finished")


def _loop(runs: list[Run], stop: Event) -> None:
    first, may_save_at = runs[0], 0.0
    with progress("Training", first.settings.decisions, first.clock.decisions) as advance:
        while True:
            evaluated = [run.evaluate_and_intervene(stop) for run in runs]
            if first.clock.finished or (any(evaluated) and time.monotonic() >= may_save_at):
                began = time.monotonic()
                for run in runs:
                    run.save()
                may_save_at = began + (time.monotonic() - began) / _SHARE_FOR_SAVING
            if first.clock.finished:
                return
            raise_if_stopped(stop)
            _run_until_due(runs, stop, advance)


def _run_until_due(runs: list[Run], stop: Event, advance: Callable[[float], None]) -> None:
    seeds = SeedBatch(runs[0].learner, [run.state for run in runs])
    for run in runs:
        del run.state  # Stacked seeds are a copy, and a GPU has no room for a third.
    while True:
        _decide(runs, seeds)
        advance(1)
        if any(run.is_due() for run in runs) or stop.is_set():
            break
    for run, state in zip(runs, seeds.release(), strict=True):
        run.state = state


def _decide(runs: list[Run], seeds: SeedBatch) -> None:
    """One decision in every run, and the updates that follow it."""
    settings, clock = runs[0].settings, runs[0].clock
    if clock.decisions < settings.warmup_decisions:
        actions: Sequence = [run.random_action() for run in runs]
    else:
        actions = seeds.explore([run.episodes.observation for run in runs], clock.step)
    transitions = [run.step(action) for run, action in zip(runs, actions, strict=True)]
    sums = seeds.learn(transitions, settings.updates_by(clock.decisions + 1) - clock.updates)
    for run, transition, metrics in zip(runs, transitions, sums, strict=True):
        run.tick(transition, metrics)
