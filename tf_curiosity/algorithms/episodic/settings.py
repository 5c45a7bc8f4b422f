"""The settings of VPG, PPO, TRPO, REPS and task embedding, where they differ."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from gymnasium.spaces import Box

from tf_curiosity.algorithms.episodic.part_settings import GaussianSettings
from tf_curiosity.algorithms.episodic.shared_settings import (
    EpisodicSettings,
    PolicyGradientSettings,
)
from tf_curiosity.config.garage import TASKS_HELP
from tf_curiosity.config.optimizers import OptimizerSettings
from tf_curiosity.config.settings import redefault, setting
from tf_curiosity.config.training import ENV_HELP
from tf_curiosity.envs.spaces import Spaces, flat_size, summarise
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import UserError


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
        own = {"kl_constraint": "beside --optimizer"} if self.optimizer.kind else {}
        return super().idle_flags(spaces) | own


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
    }
    path_arrays = ("observations", "tasks", "latents")

    env: str = setting("Pendulum-v1", ENV_HELP)
    tasks: str = setting("[{}]", TASKS_HELP)
    task_label: str = setting(
        "own",
        "Tell the encoder an episode's own task, or the previous episode's, as garage does.",
        choices=("own", "previous"),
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
