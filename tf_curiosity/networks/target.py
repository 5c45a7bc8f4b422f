"""A network's lagging copy."""

from typing import Any

import keras
import tensorflow as tf

from tf_curiosity.networks.weights import named_variables
from tf_curiosity.state import State, restore, state_of


class Target:
    """Runs the model itself on other weights, so that any Keras model serves without a clone."""

    def __init__(self, model: keras.Model, role: str) -> None:
        self._model = model
        names = {id(variable): name for name, variable in named_variables(model, role).items()}
        self._pairs = [
            (x, tf.Variable(x.value, trainable=False)) for x in model.trainable_variables
        ]
        self.variables = {names[id(online)]: target for online, target in self._pairs}

    def __call__(self, inputs: Any) -> tf.Tensor:
        others = [variable.value for variable in self._model.non_trainable_variables]
        return self._model.stateless_call(list(self.variables.values()), others, inputs)[0]

    def in_place(self) -> keras.StatelessScope:
        """Within this, the model's own methods read these weights."""
        return keras.StatelessScope(self._pairs)

    def counterpart(self, online: keras.Variable) -> tf.Variable:
        return next(target for variable, target in self._pairs if variable is online)

    def follow(self, tau: float) -> None:
        """Move this share of the way to the model."""
        for online, target in self._pairs:
            target.assign(tau * online.value + (1 - tau) * target)

    def get_state(self) -> State:
        return state_of(self.variables)

    def set_state(self, state: State) -> None:
        restore(self.variables, state)
