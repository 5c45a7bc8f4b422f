"""Playing whole episodes, several at a time, with one call of the policy for all."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tf_curiosity.envs.environment import Environment, Episode
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.normalize import Normalizer
from tf_curiosity.experience.episodes import Path
from tf_curiosity.state import Checkpointed
from tf_curiosity.training.episodic.agent import Actor, StochasticAgent, TaskActor
from tf_curiosity.training.performance import Performance


class Batch(NamedTuple):
    paths: list[Path]  # in the order of their starts
    performances: list[Performance]
    episodes: list[tuple[int, Episode]]  # each with the count of agent steps at its end


@dataclasses.dataclass
class _Record:
    constants: dict[str, Any]
    observations: list[np.ndarray] = dataclasses.field(default_factory=list)
    actions: list[np.ndarray] = dataclasses.field(default_factory=list)
    performance: Performance = dataclasses.field(default_factory=Performance)


class EpisodeSampler(Checkpointed):
    """garage plays one episode after another until it has `batch_size` steps.

    Here an episode starts as soon as it is certain that garage would play it. So a batch has the
    same distribution, no step is thrown away, and short episodes are not favoured.
    """

    checkpointed = "env_steps", "normalizer", "_environments"

    def __init__(
        self, envs: Sequence[Environment], agent: StochasticAgent, batch_size: int, horizon: int
    ) -> None:
        self._environments, self._agent = envs, agent
        self._actor = (TaskActor if agent.embeds_tasks else Actor)(agent, len(envs))
        self.normalizer = Normalizer(agent.normalization, 1, envs[0])  # one, as for one worker
        agent.wrapper.hand_over(self.normalizer.observation_moments)
        self.batch_size, self._horizon = batch_size, horizon
        self.env_steps = 0

    def sample(self, rng: np.random.Generator) -> Batch:
        records: list[_Record] = []
        running: dict[int, _Record] = {}
        episodes: list[tuple[int, Episode]] = []
        finished_steps = 0
        while finished_steps < self.batch_size or running:
            for row in range(len(self._environments)):
                most_steps = finished_steps + len(running) * self._horizon
                if row not in running and most_steps < self.batch_size:
                    running[row] = self._start(row, rng)
                    records.append(running[row])
            for row, episode in self._step(running, rng):
                finished_steps += len(running.pop(row).actions)
                if episode:
                    episodes.append((self.env_steps, episode))

        self._agent.wrapper.adopt(self.normalizer.observation_moments)
        return Batch(self._paths(records), [each.performance for each in records], episodes)

    def _start(self, row: int, rng: np.random.Generator) -> _Record:
        with environment_faults():
            self._observe(row, self._environments[row].reset())
        return _Record(self._actor.start_episode(row, self._environments[row], rng))

    def _step(
        self, running: dict[int, _Record], rng: np.random.Generator
    ) -> list[tuple[int, Episode | None]]:
        """Gives the rows whose paths ended, each with its episode, unless a game goes on."""
        observations, actions = self._actor.observations.copy(), self._actor.act(rng)
        executed, ended = self.normalizer.actions(actions).tolist(), []
        with environment_faults():
            steps = [self._environments[row].step(executed[row]) for row in running]
        for (row, record), step in zip(running.items(), steps, strict=True):
            record.observations.append(observations[row])
            record.actions.append(actions[row])
            record.performance.add(step, self.normalizer.rewards(np.array([step.reward])).item())
            self._observe(row, step.observation)
            if step.done:
                ended.append((row, step.episode))
        self.env_steps += len(steps)
        return ended

    def _observe(self, row: int, raw: np.ndarray) -> None:
        self._actor.observations[row] = self.normalizer.observations(raw[None])[0]

    def _paths(self, records: list[_Record]) -> list[Path]:
        observations = np.array([each for record in records for each in record.observations])
        ends = np.cumsum([len(record.actions) for record in records])
        features = np.split(self._agent.policy.features(observations).numpy(), ends[:-1])
        return [
            {
                "observations": rows,
                "actions": np.array(record.actions),
                "rewards": np.array(record.performance.rewards),
                **{name: np.tile(x, (len(rows), 1)) for name, x in record.constants.items()},
            }
            for record, rows in zip(records, features, strict=True)
        ]
