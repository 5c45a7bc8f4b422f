"""A policy, and the bonus that drives it."""

import keras
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.networks.compiling import Tensors
from tf_curiosity.networks.weights import named_variables
from tf_curiosity.policies.policy import Policy
from tf_curiosity.training.agent import Signatures, signature
from tf_curiosity.training.policy_agent import PolicyAgent, shapes_and_dtypes


class BonusAgent(PolicyAgent):
    def __init__(self, policy: Policy, bonus: Bonus) -> None:
        super().__init__(bonus, policy)
        self.bonus = bonus

    def variables(self) -> dict[str, keras.Variable]:
        return super().variables() | named_variables(self.bonus)

    def signatures(self) -> Signatures:
        return {**super().signatures(), **self._reward_signatures()}

    def _reward_signatures(self) -> Signatures:
        specs = self.bonus.transition_specs()._asdict()

        def reward(**given: tf.Tensor) -> Tensors:
            return {"intrinsic_reward": self.bonus(*(given[name] for name in specs))}

        return {"intrinsic_reward": signature(reward, **shapes_and_dtypes(specs))}
