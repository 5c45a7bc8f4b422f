"""The settings of policies, encoders and baselines, under the names of garage's arguments."""

import dataclasses
from typing import Any

from tf_curiosity.algorithms.garage.network_settings import MAX_UNITS, NONLINEARITIES
from tf_curiosity.config.optimizers import OptimizerSettings
from tf_curiosity.config.settings import setting
from tf_curiosity.config.training import dense_weights

_LINEAR, _MLP = (
    ("name", "reg_coeff"),
    ("hidden_sizes", "hidden_nonlinearity", "output_nonlinearity"),
)
_CONTINUOUS = "name", *_MLP, "normalize_inputs"
# The flags that each baseline takes, beside an MLP's optimizer.
BASELINE_OPTIONS = {
    "LinearFeatureBaseline": _LINEAR,
    "LinearMultiFeatureBaseline": (*_LINEAR, "features"),
    "ContinuousMLPBaseline": _CONTINUOUS,
    "GaussianMLPBaseline": (
        *_CONTINUOUS,
        *("use_trust_region", "max_kl_step"),
        *("normalize_outputs", "learn_std", "init_std", "subsample_factor"),
    ),
}
CATEGORICAL_OPTIONS = "name", "hidden_sizes", "hidden_nonlinearity"
_NAME = "Starts its log columns. Without it, garage's name of the class."


def _sizes(description: str) -> Any:
    return setting((32, 32), description, low=1, high=MAX_UNITS)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _MlpSettings:
    hidden_sizes: tuple[int, ...] = _sizes("Units of each hidden layer.")
    hidden_nonlinearity: str = setting("tanh", "That of those layers.", choices=NONLINEARITIES)
    output_nonlinearity: str = setting("linear", "That of the output.", choices=NONLINEARITIES)
    learn_std: bool = setting(True, "Train the deviation, if it is no network's output.")
    init_std: float = setting(1.0, "The deviation at the start.", low=1e-30)


@dataclasses.dataclass(frozen=True, kw_only=True)
class GaussianSettings(_MlpSettings):
    min_std: float = setting(1e-6, "The least deviation; 0 for no limit.", low=0, none=0.0)
    max_std: float | None = setting(None, "The greatest deviation.", low=1e-30)
    adaptive_std: bool = setting(False, "Give the deviation an MLP of its own.")
    std_share_network: bool = setting(False, "Let the mean's MLP give the deviation too.")
    std_hidden_sizes: tuple[int, ...] = _sizes("adaptive_std: units of each hidden layer.")
    std_hidden_nonlinearity: str = setting("tanh", "That of those.", choices=NONLINEARITIES)
    std_output_nonlinearity: str = setting("linear", "That of its output.", choices=NONLINEARITIES)
    std_parameterization: str = setting(
        "exp", "What turns the raw spread into a deviation.", choices=("exp", "softplus")
    )

    def idle_options(self) -> dict[str, str]:
        """Those that its other options leave unread, with the reason."""
        idle = {}
        if self.std_share_network:
            idle["adaptive_std"] = "beside std_share_network"
        if self.std_share_network or self.adaptive_std:
            idle["learn_std"] = "on a deviation that a network gives"
        if self.std_share_network or not self.adaptive_std:
            names = "std_hidden_sizes", "std_hidden_nonlinearity", "std_output_nonlinearity"
            idle |= dict.fromkeys(names, "unless the deviation has an MLP of its own")
        return idle

    def count_weights(self, inputs: int, outputs: int) -> int:
        spread = dense_weights(inputs, *self.std_hidden_sizes, outputs) if self.adaptive_std else 0
        return dense_weights(inputs, *self.hidden_sizes, outputs) + spread


@dataclasses.dataclass(frozen=True, kw_only=True)
class PolicySettings(GaussianSettings):
    name: str | None = setting(None, _NAME)


@dataclasses.dataclass(frozen=True, kw_only=True)
class BaselineSettings(_MlpSettings):
    kind: str = setting(
        "LinearFeatureBaseline", "Or --baseline: its class.", choices=list(BASELINE_OPTIONS)
    )
    name: str | None = setting(None, _NAME)
    reg_coeff: float = setting(1e-5, "Linear: the ridge.", low=0)
    features: tuple[str, ...] = setting(
        ("observations",),
        "LinearMultiFeatureBaseline: observations, and for te_ppo tasks, latents.",
    )
    normalize_inputs: bool = setting(True, "MLPs: standardise observations by each batch.")
    normalize_outputs: bool = setting(True, "Gaussian: standardise returns by each batch.")
    use_trust_region: bool = setting(True, "Gaussian: limit each fit's KL divergence.")
    max_kl_step: float = setting(0.01, "Gaussian: that limit.", low=0)
    subsample_factor: float = setting(1.0, "Gaussian: the share of steps to fit.", low=1e-9, high=1)
    optimizer: OptimizerSettings = dataclasses.field(default_factory=OptimizerSettings)

    @property
    def is_linear(self) -> bool:
        return self.kind.startswith("Linear")

    @property
    def has_constraint(self) -> bool:
        return self.kind == "GaussianMLPBaseline" and self.use_trust_region

    @property
    def optimizer_kind(self) -> str:
        own = "PenaltyLBFGSOptimizer" if self.has_constraint else "LBFGSOptimizer"
        return self.optimizer.kind or own
