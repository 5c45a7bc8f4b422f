"""Runs any loop, and owns its logs and checkpoints."""

import collections
import math
import statistics
import time
from collections.abc import Callable
from typing import cast

import numpy as np

from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.faults import hangs_reported
from tf_curiosity.errors import RunError, StorageError
from tf_curiosity.process.ranks import ranks
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.logs import NO_MARKS, Logs
from tf_curiosity.runs.progress import Progress, say
from tf_curiosity.runs.tables import format_rooms
from tf_curiosity.state import State
from tf_curiosity.training.agent import Agent
from tf_curiosity.training.loop import Loop
from tf_curiosity.training.on_policy import OnPolicyLoop

_RECENT_EPISODES = 100
_STEPS_BETWEEN_MESSAGES = 128  # of a warm-up


class Driver:
    def __init__(self, run: RunFolder, settings: TrainSettings, agent: Agent, loop: Loop) -> None:
        self._run, self._settings, self._agent, self._loop = run, settings, agent, loop
        self._env_steps = self._iterations = 0
        self._log_marks = NO_MARKS  # as of the latest checkpoint
        self._since_row = 0, 0.0  # the steps, and the seconds, that the next row's speed is over
        self._recent_returns: collections.deque[float] = collections.deque(maxlen=_RECENT_EPISODES)

    def train(self, checkpoint: State | None, should_stop: Callable[[], bool]) -> None:
        """Go on from `checkpoint`, whose weights the agent has, or else from the start."""
        try:
            with hangs_reported(self._settings.env_timeout, self._explain):
                self._train(checkpoint, should_stop)
        except RunError as error:
            raise RunError(self._explain(str(error))) from error
        except OSError as error:
            cause = f"{error.filename or self._run.path}: {error.strerror or error}"
            failure = StorageError(self._explain(cause, "Mend that, and"))
            failure.errno = error.errno
            raise failure from error

    def _explain(
        self, cause: str, fix: str = "Mend that in a new run or, if no flag is at fault,"
    ) -> str:
        return (
            f"stopped after step {self._env_steps:,}: {cause}. {fix} go on from the last "
            f"checkpoint: {self._run.resume_command}"
        )

    def prepare(self) -> None:
        """Leave a run at step 0, with the agent's present weights kept for good."""
        self._warm_up(should_stop=lambda: False)
        self._save()
        self._run.snapshots.save(0, self._snapshot())
        Logs(self._run, 0, NO_MARKS)  # With these, losing the checkpoints cannot restart it unseen.

    def _train(self, checkpoint: State | None, should_stop: Callable[[], bool]) -> None:
        if checkpoint is None:
            self._agent.take_chiefs_weights()
        else:
            self._restore(checkpoint)
        self._announce_plan()
        if checkpoint is None:
            if not self._warm_up(should_stop):
                say(f"Stopped before training began. To start again: {self._run.resume_command}")
                return
            self._save()

        logs = Logs(self._run, self._env_steps, self._log_marks) if ranks().is_chief else None
        with Progress("Training", self._env_steps, self._last_step()) as progress:
            saved_at = time.monotonic()
            finished = _anyone(should_stop())
            while not finished:
                episode_return = self._iterate(logs)
                finished = _anyone(should_stop()) or not self._iterations_left()
                if finished or _anyone(
                    time.monotonic() - saved_at >= self._settings.checkpoint_seconds
                ):
                    if logs:
                        logs.sync()  # A checkpoint must never be ahead of the logs.
                        self._log_marks = logs.marks()
                    self._save()
                    saved_at = time.monotonic()
                note = "" if math.isnan(episode_return) else f"return {episode_return:.2f}"
                progress.show(self._env_steps, note, self._last_step())

        if not self._iterations_left():
            say(f"Finished at step {self._env_steps:,}. The run is in {self._run.path}")
        else:
            say(f"Saved at step {self._env_steps:,}. To go on: {self._run.resume_command}")

    def _iterations_left(self) -> int:
        done = self._env_steps, self._iterations
        return self._settings.iterations_left(*done, self._loop.steps_per_iteration)

    def _last_step(self) -> int:
        """As far as it is known: an iteration of whole episodes may take more than its least."""
        return self._env_steps + self._iterations_left() * self._loop.steps_per_iteration

    def _announce_plan(self) -> None:
        per_update, updates = self._loop.steps_per_iteration, self._iterations_left()
        start = f" from step {self._env_steps:,}" if self._env_steps else ""
        say(
            f"Planned{start}: {updates * per_update:,} steps in {updates:,} updates, each of "
            f"{per_update:,} steps and {self._loop.rest_of_iteration}"
        )

    def _warm_up(self, should_stop: Callable[[], bool]) -> bool:
        """Whether the warm-up ran to its end."""
        with Progress("Warm-up", 0, self._loop.warm_up_steps) as progress:
            pause = _STEPS_BETWEEN_MESSAGES if ranks().count > 1 else 1
            for index, steps in enumerate(self._loop.warm_up()):
                if index % pause == 0 and _anyone(should_stop()):
                    return False
                progress.show(steps)
        return True

    def _iterate(self, logs: Logs | None) -> float:
        """Run and log one iteration, and return the mean return of recent episodes."""
        started, before = time.perf_counter(), self._env_steps
        new_steps, row, episodes = self._loop.iterate()
        self._env_steps += new_steps
        self._iterations += 1
        if logs is None:
            return math.nan

        for step, episode in episodes:
            rooms = format_rooms(episode.rooms)
            logs.write_episode(step, episode.total_reward, episode.length, rooms)
            self._recent_returns.append(episode.total_reward)
        episode_return = statistics.fmean(self._recent_returns or [math.nan])

        steps, seconds = self._since_row
        steps += new_steps
        seconds += time.perf_counter() - started
        self._since_row = (steps, seconds) if row is None else (0, 0.0)
        if row is not None:
            common = {"episode_return": episode_return, "steps_per_second": steps / seconds}
            logs.write_iteration(self._env_steps, common | dict(sorted(row.items())))

        every = self._settings.snapshot_every
        if every and self._env_steps // every > before // every:
            self._run.snapshots.save(self._env_steps, self._snapshot())
        return episode_return

    def _snapshot(self) -> State:
        weights = self._agent.get_weights()
        if broken := [name for name, array in weights.items() if not np.isfinite(array).all()]:
            raise RunError(f"{broken[0]} is no longer finite")
        return {
            "env_steps": self._env_steps,
            "settings": self._settings.fixed_values(),
            "weights": weights,
        }

    def _save(self) -> None:
        rest = {
            "loop": self._loop.get_state(),
            "iterations": self._iterations,
            "logs": self._log_marks,
            "recent_returns": list(self._recent_returns),
        }
        self._run.save_checkpoint(self._env_steps, self._snapshot() | rest)

    def _restore(self, checkpoint: State) -> None:
        self._env_steps, self._log_marks = checkpoint["env_steps"], checkpoint["logs"]
        self._iterations = checkpoint["iterations"]
        self._recent_returns.extend(checkpoint["recent_returns"])
        # Popped, so that the caller's copy does not stay in memory for the whole run.
        state = checkpoint.pop("loop")
        if checkpoint["ranks"] == ranks().count:
            self._loop.set_state(state)
            return
        say(f"Ranks: {checkpoint['ranks']} before and {ranks().count} now, so new episodes start.")
        cast(OnPolicyLoop, self._loop).take_over(state)


def _anyone(condition: bool) -> bool:
    return any(ranks().gather(condition))
