"""The settings of VPG, PPO, TRPO, REPS and task embedding, under garage's names and defaults."""

import dataclasses
import operator
import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from gymnasium.spaces import Box, Discrete

from tf_curiosity.algorithms.garage.settings import (
    EPOCHS_HELP,
    MAX_UNITS,
    NONLINEARITIES,
    TASKS_HELP,
    GarageSettings,
)
from tf_curiosity.config.optimizers import BASE_EPS, CONSTRAINED, OptimizerSettings
from tf_curiosity.config.settings import as_text, redefault, setting
from tf_curiosity.config.training import ENV_HELP, dense_weights
from tf_curiosity.envs.spaces import Spaces, flat_size, summarise
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import UserError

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
MAX_HORIZON = 100_000
_MAX_LINEAR_INPUTS = 2048  # A fit takes time that is cubic in them.
_BYTES_OF_A_CELL = 64  # in all the grids of an update
_SHORTEST_MEAN_EPISODE = 8
_OPTIMIZERS = "optimizer", "inference_optimizer", "baseline.optimizer"
_GAUSSIANS = "policy", "encoder", "inference"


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
        default = "PenaltyLBFGSOptimizer" if self.has_constraint else "LBFGSOptimizer"
        return self.optimizer.kind or default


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
        optimizer = [] if baseline.is_linear else ["optimizer"]
        options = "kind", *BASELINE_OPTIONS[baseline.kind], *optimizer
        if stray := self.changed_in("baseline", besides=options):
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

    @property
    def optimizer_kind(self) -> str:
        return self.optimizer.kind or "FirstOrderOptimizer"

    def changed_in(self, group: str, besides: tuple[str, ...] = ()) -> list[str]:
        flags = {name: name.split(".") for name in self.by_flag()}
        return self.changed(*(k for k, p in flags.items() if p[0] == group and p[1] not in besides))

    @property
    def total_steps(self) -> int:
        """By epochs it is the least, as each plays its episodes to their ends."""
        return self.num_timesteps or self.n_epochs * self.batch_size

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
        inputs, outputs = flat_size(spaces.observation_space), flat_size(spaces.action_space)
        sizes = () if self.baseline.is_linear else self.baseline.hidden_sizes
        return {
            "--policy.hidden_sizes": self.policy.count_weights(inputs, outputs),
            "--baseline.hidden_sizes": dense_weights(inputs, *sizes),
        }

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        groups = {flag.rpartition(".")[0] for flag in self.by_flag()}
        for name in groups & {*_OPTIMIZERS, *_GAUSSIANS}:
            options = operator.attrgetter(name)(self).idle_options()
            idle |= {f"{name}.{option}": why for option, why in options.items()}
        if not self.baseline.use_trust_region:
            idle["baseline.max_kl_step"] = "without a trust region"
        return idle

    def warnings(self, spaces: Spaces) -> list[str]:
        warnings, limit = super().warnings(spaces), self.environment().spaces().time_limit
        if 0 < limit < self.max_episode_steps:
            warnings.append(
                f"the task ends after {limit} steps, so padding its episodes to "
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

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if not self.center_adv:
            idle["lone_episode"] = "on advantages that are not centred"
        if self.optimizer_kind not in CONSTRAINED:
            idle["max_kl_step"] = f"with {self.optimizer_kind}, which takes no constraint"
        return idle


@dataclasses.dataclass(frozen=True, kw_only=True)
class PpoSettings(PolicyGradientSettings):
    """With `pg_loss` and `optimizer`, these describe any NPO."""

    pg_loss: str = setting(
        "surrogate_clip", "The objective.", choices=("vanilla", "surrogate", "surrogate_clip")
    )
    entropy_method: str = setting(
        "no_entropy",
        "max adds the entropy to the rewards, and regularized to the objective.",
        choices=("no_entropy", "max", "regularized"),
    )
    use_neg_logli_entropy: bool = setting(False, "Estimate the entropy as -log π(a).")
    stop_entropy_gradient: bool = setting(False, "Let no gradient pass through the entropy.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.entropy_method == "max" and (self.center_adv or not self.stop_entropy_gradient):
            raise UserError(
                "garage refuses --entropy_method=max with centred advantages or the entropy's "
                "gradient; add --center_adv=0 --stop_entropy_gradient."
            )
        if self.entropy_method == "no_entropy" and self.policy_ent_coeff:
            raise UserError(
                "--policy_ent_coeff needs an --entropy_method; give max or regularized."
            )

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if self.pg_loss != "surrogate_clip":
            idle["lr_clip_range"] = f"with --pg_loss={self.pg_loss}"
        if self.entropy_method == "no_entropy":
            names = "use_softplus_entropy", "use_neg_logli_entropy"
            idle |= dict.fromkeys(names, "but on the log, with --entropy_method=no_entropy")
            idle["stop_entropy_gradient"] = "with --entropy_method=no_entropy"
        return idle


@dataclasses.dataclass(frozen=True, kw_only=True)
class _OneStep(OptimizerSettings):
    batch_size: int = redefault(OptimizerSettings, "batch_size", 0)
    max_optimization_epochs: int = redefault(OptimizerSettings, "max_optimization_epochs", 1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class VpgSettings(PpoSettings):
    pg_loss: str = redefault(PpoSettings, "pg_loss", "vanilla")
    optimizer: _OneStep = dataclasses.field(default_factory=_OneStep)


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrpoSettings(PpoSettings):
    pg_loss: str = redefault(PpoSettings, "pg_loss", "surrogate")
    gae_lambda: float = redefault(PpoSettings, "gae_lambda", 0.98)
    kl_constraint: str = setting(
        "hard", "Conjugate gradient, or L-BFGS with a penalty.", choices=("hard", "soft")
    )

    @property
    def optimizer_kind(self) -> str:
        hard = self.kl_constraint == "hard"
        return self.optimizer.kind or (
            "ConjugateGradientOptimizer" if hard else "PenaltyLBFGSOptimizer"
        )

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = {"kl_constraint": "beside --optimizer"} if self.optimizer.kind else {}
        return super().idle_flags(spaces) | idle


@dataclasses.dataclass(frozen=True, kw_only=True)
class _FiftyIterations(OptimizerSettings):
    max_opt_itr: int = redefault(OptimizerSettings, "max_opt_itr", 50)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _DualOptimizer:
    maxiter: int = setting(50, "L-BFGS's iterations on the dual.", low=1, high=10**9)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RepsSettings(EpisodicSettings):
    ignored = (
        *EpisodicSettings.ignored,
        *("gae_lambda", "center_adv", "positive_adv"),
    )

    epsilon: float = setting(
        0.5, "The bound on the relative entropy. Without it or --legacy, 0.05.", low=0
    )
    l2_reg_dual: float = setting(0.0, "Weighs η² + 1/η² in the dual.", low=0)
    l2_reg_loss: float = setting(0.0, "Weighs the policy's squared hidden kernels.", low=0)
    optimizer: _FiftyIterations = dataclasses.field(default_factory=_FiftyIterations)
    dual_optimizer: _DualOptimizer = dataclasses.field(default_factory=_DualOptimizer)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.optimizer.check("optimizer", self.optimizer_kind, has_constraint=False)

    @classmethod
    def corrected_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """At garage's bound a few steps get all the weight, and not even CartPole is learnt."""
        return super().corrected_defaults(values) | {"epsilon": 0.05}

    @property
    def optimizer_kind(self) -> str:
        return self.optimizer.kind or "LBFGSOptimizer"

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        unread = (name for name in self.by_flag() if name.startswith("baseline."))
        return super().idle_flags(spaces) | dict.fromkeys(unread, "here, as REPS fits no baseline")

    def _check_inputs(self, count: int) -> None:
        """It fits no baseline."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class _TenEpochs(OptimizerSettings):
    max_optimization_epochs: int = redefault(OptimizerSettings, "max_optimization_epochs", 10)


@dataclasses.dataclass(frozen=True, kw_only=True)
class TePpoSettings(PolicyGradientSettings):
    original_forms: ClassVar[Mapping[str, object]] = {
        **PolicyGradientSettings.original_forms,
        "task_label": "previous",
        "policy_latent": "mean",
    }
    path_arrays = ("observations", "tasks", "latents")

    env: str = setting("Pendulum-v1", ENV_HELP)
    tasks: str = setting("[{}]", TASKS_HELP)
    task_label: str = setting(
        "own",
        "Tell the encoder an episode's own task, or the previous episode's, as garage does.",
        choices=("own", "previous"),
    )
    policy_latent: str = setting(
        "drawn",
        "The policy's latent in the loss: the one that it acted on, or as in garage the mean.",
        choices=("drawn", "mean"),
    )
    latent_length: int = setting(2, "The size of a task's embedding.", low=1, high=1024)
    inference_window: int = setting(6, "Observations that inference reads.", low=1, high=1024)
    encoder: GaussianSettings = dataclasses.field(default_factory=GaussianSettings)
    inference: GaussianSettings = dataclasses.field(default_factory=GaussianSettings)

    gae_lambda: float = redefault(PolicyGradientSettings, "gae_lambda", 0.98)
    policy_ent_coeff: float = setting(1e-3, "Weighs -log π(a) among the rewards.")
    encoder_ent_coeff: float = setting(1e-3, "As in garage, it only shifts the logged loss.")
    inference_ce_coeff: float = setting(1e-3, "Weighs inference's cross entropy against those.")
    stop_ce_gradient: bool = setting(False, "Keep that term's gradient from the encoder.")
    optimizer: _TenEpochs = dataclasses.field(default_factory=_TenEpochs)
    inference_optimizer: _TenEpochs = dataclasses.field(default_factory=_TenEpochs)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.tasks:
            raise UserError("--tasks is empty; give a JSON list with an object for each task.")
        kind = self.inference_optimizer_kind
        self.inference_optimizer.check("inference_optimizer", kind, has_constraint=False)

    @property
    def inference_optimizer_kind(self) -> str:
        return self.inference_optimizer.kind or "FirstOrderOptimizer"

    def environment(self) -> EnvironmentSpec:
        return super().environment().with_options(task_label=self.task_label)

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        if not isinstance(spaces.action_space, Box):
            actions = summarise(spaces)["actions"]
            raise UserError(f"--env={self.env!r} has actions in {actions}; choose one with a Box.")
        super().check_fit(spaces, available_bytes)
        if self.inference_window >= self.horizon():
            raise UserError(
                f"--inference_window={self.inference_window} does not fit in an episode of "
                f"{self.horizon()} steps; give a smaller one."
            )

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        window = self.inference_window * flat_size(spaces.observation_space)
        return super().count_weights(spaces) | {
            "--encoder.hidden_sizes": self.encoder.count_weights(1, self.latent_length),
            "--inference.hidden_sizes": self.inference.count_weights(window, self.latent_length),
        }

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if self.encoder_ent_coeff:
            idle["encoder_ent_coeff"] = "but on the logged loss, as in garage"
        if len(self.task_list()) == 1:
            idle |= dict.fromkeys(("task_label", "sample_strategy"), "with one task")
        return idle
