"""The part of a run that is exported."""

from typing import NamedTuple

import keras
import numpy as np

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.errors import UserError
from tf_curiosity.networks import weights
from tf_curiosity.policies.policy import Policy


class Agent(NamedTuple):
    policy: Policy
    bonus: Bonus

    def variables(self) -> dict[str, keras.Variable]:
        """The weights and the observation statistics, by the names that checkpoints use."""
        return weights.named_variables(self.policy) | weights.named_variables(self.bonus)

    def get_weights(self) -> dict[str, np.ndarray]:
        return weights.read(self.variables())

    def set_weights(self, values: dict[str, np.ndarray]) -> None:
        if problem := weights.misfit(self.variables(), values):
            raise UserError(
                f"the run's weights no longer fit ({problem}); put the code behind its --env or "
                "--bonus back as it was."
            )
        weights.write(self.variables(), values)
