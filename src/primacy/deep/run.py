"""One seed in training: its simulator, its interventions, and what it records and saves."""

import math
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any

import jax
import numpy as np

from primacy.deep.agents.agent import with_data_statistics
from primacy.deep.environments.environment import NotFiniteError, Transition
from primacy.deep.environments.episodes import Episodes, Stream, derived_seed
from primacy.deep.environments.tasks import scores
from primacy.deep.evaluation import Evaluator, mean_score
from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.learner import LearnerState, build_environment, build_learner
from primacy.deep.resources import require_memory
from primacy.deep.runs.checkpoints import Checkpoints, has, named, pack, unpack
from primacy.deep.runs.folder import RESET_EVENTS, RunFolder
from primacy.deep.runs.logbook import Logbook
from primacy.deep.runs.stopping import raise_if_stopped
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError, PrimacyError
from primacy.progress import log

_OF_EPISODES = ("episodes", "last_end", "last_return")


class Run:
    def __init__(
        self,
        settings: Settings,
        folder: RunFolder,
        interventions: Mapping[str, Intervention],
        logbook: Logbook,
        cleanup: ExitStack,
    ) -> None:
        """Its simulators are closed with `cleanup`."""
        self.settings, self.folder, self.logbook = settings, folder, logbook
        environment = cleanup.enter_context(closing(build_environment(settings)))
        self.spaces = environment.spaces
        self.learner = build_learner(settings, self.spaces)
        require_memory(self.learner)
        environment.examine()
        try:
            self.episodes = Episodes(environment, settings.seed)
        except NotFiniteError as error:
            raise InputError(f"At the first reset of {settings.task}, {error}.") from None
        self.state = self.learner.init(settings.seed)
        self.clock = Clock()
        self._interventions = interventions
        self._memories = {n: i.init(self.learner, self.state) for n, i in interventions.items()}
        self._behaviour: LearnerState | None = None
        self._evaluator = Evaluator(settings, self.learner, self.episodes)
        cleanup.enter_context(self._evaluator.simulators)
        self._evaluated_at = 0
        self._sums: dict[str, float] = {}
        self._summed_updates = 0
        self._started = time.monotonic()

    def random_action(self) -> np.ndarray:
        seed = derived_seed(self.settings.seed, Stream.WARMUP, self.clock.decisions)
        return self.spaces.random_action(np.random.default_rng(seed))

    def step(self, action: np.ndarray) -> Transition:
        """Take the learner's action, unless an intervention has another agent act."""
        if self._behaviour:
            step = np.int32(self.clock.step)
            action = np.array(
                self.learner.explore(self._behaviour, self.episodes.observation, step)
            )
        self._require_finite({"the action": float(action.sum())})
        try:
            return self.episodes.step(action)
        except NotFiniteError as error:
            reached = self.clock.step + self.settings.action_repeat
            raise self._blamed_on_task(f"At step {reached}", error) from None

    def tick(self, transition: Transition, sums: dict[str, float]) -> None:
        """Count one decision and its updates, and record what they gave."""
        before, self.clock = self.clock, self._clock_at(self.clock.decisions + 1)
        if transition.over:
            step, score = self.clock.step, self.episodes.last_return
            self.clock = replace(
                self.clock, episodes=before.episodes + 1, last_end=step, last_return=score
            )
            self._record("episodes", **{"return": score})
        self._require_finite(sums)
        self._sums = {name: self._sums.get(name, 0.0) + value for name, value in sums.items()}
        self._summed_updates += self.clock.updates - before.updates
        every = self.settings.log_every
        if self.clock.step // every > before.step // every and self._summed_updates:
            means = {name: total / self._summed_updates for name, total in self._sums.items()}
            self._record("metrics", **means)
            self._sums, self._summed_updates = {}, 0

    def is_due(self) -> bool:
        return self._at_milestone() or any(map(self._is_due, self._interventions))

    def evaluate_and_intervene(self, stop: Event) -> bool:
        """Evaluate and intervene as due, and say if it evaluated. It may be cut and redone."""
        milestone = self._at_milestone() and self._evaluated_at < self.clock.step
        try:
            if milestone:
                self._evaluate(stop)
            for name in self._interventions:
                while self._is_due(name):
                    raise_if_stopped(stop)
                    self._intervene(name)
        except NotFiniteError as error:
            raise self._blamed_on_task(
                f"In the evaluation at step {self.clock.step}", error
            ) from None
        finally:
            if not self.episodes.repeatable and self.episodes.is_starting:  # An evaluation cut one.
                self.state = self.state._replace(replay=self.learner.replay.cut(self.state.replay))
        self._behaviour = self._behaviour_state()
        return milestone

    def save(self) -> None:
        replay, rows = self.learner.replay, int(self.learner.replay.rows(self.state.replay))
        storage = pack("replay", self.state.replay)
        arrays = {
            **{n: x[:rows] if x.shape[:1] == (replay.capacity,) else x for n, x in storage.items()},
            **pack("learner", self.state._replace(replay=None)),
            **pack("interventions", self._memories),
            **pack("episode", self.episodes.snapshot()),
            **pack("wrappers", self.episodes.environment.statistics()),
            **pack("tables", self.logbook.snapshot()),
            **pack("sums", self._sums),
            **pack("counters", self._counters()),
        }
        Checkpoints(self.folder.path).save(self.clock.step, arrays)

    def resume(self) -> None:
        """Go on from the newest sound checkpoint, if there is one."""
        arrays = Checkpoints(self.folder.path).newest()
        if arrays is None:
            if self.folder.exists and self.folder.record()["state"] == "finished":
                raise InputError(
                    f"{self.folder.path} has no checkpoint left, so its run cannot be extended. "
                    "Choose another --out, or pass --overwrite to train it again."
                )
            return self.logbook.open(0, {})
        counters = unpack(arrays, "counters", self._counters())
        self.clock = Clock(**{name: counters[name] for name in _OF_EPISODES})
        self.clock = self._clock_at(counters["decisions"])
        log.info("Resuming from step %d", self.clock.step)
        self._evaluated_at, self._summed_updates = counters["evaluated_at"], counters["summed"]
        self._started -= counters["seconds"]
        self._sums = {name: total.item() for name, total in named(arrays, "sums").items()}
        # A run that has just branched off a shared start has no memory of what was idle there.
        saved = {n: x for n, x in self._memories.items() if has(arrays, f"interventions/{n}")}
        self._memories |= unpack(arrays, "interventions", saved)
        self.state = self.state._replace(replay=None)  # The empty buffer makes room.
        replay = unpack(arrays, "replay", jax.eval_shape(self.learner.replay.init))
        self.episodes.restore(**named(arrays, "episode"))
        if not self.episodes.repeatable:
            log.warning("The simulator did not repeat its episode, so a new one starts here.")
            replay = self.learner.replay.cut(replay)
        state: LearnerState = unpack(arrays, "learner", self.state)
        self.state = state._replace(replay=replay)
        self.logbook.open(self.clock.step, named(arrays, "tables"))
        events = self.logbook.column("events", "event")
        self.clock = replace(self.clock, resets=sum(event in RESET_EVENTS for event in events))
        return None

    def _counters(self) -> dict[str, Any]:
        return {
            "decisions": self.clock.decisions,
            **{name: getattr(self.clock, name) for name in _OF_EPISODES},
            "evaluated_at": self._evaluated_at,
            "summed": self._summed_updates,
            "seconds": time.monotonic() - self._started,
        }

    def _clock_at(self, decisions: int) -> Clock:
        s = self.settings
        step = decisions * s.action_repeat
        updates, finished = s.updates_by(decisions), step >= s.steps
        return replace(
            self.clock, decisions=decisions, step=step, updates=updates, finished=finished
        )

    def _at_milestone(self) -> bool:
        return self.clock.finished or self.clock.step % self.settings.eval_every == 0

    def _is_due(self, name: str) -> bool:
        return self._interventions[name].due(self.clock, self._memories[name])

    def _intervene(self, name: str) -> None:
        seed = derived_seed(
            self.settings.seed, Stream.INTERVENTIONS, self.clock.step, *name.encode()
        )
        moment = Moment(
            learner=self.learner,
            state=self.state,
            clock=self.clock,
            key=jax.random.key(seed),
            record=self._record,
            evaluate=lambda agent, n: mean_score(self._evaluator.play(agent, self.clock.step, n)),
        )
        self.state, self._memories[name] = self._interventions[name].apply(
            moment, self._memories[name]
        )

    def _behaviour_state(self) -> LearnerState | None:
        for name, each in self._interventions.items():
            if agent := each.behaviour_agent(self._memories[name]):
                agent = with_data_statistics(agent, self.state.agent)
                key = np.array(self.state.key)  # A copy, since training reuses the state's arrays.
                return LearnerState(agent._replace(optimizer={}), None, key, None)  # type: ignore[arg-type]
        return None

    def _evaluate(self, stop: Event) -> None:
        s, step = self.settings, self.clock.step
        if s.eval_episodes:
            stopping = partial(raise_if_stopped, stop)
            played = self._evaluator.play(self.state.agent, step, s.eval_episodes, stopping)
            row = scores(s.task, score := mean_score(played))
            if any(each.success is not None for each in played):
                row["success_rate"] = sum(bool(each.success) for each in played) / len(played)
            if all(score > float(each) for each in self.logbook.column("evaluations", "return")):
                self._save_best()
            self._record("evaluations", **row)
            log.info("Step %d of %d: return %.1f", step, s.steps, score)
        seconds = round(time.monotonic() - self._started, 2)
        self._record("timing", updates=int(self.state.updates), seconds=seconds)
        self._evaluated_at = step

    def _save_best(self) -> None:
        Checkpoints(self.folder.path).save_best(
            pack("learner/agent", self.state.agent._replace(optimizer={}))
            | pack("wrappers", self.episodes.environment.statistics())
            | pack("counters", {"decisions": self.clock.decisions})
        )

    def _record(self, table: str, /, **values: Any) -> None:
        if table == "events" and values.get("event") in RESET_EVENTS:
            self.clock = replace(self.clock, resets=self.clock.resets + 1)
        self.logbook.add(table, self.clock.step, **values)

    def _require_finite(self, values: dict[str, float]) -> None:
        for name, value in values.items():
            if not math.isfinite(value):
                raise PrimacyError(
                    f"Training diverged at step {self.clock.step}: {name} is {value}. What was "
                    f"recorded is kept in {self.folder.path}. Lower the learning rate, or scale "
                    "the task's rewards and observations."
                )

    def _blamed_on_task(self, when: str, error: NotFiniteError) -> PrimacyError:
        return PrimacyError(
            f"{when} of {self.settings.task}, {error}. Fix the environment. What was recorded is "
            f"kept in {self.folder.path}."
        )
