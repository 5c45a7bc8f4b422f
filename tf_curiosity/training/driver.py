"""Runs any loop, and owns its logs and checkpoints."""

import collections
import math
import statistics
import time
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from tf_curiosity.config.training import TrainSettings
from tf_curiosity.envs.carried_state import lost_attributes
from tf_curiosity.envs.faults import hangs_reported
from tf_curiosity.errors import RunError, StorageError
from tf_curiosity.process.ranks import ranks
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.logs import NO_MARKS, Logs
from tf_curiosity.runs.progress import Progress, say, warn
from tf_curiosity.runs.tables import format_rooms
from tf_curiosity.state import State
from tf_curiosity.training.agent import Agent
from tf_curiosity.training.callback import Callback
from tf_curiosity.training.loop import Loop
from tf_curiosity.training.on_policy import OnPolicyLoop

_RECENT_EPISODES = 100
_STEPS_BETWEEN_MESSAGES = 128  # of a warm-up


class Driver:
    """`evaluate` gives the agent's mean return in separate episodes."""

    def __init__(
        self,
        run: RunFolder,
        settings: TrainSettings,
        agent: Agent,
        loop: Loop,
        evaluate: Callable[[], float] | None = None,
    ) -> None:
        self._evaluate, self._eval_return = evaluate, math.nan
        self._run, self._settings, self._agent, self._loop = run, settings, agent, loop
        self._env_steps = self._iterations = 0
        self._log_marks = NO_MARKS  # as of the latest checkpoint
        self._since_row = 0, 0.0  # the steps, and the seconds, that the next row's speed is over
        self._recent_returns: collections.deque[float] = collections.deque(maxlen=_RECENT_EPISODES)

    def train(
        self, checkpoint: State | None, should_stop: Callable[[], bool], callback: Callback
    ) -> None:
        """Go on from `checkpoint`, whose weights the agent has, or else from the start."""
        try:
            with hangs_reported(self._settings.env_timeout, self._explain):
                self._train(checkpoint, should_stop, callback)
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

    def _train(
        self, checkpoint: State | None, should_stop: Callable[[], bool], callback: Callback
    ) -> None:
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
                scalars = self._iterate(logs)
                is_stopped = ranks().is_chief and callback.stops(scalars)
                finished = _anyone(is_stopped or should_stop()) or not self._iterations_left()
                if finished or _anyone(
                    time.monotonic() - saved_at >= self._settings.checkpoint_seconds
                ):
                    if logs:
                        logs.sync()  # A checkpoint must never be ahead of the logs.
                        self._log_marks = logs.marks()
                    self._save()
                    saved_at = time.monotonic()
                returns = {"return": scalars["episode_return"], "eval": self._eval_return}
                note = ", ".join(f"{k} {x:.2f}" for k, x in returns.items() if not math.isnan(x))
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

    def _iterate(self, logs: Logs | None) -> dict[str, Any]:
        """Run and log one iteration, and return its scalars."""
        started, before = time.perf_counter(), self._env_steps
        new_steps, row, episodes = self._loop.iterate()
        self._env_steps += new_steps
        self._iterations += 1
        if logs is None:
            return {"episode_return": math.nan}

        for step, episode in episodes:
            rooms = format_rooms(episode.rooms)
            logs.write_episode(step, episode.total_reward, episode.length, rooms)
            self._recent_returns.append(episode.total_reward)
        episode_return = statistics.fmean(self._recent_returns or [math.nan])

        steps, seconds = self._since_row
        steps += new_steps
        seconds += time.perf_counter() - started
        self._since_row = (steps, seconds) if row is None else (0, 0.0)
        scalars: dict[str, Any] = {
            "episode_return": episode_return,
            "steps_per_second": steps / seconds,
            **dict(sorted((row or {}).items())),
        }

        def has_reached(every: int) -> bool:
            return every > 0 and self._env_steps // every > before // every

        if self._evaluate and has_reached(self._settings.eval_every):
            snapshot = self._snapshot()  # Weights that are not finite must not play.
            scalars["eval_return"] = self._eval_return = self._evaluate()
            if self._run.best.is_matched_by(self._eval_return):
                self._run.best.save(snapshot, self._eval_return)
        if row is not None or "eval_return" in scalars:
            logs.write_iteration(self._env_steps, scalars)
        if has_reached(self._settings.snapshot_every):
            self._run.snapshots.save(self._env_steps, self._snapshot())
        return {"env_steps": self._env_steps} | scalars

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
            lost_attributes.clear()
            self._loop.set_state(state)
            if lost_attributes:
                warn(
                    f"the environment's {', '.join(sorted(lost_attributes))} did not come back; if "
                    "its episodes depend on that, it needs state_dict and load_state_dict."
                )
            return
        say(f"Ranks: {checkpoint['ranks']} before and {ranks().count} now, so new episodes start.")
        cast(OnPolicyLoop, self._loop).take_over(state)


def _anyone(condition: bool) -> bool:
    return any(ranks().gather(condition))
