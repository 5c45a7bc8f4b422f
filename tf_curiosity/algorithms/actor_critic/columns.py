"""The actor-critics' log, under the names of the forks' data.csv."""

from collections.abc import Callable

import numpy as np

from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.runs.tables import Row
from tf_curiosity.state import Checkpointed, State
from tf_curiosity.training.collector import Collected
from tf_curiosity.training.on_policy import Seconds


class LastEpisodes(Checkpointed):
    """Upstream's returns: each environment's last, as the learner saw it, or 0 before its first."""

    checkpointed = "_running", "_last"

    def __init__(self, num_envs: int) -> None:
        self._running, self._last = np.zeros(num_envs), np.zeros(num_envs)

    def returns(self, rollout: Rollout) -> np.ndarray:
        for rewards, ended in zip(rollout.rewards.T, rollout.news[:, 1:].T > 0, strict=True):
            self._running += rewards
            self._last[ended], self._running[ended] = self._running[ended], 0
        return self._last


class GreedyEpisode:
    """The forks': that of one episode without noise, after each update."""

    def __init__(self, env: Environment, act: Callable[[np.ndarray], np.ndarray]) -> None:
        self._env, self._act = env, act

    def returns(self, rollout: Rollout) -> np.ndarray:
        with environment_faults():
            observation, episode = self._env.reset(), None
        while episode is None:
            (action,) = self._act(observation[None]).tolist()
            with environment_faults():
                observation, _, episode, *_ = self._env.step(action)
        return np.array([episode.total_reward])

    def get_state(self) -> State:
        return self._env.get_state()

    def set_state(self, state: State) -> None:
        self._env.set_state(state)


class ActorCriticColumns(Checkpointed):
    checkpointed = "_updates", "_episodes"

    def __init__(self, episodes: LastEpisodes | GreedyEpisode, log_interval: int) -> None:
        self._episodes, self._log_interval, self._updates = episodes, log_interval, 0

    def row(self, scalars: Row, collected: Collected, seconds: Seconds) -> Row | None:
        returns = self._episodes.returns(collected.rollout)
        self._updates += 1
        if (self._updates - 1) % self._log_interval:
            return None
        return {
            **scalars,
            "mean_reward": returns.mean(),
            "median_reward": np.median(returns),
            "min_reward": returns.min(),
            "max_reward": returns.max(),
            "updates": self._updates,
            "frames": self._updates * collected.rollout.rewards.size,
        }
