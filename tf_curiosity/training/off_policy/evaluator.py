"""garage's evaluation: episodes without noise, here several at a time."""

from collections.abc import Sequence

import numpy as np

from tf_curiosity.envs.environment import Environment, NotRestoredError
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.execution.compiling import compile_for_arrays
from tf_curiosity.state import Checkpointed, State
from tf_curiosity.training.off_policy.agent import GreedyAgent
from tf_curiosity.training.performance import Performance, evaluation_columns


class Evaluator(Checkpointed):
    """Plays what the export would. Each copy plays a fixed share of the episodes.

    Taking the first episodes to end would favour short ones.
    """

    checkpointed = "_observations", "_environments"

    def __init__(
        self,
        envs: Sequence[Environment],
        agent: GreedyAgent,
        *,
        episodes: int,
        max_length: int,
        discount: float,
        jit_compile: bool,
    ) -> None:
        self._environments, self._episodes = envs, episodes
        self._max_length, self._discount = max_length, discount
        self._act = compile_for_arrays(
            lambda x: agent.serve({"observation": x})["action"], jit_compile
        )
        self._observations = np.empty(0)  # Between evaluations, each starts an episode.

    def start_episodes(self) -> None:
        with environment_faults():
            self._observations = np.array([env.reset() for env in self._environments])

    def columns(self, reward_factor: float) -> dict[str, float]:
        """`reward_factor` gives the rewards that the agent learns from, which garage reports."""
        if not self._episodes:
            return {}
        return evaluation_columns(self._play(reward_factor), self._discount)

    def _play(self, reward_factor: float) -> list[Performance]:
        played = [Performance() for _ in range(self._episodes)]
        count = len(self._environments)
        queues = {row: played[row::count] for row in range(count)}
        while queues:
            actions = self._act(self._observations).tolist()
            with environment_faults():
                for row, (episode, *rest) in queues.items():
                    step = self._environments[row].step(actions[row])
                    episode.add(step, reward_factor * step.reward)
                    self._observations[row] = step.observation
                    if step.done or len(episode.rewards) >= self._max_length:
                        self._observations[row], queues[row] = self._environments[row].reset(), rest
            queues = {row: queue for row, queue in queues.items() if queue}
        return played

    def set_state(self, state: State) -> None:
        try:
            super().set_state(state)
        except NotRestoredError:  # The sampler warns of it.
            self.start_episodes()
