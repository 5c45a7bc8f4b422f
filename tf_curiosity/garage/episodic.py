"""garage's on-policy algorithms for scripts."""

import inspect
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import scipy.optimize
import tensorflow as tf

from tf_curiosity.algorithms.garage.episodic.assembly import BASELINES, build_networks
from tf_curiosity.algorithms.garage.episodic.settings import EpisodicSettings
from tf_curiosity.config.optimizers import plain_options
from tf_curiosity.envs.spaces import Spaces, summarise
from tf_curiosity.errors import UserError
from tf_curiosity.execution.graphs import blank_observations
from tf_curiosity.garage.algo import Algo, as_flag_values, is_rebuilt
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
from tf_curiosity.training.agent import Networks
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
        self._networks: Networks = {"policy": policy}
        super().__init__(**{**self._defaults, **_optimizer_flags(flags)})

    def _parts(self) -> dict[str, Any]:
        return _with_encoder(self._networks) | {"baseline": self._baseline}

    def _describe(self, parts: Mapping[str, Any]) -> dict[str, object]:
        if "baseline" not in parts or not (kind := _kind_of(self._baseline)):
            return super()._describe({k: part for k, part in parts.items() if k != "baseline"})
        name = {} if self._baseline.name == kind else {"baseline.name": self._baseline.name}
        return super()._describe(parts) | {"baseline": kind} | name

    def _rebuilt_roles(self, settings: EpisodicSettings, spaces: Spaces) -> set[str]:
        twins = _with_encoder(build_networks(settings, spaces, np.random.default_rng(0)))
        inputs = {k: [tf.zeros((2, x.input_size))] for k, x in twins.items() if k != "policy"}
        latents = [tf.zeros((2, twins["encoder"].latent_length))] if "encoder" in twins else []
        inputs["policy"], parts = [blank_observations(spaces), *latents], self._parts()
        rebuilt = {role for role in twins if is_rebuilt(parts[role], twins[role], *inputs[role])}
        return rebuilt | ({"baseline"} if _kind_of(self._baseline) else set())

    def _build_agent(self, settings: EpisodicSettings, spaces: Spaces) -> StochasticAgent:
        if self._policy.spaces_summary != summarise(spaces):
            raise UserError(
                f"the policy was built for {self._policy.spaces_summary}, but the environment has "
                f"{summarise(spaces)}; build it from that environment's spec."
            )
        if self._baseline.input_size not in (None, self._policy.feature_size):
            raise UserError("the baseline was built for other observations; use the policy's spec.")
        return StochasticAgent(
            spaces, settings.normalization(spaces), self._networks, self._baseline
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
        sizes = {"latent_length": inference.latent_length, "inference_window": window}
        super().__init__(env_spec, policy, baseline, **flags | sizes)
        self._networks["inference"] = inference

    @staticmethod
    def get_encoder_spec(task_space: Any, latent_dim: int) -> EmbeddingSpec:
        return EmbeddingSpec(task_space.shape[0], latent_dim)

    @staticmethod
    def get_infer_spec(
        env_spec: Spaces, latent_dim: int, inference_window_size: int
    ) -> EmbeddingSpec:
        size = math.prod(ObservationFormat(env_spec.observation_space).shape)
        return EmbeddingSpec(inference_window_size * size, latent_dim)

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


def _with_encoder(networks: Networks) -> Networks:
    return networks | ({"encoder": networks["policy"].encoder} if "inference" in networks else {})


def _kind_of(baseline: Baseline) -> str | None:
    """The class from which flags build it again. NumPy has no graph, so its methods must tell."""
    for name, kind in BASELINES.items():
        methods = dict(inspect.getmembers(kind, inspect.isfunction))
        inherited = (
            getattr(type(baseline), k, None) is methods[k] for k in methods.keys() - {"__init__"}
        )
        if all(inherited) and as_flag_values(baseline) is not None:
            return name
    return None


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
