"""How TD3's parts are put together."""

from contextlib import AbstractContextManager

from tf_curiosity.algorithms.off_policy import ddpg, parts
from tf_curiosity.algorithms.off_policy.settings import Td3Settings
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.learners.ddpg import Trained
from tf_curiosity.learners.td3 import Td3
from tf_curiosity.training.off_policy.agent import ActorAgent, GreedyAgent
from tf_curiosity.training.off_policy.loop import OffPolicyLoop


def build_agent(settings: Td3Settings, spaces: Spaces) -> ActorAgent:
    return ddpg.build_agent(settings, spaces, critics=("qf", "qf2"))


def start_agent(settings: Td3Settings, agent: GreedyAgent) -> None:
    if settings.start_critics == "equal":
        first, second = agent.networks["qf"], agent.networks["qf2"]
        if [v.shape for v in first.weights] != [v.shape for v in second.weights]:
            raise UserError(
                "unlike critics cannot start equal; leave out legacy and start_critics."
            )
        second.set_weights(first.get_weights())


def build_learner(settings: Td3Settings, agent: ActorAgent) -> Td3:
    of_critics = settings.qf_lr, settings.qf_weight_decay
    first = Trained(agent.networks["qf"], "qf", *of_critics)
    # As in garage. Their bias corrections differ, which alone drives equal critics apart.
    second = Trained(agent.networks["qf2"], "qf2", *of_critics, count_with=first.optimizer)
    return Td3(
        Trained(agent.policy, "policy", settings.policy_lr, settings.policy_weight_decay),
        (first, second),
        action_size=agent.spaces.action_space.shape[0],
        discount=settings.discount,
        reward_scale=settings.reward_scale,
        target_update_tau=settings.target_update_tau,
        return_range=settings.return_range,
        noise_sigma=settings.exploration_policy_sigma,
        noise_clip=settings.exploration_policy_clip,
        actor_update_period=settings.actor_update_period,
        delay_by_step=settings.delay_by == "step",
        jit_compile=parts.uses_xla(settings, agent),
    )


def open_loop(settings: Td3Settings, agent: ActorAgent) -> AbstractContextManager[OffPolicyLoop]:
    exploration = ddpg.build_exploration(settings, agent.spaces.action_space)
    return parts.open_loop(settings, agent, build_learner(settings, agent), exploration)
