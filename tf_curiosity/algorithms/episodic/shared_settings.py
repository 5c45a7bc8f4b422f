"""The settings that garage's on-policy algorithms share, under its names and defaults."""

import dataclasses
import operator
import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from gymnasium.spaces import Discrete

from tf_curiosity.algorithms.episodic.part_settings import (
    BASELINE_OPTIONS,
    CATEGORICAL_OPTIONS,
    BaselineSettings,
    PolicySettings,
)
from tf_curiosity.config.garage import EPOCHS_HELP, GarageSettings
from tf_curiosity.config.optimizers import BASE_EPS, CONSTRAINED, OptimizerSettings
from tf_curiosity.config.settings import as_text, setting
from tf_curiosity.config.training import ENV_HELP, dense_weights
from tf_curiosity.envs.spaces import Spaces, flat_size
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import UserError

MAX_HORIZON = 100_000
_MAX_LINEAR_INPUTS = 2048  # A fit takes time that is cubic in them.
_BYTES_OF_A_CELL = 64  # in all the grids of an update
_SHORTEST_MEAN_EPISODE = 8
_OPTIMIZERS = "optimizer", "inference_optimizer", "baseline.optimizer"
_GAUSSIANS = "policy", "encoder", "inference"


@dataclasses.dataclass(frozen=True, kw_only=True)
class EpisodicSettings(GarageSettings):
    aliases: ClassVar[Mapping[str, str]] = {
        **GarageSettings.aliases,
        **{name: f"{name}.kind" for name in ("baseline", *_OPTIMIZERS)},
    }
    retired: ClassVar[Mapping[str, str]] = {
        **GarageSettings.retired,
        **{f"{k}_args": f"give each apart, as --{k}.NAME=VALUE." for k in _OPTIMIZERS},
        "dual_optimizer_args": "it has only --dual_optimizer.maxiter.",
    }
    ignored: ClassVar[tuple[str, ...]] = ("scope", "fixed_horizon")
    path_arrays: ClassVar[tuple[str, ...]] = ("observations",)  # what a baseline may read

    env: str = setting("CartPole-v1", ENV_HELP)
    max_episode_steps: int = setting(
        0,
        "Or --max_episode_length: what episodes are cut and padded to; 0 for the task's limit.",
        low=0,
    )
    n_epochs: int = setting(100, EPOCHS_HELP, low=1, high=10**9)
    batch_size: int = setting(4000, "The least agent steps of an epoch.", low=1, high=10**7)

    policy: PolicySettings = dataclasses.field(default_factory=PolicySettings)
    baseline: BaselineSettings = dataclasses.field(default_factory=BaselineSettings)
    optimizer: OptimizerSettings = dataclasses.field(default_factory=OptimizerSettings)

    gae_lambda: float = setting(1.0, "GAE's λ.", low=0, high=1)
    center_adv: bool = setting(True, "Standardise advantages, for each time step apart.")
    positive_adv: bool = setting(False, "Shift them so that the least is just over 0.")
    scope: str = setting("", "No effect, as in garage.")
    fixed_horizon: bool = setting(False, "No effect, as in garage.")

    def __post_init__(self) -> None:
        super().__post_init__()
        baseline = self.baseline
        for flag, name in ("policy", self.policy.name), ("baseline", baseline.name):
            if name is not None and not name.isidentifier():
                raise UserError(f"--{flag}.name={name!r} is not valid; use letters, digits and _.")
        own = (
            "kind",
            *BASELINE_OPTIONS[baseline.kind],
            *([] if baseline.is_linear else ["optimizer"]),
        )
        if stray := self.changed_in("baseline", besides=own):
            raise UserError(
                f"--{stray[0]} is no option of {baseline.kind}; leave it out, or choose another "
                "--baseline."
            )
        if not baseline.features or not set(baseline.features) <= set(self.path_arrays):
            raise UserError(
                f"--baseline.features={as_text(baseline.features)!r} is not valid; choose from: "
                f"{', '.join(self.path_arrays)}."
            )
        kind = baseline.optimizer_kind
        baseline.optimizer.check("baseline.optimizer", kind, baseline.has_constraint)

    @classmethod
    def corrected_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        by_differences = (
            k for k in _OPTIMIZERS if values.get(f"{k}.hvp_approach") == "FiniteDifferenceHVP"
        )
        return {f"{group}.base_eps": BASE_EPS for group in by_differences}

    def changed_in(self, group: str, besides: tuple[str, ...] = ()) -> list[str]:
        flags = {name: name.split(".") for name in self.by_flag()}
        return self.changed(*(k for k, p in flags.items() if p[0] == group and p[1] not in besides))

    def iterations_left(self, env_steps: int, iterations: int, steps_each: int) -> int:
        if self.num_timesteps:
            return super().iterations_left(env_steps, iterations, steps_each)
        return max(self.n_epochs - iterations, 0)

    def with_epochs(self, n_epochs: int) -> Self:
        return dataclasses.replace(self, n_epochs=n_epochs, num_timesteps=0)

    def environment(self) -> EnvironmentSpec:
        spec = super().environment()
        return spec.with_options(
            max_episode_steps=self.max_episode_steps or spec.spaces().time_limit
        )

    def horizon(self) -> int:
        """garage's `max_episode_length`."""
        horizon = self.environment().options["max_episode_steps"]
        if not 0 < horizon <= MAX_HORIZON:
            limit = f"a time limit of {horizon:,}" if horizon else "no time limit"
            raise UserError(
                f"--env={self.env!r} has {limit}, and every episode is padded to that; give a "
                f"--max_episode_length from 1 to {MAX_HORIZON:,}."
            )
        return horizon

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        super().check_fit(spaces, available_bytes)
        inputs, horizon = flat_size(spaces.observation_space), self.horizon()
        self._check_inputs(inputs)
        if isinstance(spaces.action_space, Discrete) and (
            stray := self.changed_in("policy", besides=CATEGORICAL_OPTIONS)
        ):
            raise UserError(
                f"--{stray[0]} is for a Gaussian policy, but --env={self.env!r} has discrete "
                "actions; leave it out."
            )
        steps = self.batch_size + horizon
        cells = (self.batch_size / _SHORTEST_MEAN_EPISODE + 1) * horizon
        if (needed := 32 * steps * inputs + _BYTES_OF_A_CELL * cells) > available_bytes:
            raise UserError(
                f"--batch_size={self.batch_size} with --max_episode_length={horizon} may need "
                f"{needed / 1e9:,.0f} GB, but this machine has {available_bytes / 1e9:,.0f} GB; "
                "lower one of them."
            )

    def check_new_run(self, spaces: Spaces, available_bytes: int) -> None:
        super().check_new_run(spaces, available_bytes)
        names = self.policy.name or "", self.baseline.name or self.baseline.kind, "Inference"
        if len(set(names)) < len(names) or (
            not names[0] and re.fullmatch(r"\w+MLP\w*Policy", names[1])
        ):
            raise UserError(
                "--policy.name and --baseline.name start log columns; make them differ from each "
                "other, and from Inference."
            )

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        seen, taken = flat_size(spaces.observation_space), flat_size(spaces.action_space)
        sizes = () if self.baseline.is_linear else self.baseline.hidden_sizes
        return {
            "--policy.hidden_sizes": self.policy.count_weights(seen, taken),
            "--baseline.hidden_sizes": dense_weights(seen, *sizes),
        }

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        for name in {flag.rpartition(".")[0] for flag in self.by_flag()} & {
            *_OPTIMIZERS,
            *_GAUSSIANS,
        }:
            options = operator.attrgetter(name)(self).idle_options()
            idle |= {f"{name}.{option}": why for option, why in options.items()}
        if not self.baseline.use_trust_region:
            idle["baseline.max_kl_step"] = "without a trust region"
        return idle

    def warnings(self, spaces: Spaces) -> list[str]:
        warnings, own = super().warnings(spaces), self.environment().spaces().time_limit
        if 0 < own < self.max_episode_steps:
            warnings.append(
                f"the task ends after {own} steps, so padding its episodes to "
                f"{self.max_episode_steps} only changes the results."
            )
        return warnings

    def _check_inputs(self, count: int) -> None:
        if self.baseline.is_linear and not self.script_networks and count > _MAX_LINEAR_INPUTS:
            raise UserError(
                f"--env={self.env!r} has observations of {count:,} numbers, and a linear baseline "
                f"takes {_MAX_LINEAR_INPUTS:,}; add --baseline=ContinuousMLPBaseline."
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class PolicyGradientSettings(EpisodicSettings):
    original_forms: ClassVar[Mapping[str, object]] = {
        **EpisodicSettings.original_forms,
        "lone_episode": "zeroed",
    }

    lone_episode: str = setting(
        "centred",
        "The advantages of a minibatch of one episode are centred over its steps, or as in garage "
        "for each step apart, which leaves none.",
        choices=("centred", "zeroed"),
    )
    lr_clip_range: float = setting(0.01, "Clips the likelihood ratio to 1 ± this.", low=0)
    max_kl_step: float = setting(0.01, "The mean KL that a constrained optimizer allows.", low=0)
    policy_ent_coeff: float = setting(0.0, "Weighs the policy's entropy.")
    use_softplus_entropy: bool = setting(False, "Pass entropies through a softplus.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.optimizer.check("optimizer", self.optimizer_kind, has_constraint=True)

    @property
    def optimizer_kind(self) -> str:
        return self.optimizer.kind or "FirstOrderOptimizer"

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if not self.center_adv:
            idle["lone_episode"] = "on advantages that are not centred"
        if self.optimizer_kind not in CONSTRAINED:
            idle["max_kl_step"] = f"with {self.optimizer_kind}, which takes no constraint"
        return idle
