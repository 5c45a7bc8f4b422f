"""The names that the original's checkpoints give to an agent's weights."""

import keras

from tf_curiosity.algorithms.rnd import variable_names as rnd
from tf_curiosity.training.policy_agent import PolicyAgent


def original_variables(agent: PolicyAgent) -> dict[str, keras.Variable]:
    return rnd.original_variables(agent) | {"ppo/rew_counter": agent.bonus.counter.count}
