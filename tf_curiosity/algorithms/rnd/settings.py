"""RND's settings, under the names and defaults of the original's `run_atari.py`.

Its forks inherit them, and change some defaults.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from tf_curiosity.config.on_policy import OnPolicySettings
from tf_curiosity.config.settings import setting
from tf_curiosity.config.training import ENV_HELP
from tf_curiosity.envs.spaces import Spaces, flat_size, is_picture
from tf_curiosity.errors import UserError
from tf_curiosity.process.ranks import ranks

WARM_UP_BATCH = 128

NUM_ENV_HELP = "Environments played side by side."
MAX_ENVS = 65536
POLICY_HELP = "With a GRU or without."
POLICIES = "rnn", "cnn"
PROPORTION = "proportion_of_exp_used_for_predictor_update"
PROPORTION_HELP = "The share of steps that the bonus trains on."
GAMMA_EXT_HELP = "The discount of the game's reward."

_PICTURE_FEATURES = 2304  # of Atari's; the convolutions shrink others about as far
WIDTHS = {"small": 1, "normal": 2, "large": 4}


@dataclasses.dataclass(frozen=True, kw_only=True)
class DualValueSettings(OnPolicySettings):
    """Of RND's agent, whatever its bonus."""

    aliases: ClassVar[Mapping[str, str]] = {"lambda": "lam", "env_name": "env", "log_dir": "logdir"}
    rollout_flags = ("num_env", "nsteps")
    original_forms: ClassVar[Mapping[str, object]] = {
        **OnPolicySettings.original_forms,
        "max_grad_norm": 0.0,
    }

    # Environments
    env: str = setting("MontezumaRevengeNoFrameskip-v4", ENV_HELP)
    num_env: int = setting(32, NUM_ENV_HELP, low=1, high=MAX_ENVS)

    # Networks
    policy: str = setting("rnn", POLICY_HELP, choices=POLICIES)
    policy_size: str = setting(
        "normal",
        "Multiplies hidsize, memsize and the bonus's hidden layers by 1, 2 or 4.",
        choices=tuple(WIDTHS),
    )
    hidsize: int = setting(128, "Units at the end of the policy's trunk.", low=1, high=2048)
    memsize: int = setting(128, "Units of the GRU.", low=1, high=1024)
    extrahid: bool = setting(True, "Put a residual layer before the action and value heads.")
    rec_gate_init: float = setting(0.0, "The initial bias of the GRU's gates.")

    # Bonus
    proportion_of_exp_used_for_predictor_update: float = setting(
        1.0, PROPORTION_HELP, low=0, high=1
    )
    update_ob_stats_from_random_agent: bool = setting(
        True, "Before training, estimate the observation statistics from random play."
    )
    warmup_steps: int = setting(
        6400, "Steps of that random play in every environment.", low=0, high=10**9
    )
    update_ob_stats_independently_per_gpu: bool = setting(
        False, "Each rank keeps observation statistics of its own."
    )

    # Advantages
    gamma: float = setting(0.99, "The discount of the bonus.", low=0, high=1)
    gamma_ext: float = setting(0.99, GAMMA_EXT_HELP, low=0, high=1)
    lam: float = setting(0.95, "GAE's lambda.", low=0, high=1)
    use_news: bool = setting(False, "End the bonus's returns where an episode ends.")
    int_coeff: float = setting(1.0, "The weight of the bonus's advantages.")
    ext_coeff: float = setting(2.0, "The weight of the game's advantages.")
    norm_adv: bool = setting(
        False,
        "Standardise each rollout's advantages. With it, --int_coeff=0 gives a fair control, "
        "which does not learn the bonus's value either.",
    )

    # PPO
    nsteps: int = setting(128, "Steps of every environment in a rollout.", low=1, high=16384)
    nepochs: int = setting(4, "Passes over each rollout.", low=1, high=1000)
    nminibatches: int = setting(4, "Minibatches in a pass; must divide num_env.", low=1)
    lr: float = setting(1e-4, "Adam's learning rate.", low=0)
    cliprange: float = setting(0.1, "PPO's clip on the probability ratio.", low=0)
    ent_coef: float = setting(0.001, "The weight of the entropy.", low=0)
    vf_coef: float = setting(1.0, "The weight of the value loss.", low=0)
    max_grad_norm: float = setting(
        0.0, "Limits the gradient's global norm; 0 for no limit.", low=0, none=0.0
    )

    # Accepted so that old command lines run
    update_ob_stats_every_step: bool = setting(False, "Must be 0: the original crashes with 1.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_env % self.nminibatches:
            raise UserError(
                f"--num_env={self.num_env} is not a multiple of --nminibatches="
                f"{self.nminibatches}; change one, as a minibatch holds whole environments."
            )
        if self.encoder and not self.policy_takes_encoder():
            raise UserError("--encoder is for plain rnd, and not for its forks; leave it out.")
        if self.update_ob_stats_every_step:
            raise UserError(
                "--update_ob_stats_every_step=1 crashes the original, so there is nothing to "
                "reproduce; leave it at 0."
            )

    @property
    def width(self) -> int:
        return WIDTHS[self.policy_size]

    @property
    def fits_bonus_value(self) -> bool:
        """The original always does. In a control, that loss drowns the policy's in their body."""
        return not (self.norm_adv and self.int_coeff == 0)

    @property
    def random_steps(self) -> int:
        return self.warmup_steps if self.update_ob_stats_from_random_agent else 0

    def atari_pipeline(self) -> tuple[str, dict[str, Any]]:
        return "rnd_atari", {"frame_stack": 4, "sticky_probability": 0.25}

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        space, hidden = spaces.observation_space, self.width * self.hidsize
        state = self.width * self.memsize if self.policy == "rnn" else 448
        inputs = _PICTURE_FEATURES if is_picture(space) else flat_size(space) + hidden
        return {
            "--hidsize": hidden * (inputs + 3 * state),
            "--memsize": state * (5 * state + flat_size(spaces.action_space)),
            "--policy_size": 256 * self.width * inputs,
        }

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if self.policy == "cnn":
            idle |= dict.fromkeys(
                ("memsize", "rec_gate_init"), "with --policy=cnn, which has no GRU"
            )
        if self.warmup_steps and not self.random_steps:
            idle["warmup_steps"] = "with these settings, which have no warm-up"
        if 0 < self.random_steps < WARM_UP_BATCH - 1:
            idle["warmup_steps"] = f"this low, as only whole batches of {WARM_UP_BATCH} count"
        if max(self.num_ranks, ranks().count) == 1:
            idle["update_ob_stats_independently_per_gpu"] = "on one rank"
        return idle | self.idle_with_own_bonus(PROPORTION, "update_ob_stats_independently_per_gpu")


@dataclasses.dataclass(frozen=True, kw_only=True)
class DistillationSettings(DualValueSettings):
    """With a target and a predictor."""

    dynamics_bonus: bool = setting(
        False, "Predict the next frame's features from the observation before and the action."
    )

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        return super().idle_flags(spaces) | self.idle_with_own_bonus("dynamics_bonus")


@dataclasses.dataclass(frozen=True, kw_only=True)
class RndSettings(DistillationSettings):
    original_forms: ClassVar[Mapping[str, object]] = {
        **DistillationSettings.original_forms,
        "meta_rl_timing": "legacy",
        "step_counts": "legacy",
    }

    meta_rl: bool = setting(False, "Show the policy the previous action and reward.")
    meta_rl_timing: str = setting(
        "aligned",
        "That fork's legacy timing shows an update the very action that it scores.",
        choices=("aligned", "legacy"),
    )
    step_prediction: bool = setting(
        False, "Shift the predictor's target, so that frames late in an episode keep a bonus."
    )
    step_counts: str = setting(
        "exact",
        "Count an episode's steps as that fork does, a rollout too high, or exactly.",
        choices=("legacy", "exact"),
    )
    step_network: str = setting(
        "none",
        "Its network that estimates the count, and changes nothing else. There it is untrained.",
        choices=("none", "untrained", "trained"),
    )

    def policy_takes_encoder(self) -> bool:
        return not self.step_prediction

    @property
    def reads_previous_step(self) -> bool:
        """The original's GRU ignores both inputs."""
        return self.meta_rl and not (self.legacy and self.policy == "rnn")

    @property
    def shifts_target(self) -> bool:
        """The original does so for the GRU alone."""
        other_bonus = self.dynamics_bonus or self.bonus
        return self.step_prediction and not (other_bonus or (self.legacy and self.policy == "cnn"))

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if not self.reads_previous_step:
            idle |= {"meta_rl": "on the GRU under --legacy", "meta_rl_timing": "without --meta_rl"}
        if not self.shifts_target:
            why = "with --dynamics_bonus or --bonus, nor on the CNN under --legacy"
            idle["step_prediction"] = why
            reason = why if self.step_prediction else "without --step_prediction"
            idle |= dict.fromkeys(("step_counts", "step_network"), reason)
        return idle
