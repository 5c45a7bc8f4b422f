"""A policy, and the bonus that trains in the same step."""

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.policies.policy import Policy
from tf_curiosity.training.policy_agent import PolicyAgent


class BonusAgent(PolicyAgent):
    def __init__(self, policy: Policy, bonus: Bonus) -> None:
        super().__init__(bonus, policy)
        self.bonus = bonus
