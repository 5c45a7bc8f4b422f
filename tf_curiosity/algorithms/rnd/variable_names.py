"""The names that the original's checkpoints give to an agent's weights."""

import keras

from tf_curiosity.training.bonus_agent import BonusAgent

_SCOPES = {"policy/gru/": "ppo/pol/rnn/gru_cell", "policy/": "ppo/pol", "bonus/": "ppo"}
_KINDS = {"kernel": "w", "bias": "b"}


def original_variables(agent: BonusAgent) -> dict[str, keras.Variable]:
    """Shapes are the original's too, but for a convolution's bias: there it is [1, n, 1, 1].

    The observation statistics are left out, as the original never stores them.
    """
    variables = {}
    for path, variable in agent.variables().items():
        *_, layer, kind = path.split("/")
        if kind in _KINDS:
            scope = next(scope for prefix, scope in _SCOPES.items() if path.startswith(prefix))
            variables[f"{scope}/{layer}/{_KINDS[kind]}"] = variable
    return variables
