"""Playing a policy in a vector environment, one rollout after another."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_curiosity.envs.environment import Episode, NotRestoredError
from tf_curiosity.envs.spaces import FrameStack
from tf_curiosity.envs.vector import SteppedEnvs
from tf_curiosity.execution.buffers import shareable_empty
from tf_curiosity.execution.compiling import compile_for_arrays
from tf_curiosity.execution.frames import DevicePictures
from tf_curiosity.execution.slices import map_slices, sample_weight, slice_size
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.inputs import action_dtype
from tf_curiosity.policies.policy import Policy
from tf_curiosity.process.machine import on_gpu_path
from tf_curiosity.runs.progress import warn
from tf_curiosity.state import Checkpointed, State
from tf_curiosity.training.tracker import Arrays, Tracker

# Acting has few observations to share between the cores, so each counts as this many samples.
_ACTING_WEIGHT = 8


class Collected(NamedTuple):
    rollout: Rollout
    episodes: list[tuple[int, Episode]]  # each with the count of agent steps at its end
    policy_seconds: float


class Collector(Checkpointed):
    checkpointed = "env_steps", "_observations", "_news", "policy_state", "trackers", "envs"

    def __init__(
        self,
        envs: SteppedEnvs,
        policy: Policy,
        nsteps: int,
        trackers: Sequence[Tracker] = (),
        small: bool = False,
    ) -> None:
        """A `small` policy acts for all environments at once, under XLA."""
        self.envs, self._policy, self.nsteps = envs, policy, nsteps
        self.trackers = trackers
        self.env_steps = 0
        count, space = envs.num_envs, envs.observation_space
        self._observations = np.zeros((count, *space.shape), space.dtype)
        self._news = np.ones(count, np.float32)
        self.policy_state = np.zeros((count, policy.state_size), np.float32)

        # The environments of one group step while the policy acts for the other.
        size = count if small or count % 2 else count // 2
        self._groups = [slice(start, start + size) for start in range(0, count, size)]
        self._slice_size = (
            size if small else slice_size(size, _ACTING_WEIGHT * sample_weight(space.shape))
        )
        self._act = compile_for_arrays(self._act_in_slices, jit_compile=small)
        self._on_device: dict[int, DevicePictures] = {}  # by each group's first row
        if on_gpu_path() and policy.observations.is_picture and not small:
            stacked = isinstance(space, FrameStack)
            self._on_device = {rows.start: DevicePictures(stacked) for rows in self._groups}
        self._keeps_on_host = not self._on_device or any(x.reads_observations for x in trackers)
        self._input_names: list[str] = []
        self._records: Any = ()  # laid out as the policy's

    def start_episodes(self) -> None:
        self._observations = self.envs.reset()
        self._news = np.ones_like(self._news)

    def collect(self, rng: np.random.Generator) -> Collected:
        rollout = self._start_rollout()
        noise = self._policy.head.draw(rng, (self.nsteps, self.envs.num_envs))
        episodes: list[tuple[int, Episode]] = []
        positions: dict[int, np.ndarray] = {}
        policy_seconds = sum(
            self._begin_step(rollout, rows, 0, self._observations[rows], noise)
            for rows in self._groups
        )
        latest = np.empty_like(self._observations)
        for t in range(self.nsteps):
            self.env_steps += self.envs.num_envs
            for rows in self._groups:
                step = self.envs.finish_step(rows)
                rollout.rewards[rows, t], rollout.news[rows, t + 1] = step.rewards, step.dones
                if step.positions.size:
                    _record(positions, rollout, rows, t, {0: step.positions})
                if t + 1 == self.nsteps:
                    latest[rows] = step.observations
                episodes += [(self.env_steps, episode) for episode in step.episodes]
                policy_seconds += self._begin_step(rollout, rows, t + 1, step.observations, noise)

        self._observations, self._news = latest, rollout.news[:, -1].copy()
        records = tf.nest.pack_sequence_as(self._records, list(rollout.records.values()))
        rollout = rollout._replace(records=records, positions=positions.get(0, ()))
        for tracker in self.trackers:
            rollout = tracker.finish(rollout, rng)
        if self._on_device:
            groups = [each.take() for each in self._on_device.values()]
            rollout = rollout._replace(observations=tf.concat(groups, axis=0))
        return Collected(rollout, episodes, policy_seconds)

    def _begin_step(
        self, rollout: Rollout, rows: slice, t: int, observations: Any, noise: np.ndarray
    ) -> float:
        """Act on a group's observations at time `t`, and return the seconds that it took."""
        started = time.perf_counter()
        if self._keeps_on_host:
            rollout.observations[rows, t] = observations
        inputs: Arrays = {}
        for tracker in self.trackers:
            inputs |= tracker.inputs(rollout, rows, t)
        self._input_names = list(inputs)
        news = rollout.news[rows, t]
        if self._on_device:
            observations = self._on_device[rows.start].add(observations, news)
        actions, neglogp, values, state, *records = self._act(
            observations,
            news,
            self.policy_state[rows],
            noise[min(t, self.nsteps - 1), rows],
            *inputs.values(),
        )
        rollout.values[rows, t] = values
        # The next rollout acts on the last observations, so here only their values count.
        if t < self.nsteps:
            self.envs.begin_step(rows, actions)
            rollout.actions[rows, t], rollout.neglogp[rows, t] = actions, neglogp
            self.policy_state[rows] = state
            _record(rollout.inputs, rollout, rows, t, inputs)
            _record(rollout.records, rollout, rows, t, dict(enumerate(records)))
        return time.perf_counter() - started

    def _act_in_slices(self, *batch: Any) -> tuple[Any, ...]:
        def act(part: tuple[Any, ...]) -> tuple[Any, ...]:
            observation, new, state, noise, *inputs = part
            named = dict(zip(self._input_names, inputs, strict=True))
            distribution, values, state, records = self._policy.one_step(
                observation, new, state, named
            )
            action = self._policy.head.sample(distribution, noise)
            self._records = tf.nest.map_structure(lambda _: None, records)
            return action, -distribution.log_prob(action), values, state, *tf.nest.flatten(records)

        return map_slices(act, batch, self._slice_size)

    def _start_rollout(self) -> Rollout:
        steps = self.envs.num_envs, self.nsteps
        with_last = self.envs.num_envs, self.nsteps + 1
        space, actions = self.envs.observation_space, self.envs.action_space
        shape = *with_last, *space.shape
        rollout = Rollout(
            observations=shareable_empty(shape, space.dtype) if self._keeps_on_host else (),
            news=np.empty(with_last, np.float32),
            actions=np.empty((*steps, *actions.shape), action_dtype(actions)),
            rewards=np.empty(steps, np.float32),
            neglogp=np.empty(steps, np.float32),
            values=np.empty((*with_last, len(self._policy.value_names)), np.float32),
            initial_state=self.policy_state,
            inputs={},
            records={},  # by their places, until the rollout is complete
        )
        rollout.news[:, 0] = self._news
        self.policy_state = self.policy_state.copy()  # It changes in place from here on.
        return rollout

    def set_state(self, state: State) -> None:
        try:
            super().set_state(state)  # The environments come last.
        except NotRestoredError as error:
            warn(str(error))
            self.start_episodes()


def _record(
    kept: dict[Any, np.ndarray], rollout: Rollout, rows: slice, t: int, of_step: dict[Any, Any]
) -> None:
    for key, array in of_step.items():
        if key not in kept:
            kept[key] = shareable_empty((*rollout.rewards.shape, *array.shape[1:]), array.dtype)
        kept[key][rows, t] = array
