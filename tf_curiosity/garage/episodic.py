"""garage's on-policy algorithms for scripts."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import keras
import scipy.optimize

from tf_curiosity.algorithms.garage.episodic.settings import EpisodicSettings
from tf_curiosity.config.optimizers import plain_options
from tf_curiosity.envs.spaces import Spaces, summarise
from tf_curiosity.errors import UserError
from tf_curiosity.garage.algo import Algo, describe
from tf_curiosity.garage.parts import require
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.policies.stochastic import (
    CategoricalMLPPolicy,
    EmbeddingSpec,
    GaussianMLPEncoder,
    GaussianMLPPolicy,
    GaussianMLPTaskEmbeddingPolicy,
    StochasticPolicy,
)
from tf_curiosity.training.episodic.agent import StochasticAgent
from tf_curiosity.value_functions.baseline import Baseline

_OPTIMIZERS = "optimizer", "inference_optimizer", "dual_optimizer"


class _Episodic(Algo):
    _defaults: ClassVar[Mapping[str, object]] = {}  # where they are not its ALGO's
    _policies: ClassVar[tuple[type, ...]] = CategoricalMLPPolicy, GaussianMLPPolicy

    def __init__(
        self, env_spec: Spaces, policy: StochasticPolicy, baseline: Baseline, **flags: Any
    ) -> None:
        require("policy", policy, *self._policies)
        require("baseline", baseline, Baseline)
        self._policy, self._baseline = policy, baseline
        described = describe(self._described() | {"baseline": baseline})
        kind = {} if "script_networks" in described else {"baseline": type(baseline).__name__}
        super().__init__(**{**self._defaults, **described, **kind, **_optimizer_flags(flags)})

    def _networks(self) -> dict[str, keras.Model]:
        return {"policy": self._policy}

    def _described(self) -> dict[str, Any]:
        return self._networks()

    def _build_agent(self, settings: EpisodicSettings, spaces: Spaces) -> StochasticAgent:
        if self._policy.spaces_summary != summarise(spaces):
            raise UserError(
                f"the policy was built for {self._policy.spaces_summary}, but the environment has "
                f"{summarise(spaces)}; build it from that environment's spec."
            )
        if self._baseline.input_size not in (None, self._policy.feature_size):
            raise UserError("the baseline was built for other observations; use the policy's spec.")
        return StochasticAgent(
            spaces, settings.normalization(spaces), self._networks(), self._baseline
        )


class VPG(_Episodic):
    _name = "vpg"


class PPO(_Episodic):
    _name = "ppo"


class TRPO(_Episodic):
    _name = "trpo"


class NPO(_Episodic):
    _name = "ppo"
    _defaults: ClassVar[Mapping[str, object]] = {"pg_loss": "surrogate"}


class REPS(_Episodic):
    _name = "reps"


class TEPPO(_Episodic):
    _name, _policies = "te_ppo", (GaussianMLPTaskEmbeddingPolicy,)
    _policy: GaussianMLPTaskEmbeddingPolicy

    def __init__(
        self,
        env_spec: Spaces,
        policy: GaussianMLPTaskEmbeddingPolicy,
        baseline: Baseline,
        *,
        inference: GaussianMLPEncoder,
        **flags: Any,
    ) -> None:
        require("policy", policy, *self._policies)
        require("inference", inference, GaussianMLPEncoder)
        window, rest = divmod(inference.input_size, policy.feature_size)
        if rest or inference.latent_length != policy.encoder.latent_length:
            raise UserError("inference does not fit the policy; build it from get_infer_spec.")
        self._inference = inference
        sizes = {"latent_length": inference.latent_length, "inference_window": window}
        super().__init__(env_spec, policy, baseline, **flags | sizes)

    @staticmethod
    def get_encoder_spec(task_space: Any, latent_dim: int) -> EmbeddingSpec:
        return EmbeddingSpec(task_space.shape[0], latent_dim)

    @staticmethod
    def get_infer_spec(
        env_spec: Spaces, latent_dim: int, inference_window_size: int
    ) -> EmbeddingSpec:
        size = math.prod(ObservationFormat(env_spec.observation_space).shape)
        return EmbeddingSpec(inference_window_size * size, latent_dim)

    def _networks(self) -> dict[str, keras.Model]:
        return {"policy": self._policy, "inference": self._inference}

    def _described(self) -> dict[str, Any]:
        return self._networks() | {"encoder": self._policy.encoder}

    def _build_agent(self, settings: EpisodicSettings, spaces: Spaces) -> StochasticAgent:
        if (count := len(settings.task_list())) != self._policy.encoder.input_size:
            raise UserError(f"the encoder does not read {count} tasks; use get_encoder_spec.")
        return super()._build_agent(settings, spaces)


class TENPO(TEPPO):
    _defaults: ClassVar[Mapping[str, object]] = {
        "gae_lambda": 1,
        **dict.fromkeys(("policy_ent_coeff", "encoder_ent_coeff", "inference_ce_coeff"), 0),
        **dict.fromkeys(("optimizer", "inference_optimizer"), "LBFGSOptimizer"),
    }


def _optimizer_flags(keywords: dict[str, Any]) -> dict[str, Any]:
    """From garage's `optimizer=Class, optimizer_args={...}`."""
    flags = {name: value for name, value in keywords.items() if value is not None}
    if flags.get("dual_optimizer") is scipy.optimize.fmin_l_bfgs_b:  # the only one
        del flags["dual_optimizer"]
    for role in _OPTIMIZERS:
        if role in flags:
            flags[role] = getattr(flags[role], "__name__", flags[role])
        arguments = plain_options(flags.pop(f"{role}_args", {}))
        flags |= {f"{role}.{name}": value for name, value in arguments.items()}
    return flags
