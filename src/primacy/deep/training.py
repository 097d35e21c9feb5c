"""The one training loop: act, store, update, evaluate, and then intervene."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import groupby
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from primacy.deep.cohort import Cohort
from primacy.deep.interventions.intervention import Intervention
from primacy.deep.interventions.standard import interventions_of
from primacy.deep.run import Run, heed
from primacy.deep.runs.folder import RunFolder, State
from primacy.deep.runs.logbook import Logbook
from primacy.deep.runs.stopping import stop_requests
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError
from primacy.progress import log, progress

if TYPE_CHECKING:
    import pandas as pd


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

    The same call resumes an interrupted run, and one with more `steps` extends a finished run.
    Ctrl-C and SIGTERM save a checkpoint, and then raise KeyboardInterrupt.

    Args:
        label: The run's name in reports.
        interventions: Your own, by name. They apply after those that `settings` ask for.
        tensorboard: Also write every number to `out/tensorboard`.
        overwrite: Discard any run that `out` holds.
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
    if (
        len({dataclasses.replace(s, seed=0, buffer_from=s.buffer_from and "*") for s in settings})
        > 1
    ):
        raise InputError("Runs that train together may differ only in their seed.")
    folders = [RunFolder(Path(out)) for out in outs]
    with ExitStack() as stack:
        stop = stack.enter_context(stop_requests())
        runs = []
        for each, folder in zip(settings, folders, strict=True):
            if not overwrite and folder.is_finished(each):
                log.info("%s is already finished. Raise --steps to extend it.", folder.path)
                continue
            chosen = interventions_of(each) | dict(interventions or {})
            logbook = stack.enter_context(closing(Logbook(folder.path, tensorboard)))
            run = Run(each, folder, chosen, logbook)  # Bad settings fail before a file is touched.
            stack.enter_context(folder.locked(overwrite))
            if not folder.is_finished(each):  # Another writer may have come and gone meanwhile.
                run.resume()
                runs.append(run)
        # Runs that resume from different steps cannot share a clock.
        for _, group in groupby(sorted(runs, key=lambda r: r.clock), key=lambda r: r.clock):
            _supervise(list(group), label, stop)
    return [folder.table("evaluations") for folder in folders]


def _supervise(runs: list[Run], label: str | None, stop: Event) -> None:
    """Train to the end, and leave each folder saying how its run ended."""

    def mark(state: State, message: str = "") -> None:
        for run in runs:
            run.folder.write(run.settings, label, state, message)

    mark("running")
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
    first = runs[0]
    with progress("Training", first.settings.decisions, first.clock.decisions) as advance:
        while True:
            for run in runs:
                run.attend(stop)
            if first.clock.finished:
                return
            heed(stop)
            cohort = Cohort(first.learner, [run.state for run in runs])
            while True:
                _decide(runs, cohort)
                advance(1)
                if any(run.needs_attention() for run in runs) or stop.is_set():
                    break
            for run, state in zip(runs, cohort.release(), strict=True):
                run.state = state


def _decide(runs: list[Run], cohort: Cohort) -> None:
    """One decision in every run, and the updates that follow it."""
    settings, clock = runs[0].settings, runs[0].clock
    if clock.decisions < settings.warmup_decisions:
        actions: Sequence = [run.random_action() for run in runs]
    else:
        actions = cohort.explore([run.episodes.observation for run in runs], clock.step)
    transitions = [run.step(action) for run, action in zip(runs, actions, strict=True)]
    sums = cohort.learn(transitions, settings.updates_by(clock.decisions + 1) - clock.updates)
    for run, transition, metrics in zip(runs, transitions, sums, strict=True):
        run.tick(transition, metrics)
