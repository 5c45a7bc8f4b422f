"""The part of a run that is exported."""

from typing import NamedTuple

import keras
import numpy as np

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.networks.weights import named_variables
from tf_curiosity.policies.policy import Policy


class Agent(NamedTuple):
    policy: Policy
    bonus: Bonus

    def variables(self) -> dict[str, keras.Variable]:
        """The weights and the observation statistics, by the names that checkpoints use."""
        return named_variables(self.policy) | named_variables(self.bonus)

    def get_weights(self) -> dict[str, np.ndarray]:
        return {name: variable.numpy() for name, variable in self.variables().items()}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        for name, variable in self.variables().items():
            variable.assign(weights[name])
