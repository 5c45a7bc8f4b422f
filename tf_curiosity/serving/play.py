"""Playing episodes side by side, each just as it would go if they were played in turn."""

import collections
import contextlib
import dataclasses
from collections.abc import Callable

import numpy as np

from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.envs.environment import Episode, as_exported
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.multi_task import MultiTask
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.runs.progress import Progress
from tf_curiosity.serving.description import chosen_agents
from tf_curiosity.serving.evaluation import Evaluation, pooled
from tf_curiosity.serving.policy import Actor, Inputs
from tf_curiosity.serving.signatures import Signatures
from tf_curiosity.serving.video import filming


class _Lane:
    """A copy of the environment, which plays some of a numbered series of episodes."""

    def __init__(self, environment: EnvironmentSpec, seed: int) -> None:
        self._environment, self._seed = environment, seed
        self.env, self.number, self.inputs = environment.make(seed), -1, Inputs(0)

    def start(self, number: int, inputs: Inputs) -> None:
        resets = number - self.number  # Each episode that other lanes play is passed over.
        if number and not self._environment.is_gymnasium:  # An emulator draws in its steps too.
            self.env.close()
            self.env, resets = self._environment.make((self._seed + number) % 2**31), 1
        for _ in range(resets):
            with environment_faults():
                inputs.observation = as_exported(self.env, self.env.reset())
        inputs.task = self.env.label if isinstance(self.env, MultiTask) else 0
        self.number, self.inputs = number, inputs

    def step(self) -> Episode | None:
        inputs = self.inputs
        with environment_faults():
            step = self.env.step(inputs.previous_action.tolist())
            lost_life = step.terminal and not step.episode
            observation = self.env.reset() if lost_life else step.observation
        inputs.observation = as_exported(self.env, observation)
        inputs.previous_reward = step.reward
        return step.episode

    def close(self) -> None:
        self.env.close()


class Player:
    """Each `play` starts the same episodes, with the weights that the signatures then have."""

    def __init__(
        self,
        signatures: Signatures,
        environment: EnvironmentSpec,
        settings: EvaluateSettings,
        num_agents: int | None,
    ) -> None:
        self._environment, self._settings, self._has_agents = environment, settings, num_agents
        self._agents = chosen_agents(settings.agent, num_agents)
        in_turn = settings.video is not None or environment.spaces().carries_state
        count = settings.episodes * len(self._agents)
        self._width = 1 if in_turn else min(settings.num_envs, count)
        self._actor = Actor(signatures, settings.greedy, self._width)

    def play(self, title: str = "") -> Evaluation:
        settings, rng = self._settings, np.random.default_rng(self._settings.seed)
        seed = int(rng.integers(2**31))
        series = [
            Inputs(int(rng.integers(2**31)), agent)
            for agent in self._agents
            for _ in range(settings.episodes)
        ]
        with contextlib.ExitStack() as stack:
            lanes = [
                stack.enter_context(contextlib.closing(_Lane(self._environment, seed)))
                for _ in range(self._width)
            ]
            record = stack.enter_context(filming(settings.video, lambda: lanes[0].env))
            progress = stack.enter_context(Progress(title, 0, len(series), "episodes"))
            episodes = self._play(series, lanes, record, progress)
        by_agent = {agent: Evaluation([], []) for agent in self._agents}
        for inputs, episode in zip(series, episodes, strict=True):
            by_agent[inputs.agent].returns.append(episode.total_reward)
            by_agent[inputs.agent].lengths.append(episode.length)
        agents = by_agent if self._has_agents else {}
        return dataclasses.replace(pooled(by_agent.values()), agents=agents)

    def _play(
        self,
        series: list[Inputs],
        lanes: list[_Lane],
        record: Callable[[], None],
        progress: Progress,
    ) -> list[Episode]:
        waiting, ended, steps = collections.deque(enumerate(series)), dict[int, Episode](), 0

        def start(lane: _Lane) -> None:
            lane.start(*waiting.popleft())
            record()

        for lane in lanes:
            start(lane)
        while lanes := [lane for lane in lanes if lane.number not in ended]:
            self._actor.act([lane.inputs for lane in lanes])
            for lane in lanes:
                episode = lane.step()
                record()
                if episode:
                    ended[lane.number] = episode
                    lane.inputs.observation = None  # The series would keep them all.
                    if waiting:
                        start(lane)
            steps += len(lanes)
            progress.show(len(ended), f"{steps:,} steps")
        return [ended[number] for number in range(len(series))]
