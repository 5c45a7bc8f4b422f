"""DDPG, TD3 and DQN, put together in a script as in garage. See docs/garage.md."""

from tf_curiosity.machine import start_tensorflow

start_tensorflow()  # Its threads are fixed once the script has made a network.

from keras.utils import set_random_seed as set_seed

from tf_curiosity.garage.algos import DDPG, DQN, TD3
from tf_curiosity.garage.parts import (
    AddGaussianNoise,
    AddOrnsteinUhlenbeckNoise,
    EpsilonGreedyPolicy,
    GymEnv,
    PathBuffer,
    PointEnv,
    normalize,
)
from tf_curiosity.garage.trainer import Trainer
from tf_curiosity.policies.deterministic import (
    ContinuousMLPPolicy,
    DiscreteQFArgmaxPolicy,
)
from tf_curiosity.value_functions.q_functions import (
    ContinuousMLPQFunction,
    DiscreteCNNQFunction,
    DiscreteMLPDuelingQFunction,
    DiscreteMLPQFunction,
)

__all__ = [
    "DDPG",
    "DQN",
    "TD3",
    "AddGaussianNoise",
    "AddOrnsteinUhlenbeckNoise",
    "ContinuousMLPPolicy",
    "ContinuousMLPQFunction",
    "DiscreteCNNQFunction",
    "DiscreteMLPDuelingQFunction",
    "DiscreteMLPQFunction",
    "DiscreteQFArgmaxPolicy",
    "EpsilonGreedyPolicy",
    "GymEnv",
    "PathBuffer",
    "PointEnv",
    "Trainer",
    "normalize",
    "set_seed",
]
