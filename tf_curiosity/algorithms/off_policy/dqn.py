"""How DQN's parts are put together."""

import dataclasses
from contextlib import AbstractContextManager

import keras
from gymnasium.spaces import Discrete

from tf_curiosity.algorithms.added_bonus import with_bonus
from tf_curiosity.algorithms.off_policy import parts
from tf_curiosity.algorithms.off_policy.settings import DqnSettings
from tf_curiosity.algorithms.seeds import network_seeds
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.execution.slices import sample_weight, slice_size
from tf_curiosity.learners.dqn import Dqn
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.training.off_policy.agent import QAgent
from tf_curiosity.training.off_policy.exploration import EpsilonGreedy, Exploration, linear_decay
from tf_curiosity.training.off_policy.loop import OffPolicyLoop
from tf_curiosity.value_functions import q_functions

_MLP_OPTIONS = "hidden_sizes", "hidden_nonlinearity", "output_nonlinearity"
_BATCH_WEIGHT = 8  # A batch is small, and still has to be shared between the cores.


def build_agent(settings: DqnSettings, spaces: Spaces) -> QAgent:
    networks = {"qf": _build_qf(settings, spaces)}
    return with_bonus(settings, QAgent(spaces, settings.normalization(spaces), networks))


def _build_qf(settings: DqnSettings, spaces: Spaces) -> keras.Model:
    qf, seeds = settings.qf, network_seeds(settings)
    options = {k: value for k, value in dataclasses.asdict(qf).items() if value is not None}
    if qf.filters and ObservationFormat(spaces.observation_space).is_picture:
        options["filters"] = [
            (qf.filters[i], qf.filters[i + 1 : i + 3]) for i in range(0, len(qf.filters), 3)
        ]
        return q_functions.DiscreteCNNQFunction(spaces, seed=seeds, **options)
    options = {name: value for name, value in options.items() if name in _MLP_OPTIONS}
    if qf.dueling:
        return q_functions.DiscreteMLPDuelingQFunction(spaces, seed=seeds, **options)
    return q_functions.DiscreteMLPQFunction(spaces, seed=seeds, **options)


def build_learner(settings: DqnSettings, agent: QAgent) -> Dqn:
    size, observations = settings.buffer_batch_size, agent.observations
    if observations.is_picture:
        size = slice_size(size, _BATCH_WEIGHT * sample_weight(observations.shape))
    return Dqn(
        agent.networks["qf"],
        qf_lr=settings.qf_lr,
        discount=settings.discount,
        double_q=settings.double_q,
        broadcast_loss=settings.loss == "broadcast",
        grad_norm_clipping=settings.grad_norm_clipping,
        target_network_update_freq=settings.target_network_update_freq,
        slice_size=size,
        jit_compile=parts.uses_xla(settings, agent),
    )


def build_exploration(settings: DqnSettings, space: Discrete) -> Exploration:
    if settings.exploration == "none":
        return Exploration()
    epsilon = linear_decay(settings.max_epsilon, settings.min_epsilon, settings.decay_steps)
    return EpsilonGreedy(space, epsilon)


def open_loop(settings: DqnSettings, agent: QAgent) -> AbstractContextManager[OffPolicyLoop]:
    exploration = build_exploration(settings, agent.spaces.action_space)
    return parts.open_loop(settings, agent, build_learner(settings, agent), exploration)
