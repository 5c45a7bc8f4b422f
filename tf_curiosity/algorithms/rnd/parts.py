"""The parts of RND's agent, for its own assembly and those of its forks."""

from collections.abc import Callable
from typing import Any

from tf_curiosity.algorithms.rnd.settings import DistillationSettings, DualValueSettings
from tf_curiosity.algorithms.rnd.warm_up import RandomWarmUp
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.bonuses.distillation import RndBonus, RndDynamicsBonus
from tf_curiosity.bonuses.naming import find_encoder, seeded_encoders
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.learners.dual_advantages import DualAdvantages
from tf_curiosity.learners.rnd_ppo import RndPpo
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.normaliser import FrameNormaliser, frame_normalisers
from tf_curiosity.networks.rnd_body import Body, Trunk
from tf_curiosity.policies.dual_value import DualValuePolicy
from tf_curiosity.training.policy_agent import PolicyAgent


def build_body(settings: DualValueSettings, spaces: Spaces, layers: Layers) -> Body:
    trunk = Trunk(
        ObservationFormat(spaces.observation_space),
        layers,
        settings.width * settings.hidsize,
        settings.pixel_range(spaces.observation_space),
        find_encoder(settings),
    )
    return Body(
        trunk,
        layers,
        recurrent=settings.policy == "rnn",
        state_size=settings.width * settings.memsize,
        extra_hidden=settings.extrahid,
        gate_bias=settings.rec_gate_init,
    )


def build_policy(
    settings: DualValueSettings,
    spaces: Spaces,
    policy_class: Callable[..., DualValuePolicy] = DualValuePolicy,
) -> DualValuePolicy:
    layers = Layers(seed := split_seed(settings.seed).policy, orthogonal())
    with seeded_encoders(settings, seed):
        policy = policy_class(spaces, build_body(settings, spaces, layers), layers)
        policy.make_variables()
    return policy


def bonus_options(settings: DualValueSettings, spaces: Spaces) -> dict[str, Any]:
    """The arguments of `RndBonus`, which the forks' bonuses also take."""
    return {
        "observation_space": spaces.observation_space,
        "action_space": spaces.action_space,
        "width": settings.width,
        "proportion": settings.proportion_of_exp_used_for_predictor_update,
        "stacked_frames": settings.plays_atari,
        "seed": split_seed(settings.seed).bonus,
    }


def build_distillation(settings: DistillationSettings, spaces: Spaces) -> RndBonus:
    bonus_class = RndDynamicsBonus if settings.dynamics_bonus else RndBonus
    with seeded_encoders(settings, split_seed(settings.seed).bonus):
        return bonus_class(**bonus_options(settings, spaces), encoder=find_encoder(settings))


def auxiliary_layers(settings: DualValueSettings) -> Layers:
    return Layers(split_seed(settings.seed).auxiliary, orthogonal())


def advantage_options(settings: DualValueSettings) -> dict[str, Any]:
    names = "gamma", "gamma_ext", "lam", "use_news", "int_coeff", "ext_coeff"
    return {name: getattr(settings, name) for name in names}


def build_advantages(settings: DualValueSettings) -> DualAdvantages:
    return DualAdvantages(settings.num_env, **advantage_options(settings))


def _pooled(settings: DualValueSettings, agent: PolicyAgent) -> list[FrameNormaliser]:
    return [] if settings.update_ob_stats_independently_per_gpu else frame_normalisers(agent.bonus)


def build_warm_up(settings: DualValueSettings, agent: PolicyAgent, envs: VectorEnv) -> RandomWarmUp:
    return RandomWarmUp(envs, agent.bonus, settings.random_steps, _pooled(settings, agent))


def build_learner(
    settings: DualValueSettings,
    agent: PolicyAgent,
    advantages: DualAdvantages | None = None,
    learner_class: Callable[..., RndPpo] = RndPpo,
) -> RndPpo:
    return learner_class(
        agent.policy,
        agent.bonus,
        advantages or build_advantages(settings),
        nepochs=settings.nepochs,
        nminibatches=settings.nminibatches,
        norm_adv=settings.norm_adv,
        pooled=_pooled(settings, agent),
        lr=settings.lr,
        cliprange=settings.cliprange,
        ent_coef=settings.ent_coef,
        vf_coef=settings.vf_coef,
        value_weights=(float(settings.fits_bonus_value), 1.0),
        max_grad_norm=settings.max_grad_norm,
        precision=settings.precision,
    )
