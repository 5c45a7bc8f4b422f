"""A bonus that remembers its episode: 1 / √(visits to a cell of the observation space).

From this folder, under any learner:

    tf-curiosity train ppo2 --config=ppo2_tiny --bonus=episodic_counts:EpisodicCounts \\
        --bonus_kwargs='{"cell": 0.05}'
"""

import collections

import numpy as np

import tf_curiosity


class EpisodicCounts(tf_curiosity.Bonus):
    def __init__(self, observation_space, action_space, cell=0.1):
        super().__init__(observation_space, action_space)
        self.cell = cell

    def start_episode(self, observation):
        return collections.Counter([self.key(observation)])

    def episodic_reward(self, memory, observation, action, next_observation, score):
        memory[self.key(next_observation)] += 1
        return memory[self.key(next_observation)] ** -0.5

    def key(self, observation):
        return np.floor(observation / self.cell).tobytes()
