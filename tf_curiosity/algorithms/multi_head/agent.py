"""The agents of a run, as one export."""

from tf_curiosity.algorithms.multi_head.bonuses import CountBonus
from tf_curiosity.algorithms.multi_head.policy import TeamPolicy
from tf_curiosity.bonuses.bonus import FlatTransitions
from tf_curiosity.bonuses.combined import WithAuxiliary
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.state import State
from tf_curiosity.training.agent import Endpoint
from tf_curiosity.training.policy_agent import PolicyAgent


class Team(PolicyAgent):
    policy: TeamPolicy
    inherited_scale: State | None = None  # of the bonus, in a run that is being forked

    def __init__(self, policy: TeamPolicy, bonus: WithAuxiliary) -> None:
        super().__init__(bonus, policy, bonus)
        self.num_agents = len(policy.agents)

    def reward_endpoint(self) -> Endpoint | None:
        if isinstance(self.bonus.main, CountBonus):  # Pictures do not tell it.
            return None

        def reward(inputs: Tensors) -> Tensors:
            batch = FlatTransitions(*(inputs[name] for name in FlatTransitions._fields))
            return {"intrinsic_reward": self.bonus.main.reward_of(inputs["agent"], batch)}

        return Endpoint(reward, self.bonus.transition_specs()._asdict() | self.policy.input_specs())
