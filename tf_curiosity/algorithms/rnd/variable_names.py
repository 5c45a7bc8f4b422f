"""The names that the original's checkpoints give to an agent's weights."""

import keras

from tf_curiosity.networks.weights import named_variables
from tf_curiosity.training.policy_agent import PolicyAgent

_KINDS = {"kernel": "w", "bias": "b"}


def original_variables(agent: PolicyAgent) -> dict[str, keras.Variable]:
    return in_scope("ppo/pol", agent.policy) | in_scope("ppo", agent.bonus)


def in_scope(scope: str, model: keras.Layer | None) -> dict[str, keras.Variable]:
    """Shapes are the original's too, but for a convolution's bias: there it is [1, n, 1, 1].

    The observation statistics are left out, as the original never stores them.
    """
    variables = {}
    for path, variable in named_variables(model).items() if model else ():
        *parents, layer, kind = path.split("/")
        if kind in _KINDS:
            cell = "rnn/gru_cell/" if "gru" in parents else ""
            variables[f"{scope}/{cell}{layer}/{_KINDS[kind]}"] = variable
    return variables
