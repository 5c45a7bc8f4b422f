"""garage's algorithms, put together in a script as they are there. See docs/garage.md."""

from keras.utils import set_random_seed as set_seed

from tf_curiosity.config.optimizers import FiniteDifferenceHVP
from tf_curiosity.garage.episodic import NPO, PPO, REPS, TENPO, TEPPO, TRPO, VPG
from tf_curiosity.garage.off_policy import DDPG, DQN, TD3
from tf_curiosity.garage.parts import (
    AddGaussianNoise,
    AddOrnsteinUhlenbeckNoise,
    EpsilonGreedyPolicy,
    GymEnv,
    MultiEnvWrapper,
    PathBuffer,
    PointEnv,
    normalize,
)
from tf_curiosity.garage.trainer import Trainer
from tf_curiosity.optimizers.conjugate_gradient import ConjugateGradientOptimizer
from tf_curiosity.optimizers.first_order import FirstOrderOptimizer
from tf_curiosity.optimizers.lbfgs import LBFGSOptimizer, PenaltyLBFGSOptimizer
from tf_curiosity.policies.deterministic import (
    ContinuousMLPPolicy,
    DiscreteQFArgmaxPolicy,
)
from tf_curiosity.policies.stochastic import (
    CategoricalMLPPolicy,
    GaussianMLPEncoder,
    GaussianMLPPolicy,
    GaussianMLPTaskEmbeddingPolicy,
)
from tf_curiosity.value_functions.linear_baselines import (
    LinearFeatureBaseline,
    LinearMultiFeatureBaseline,
)
from tf_curiosity.value_functions.mlp_baselines import ContinuousMLPBaseline, GaussianMLPBaseline
from tf_curiosity.value_functions.q_functions import (
    ContinuousMLPQFunction,
    DiscreteCNNQFunction,
    DiscreteMLPDuelingQFunction,
    DiscreteMLPQFunction,
)

__all__ = [
    "DDPG",
    "DQN",
    "NPO",
    "PPO",
    "REPS",
    "TD3",
    "TENPO",
    "TEPPO",
    "TRPO",
    "VPG",
    "AddGaussianNoise",
    "AddOrnsteinUhlenbeckNoise",
    "CategoricalMLPPolicy",
    "ConjugateGradientOptimizer",
    "ContinuousMLPBaseline",
    "ContinuousMLPPolicy",
    "ContinuousMLPQFunction",
    "DiscreteCNNQFunction",
    "DiscreteMLPDuelingQFunction",
    "DiscreteMLPQFunction",
    "DiscreteQFArgmaxPolicy",
    "EpsilonGreedyPolicy",
    "FiniteDifferenceHVP",
    "FirstOrderOptimizer",
    "GaussianMLPBaseline",
    "GaussianMLPEncoder",
    "GaussianMLPPolicy",
    "GaussianMLPTaskEmbeddingPolicy",
    "GymEnv",
    "LBFGSOptimizer",
    "LinearFeatureBaseline",
    "LinearMultiFeatureBaseline",
    "MultiEnvWrapper",
    "PathBuffer",
    "PenaltyLBFGSOptimizer",
    "PointEnv",
    "Trainer",
    "normalize",
    "set_seed",
]
