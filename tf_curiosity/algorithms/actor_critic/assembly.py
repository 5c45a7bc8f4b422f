"""How the actor-critics' parts are put together."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.algorithms.actor_critic import settings as names
from tf_curiosity.algorithms.actor_critic.columns import (
    ActorCriticColumns,
    GreedyEpisode,
    LastEpisodes,
)
from tf_curiosity.algorithms.actor_critic.settings import ActorCriticSettings
from tf_curiosity.algorithms.added_bonus import on_policy_parts, with_bonus
from tf_curiosity.algorithms.environments import open_envs
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.envs.copies import open_copies
from tf_curiosity.envs.environment import Environment
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import SteppedEnvs
from tf_curiosity.execution.compiling import compile_for_arrays
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.actor_critic import A2c, Acktr, ActorCriticLearner
from tf_curiosity.learners.actor_critic_ppo import ActorCriticPpo, LatentPpo
from tf_curiosity.networks.layers import Layers
from tf_curiosity.networks.normaliser import ObsNorm
from tf_curiosity.networks.torch_starts import TorchOrthogonal
from tf_curiosity.policies import pixel_actor_critic as pixels
from tf_curiosity.policies.actor_critic import ActorCritic, MlpPolicy, MlpPolicySeparate
from tf_curiosity.training.agent import Endpoint
from tf_curiosity.training.collector import Collector
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent
from tf_curiosity.training.tracker import Arrays, Tracker

_POLICIES: dict[str, Callable[..., ActorCritic]] = {
    names.MLP: MlpPolicy,
    names.LATENT: MlpPolicySeparate,
    names.CNN: pixels.CnnPolicy,
    names.PIXELS: pixels.CnnContinuousPolicySeparate,
    names.VOLUMES: pixels.Cnn3ContinuousPolicySeparate,
}


class FilterEveryStep(Tracker):
    reads_observations = True

    def __init__(self, obs_filter: ObsNorm) -> None:
        super().__init__()
        self._update = compile_for_arrays(obs_filter.update, jit_compile=True)

    def inputs(self, rollout: Rollout, rows: slice, t: int) -> Arrays:
        self._update(rollout.observations[rows, t])
        return {}


def build_agent(settings: ActorCriticSettings, spaces: Spaces) -> PolicyAgent:
    layers = Layers(
        split_seed(settings.seed).policy, TorchOrthogonal(settings.orthogonal == "square")
    )
    policy = _POLICIES[settings.policy](spaces, layers, settings.clips_actions)
    policy.pixel_range = settings.pixel_range(spaces.observation_space)
    agent = PolicyAgent(spaces, policy)
    if policy.enc_filter:
        agent.further_endpoints["encode"] = Endpoint(
            lambda inputs: {"encoding": policy.encode(inputs["observation"])}, agent.input_specs()
        )
    return with_bonus(settings, agent)


def build_learner(settings: ActorCriticSettings, policy: ActorCritic) -> ActorCriticLearner:
    def options_with(*flags: str) -> dict[str, Any]:
        shared = "gamma", "entropy_coef", "value_loss_coef"
        return {name: getattr(settings, name) for name in (*shared, *flags)} | {
            "lam": settings.tau if settings.use_gae else 1.0,
            "true_entropy": settings.gaussian_entropy == "exact",
            "shared_encoding_filter": settings.encoding_filter == "shared",
        }

    if settings.algo == "a2c":
        return A2c(policy, **options_with("lr", "alpha", "eps", "max_grad_norm"))
    if settings.algo == "acktr":
        return Acktr(policy, **options_with("kfac"))
    options = options_with("lr", "eps", "clip_param", "ppo_epoch", "max_grad_norm") | {
        "rows": settings.steps_per_update,
        "minibatch_size": settings.batch_size * settings.num_processes,
    }
    if isinstance(policy, MlpPolicySeparate):
        return LatentPpo(
            policy,
            settings.decays_after,
            trains_model=settings.model,
            rows_to_next=settings.rows_to_next_encoding,
            **options,
        )
    return ActorCriticPpo(policy, settings.decays_after, **options)


def build_loop(
    settings: ActorCriticSettings,
    agent: PolicyAgent,
    envs: SteppedEnvs,
    rng: np.random.Generator,
    greedy_env: Environment | None = None,
) -> OnPolicyLoop:
    policy, small = agent.policy, not agent.observations.is_picture
    running_filter = policy.obs_filter if policy.filters_every_pass else None

    def act_greedily(observations: tf.Tensor) -> tf.Tensor:
        if running_filter:  # As in the original, that episode too changes the model.
            running_filter.update(observations)
        return policy.forward(observations).distribution.mode()

    episodes = (
        GreedyEpisode(greedy_env, compile_for_arrays(act_greedily, small))
        if greedy_env
        else LastEpisodes(envs.num_envs)
    )
    trackers = [FilterEveryStep(running_filter)] if running_filter else []
    learner = build_learner(settings, policy)
    envs, with_rewards = on_policy_parts(settings, agent, envs, learner, settings.num_steps)
    collector = Collector(envs, policy, settings.num_steps, trackers, small)
    columns = ActorCriticColumns(episodes, settings.log_interval)
    return OnPolicyLoop(collector, with_rewards, None, columns, rng)


@contextlib.contextmanager
def open_loop(settings: ActorCriticSettings, agent: PolicyAgent) -> Iterator[OnPolicyLoop]:
    seeds, spec = split_seed(settings.seed), settings.environment()
    with contextlib.ExitStack() as stack:
        further = [seeds.first_env + settings.num_processes] if settings.is_fork else []
        envs, greedy = open_envs(settings, spec, stack), open_copies(spec, further, stack)
        yield build_loop(settings, agent, envs, np.random.default_rng(seeds.draws), *greedy)
