"""The names that the original's checkpoints give to an agent's weights."""

import keras

from tf_curiosity.algorithms.rnd.variable_names import in_scope
from tf_curiosity.training.policy_agent import PolicyAgent


def original_variables(agent: PolicyAgent) -> dict[str, keras.Variable]:
    return (
        in_scope("ppo/pol", agent.policy)
        | in_scope("ppo", agent.bonus.main)
        | in_scope("ppo/action_balance", agent.bonus.auxiliary)
    )
