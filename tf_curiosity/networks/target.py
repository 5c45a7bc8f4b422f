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
        self.variables = {
            names[id(online)]: tf.Variable(online.value, trainable=False)
            for online in model.trainable_variables
        }

    def __call__(self, inputs: Any) -> tf.Tensor:
        others = [variable.value for variable in self._model.non_trainable_variables]
        return self._model.stateless_call(list(self.variables.values()), others, inputs)[0]

    def in_place(self) -> keras.StatelessScope:
        """Within this, the model's own methods read these weights."""
        pairs = zip(self._model.trainable_variables, self.variables.values(), strict=True)
        return keras.StatelessScope(list(pairs))

    def counterpart(self, online: keras.Variable) -> tf.Variable:
        pairs = zip(self._model.trainable_variables, self.variables.values(), strict=True)
        return next(own for variable, own in pairs if variable is online)

    def follow(self, tau: float) -> None:
        """Move this share of the way to the model."""
        pairs = zip(self.variables.values(), self._model.trainable_variables, strict=True)
        for target, online in pairs:
            target.assign(tau * online.value + (1 - tau) * target)

    def get_state(self) -> State:
        return state_of(self.variables)

    def set_state(self, state: State) -> None:
        restore(self.variables, state)
