"""Curiosity's settings, under the names and defaults of the original's `run.py`."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from tf_curiosity.config.on_policy import OnPolicySettings
from tf_curiosity.config.settings import setting
from tf_curiosity.config.training import ENV_HELP, MAX_STEPS, NUM_TIMESTEPS_HELP
from tf_curiosity.envs.spaces import Spaces, flat_size, is_picture
from tf_curiosity.errors import UserError
from tf_curiosity.features.options import FEATURE_SPACES, check_feature_options


@dataclasses.dataclass(frozen=True, kw_only=True)
class CuriositySettings(OnPolicySettings):
    aliases: ClassVar[Mapping[str, str]] = {
        "lambda": "lam",
        "ent_coef": "ent_coeff",
        "normrew": "norm_rew",
        "normadv": "norm_adv",
        "env_name": "env",
        "log_dir": "logdir",
    }
    rollout_flags = ("envs_per_process", "nsteps_per_seg")
    ignored = "nlumps", "exp_name"

    num_timesteps: int = setting(10**8, NUM_TIMESTEPS_HELP, low=1, high=MAX_STEPS)

    # Environments
    env: str = setting("BreakoutNoFrameskip-v4", ENV_HELP)
    envs_per_process: int = setting(128, "Environments played side by side.", low=1, high=65536)
    noop_max: int = setting(30, "The most no-ops that start an Atari game.", low=1, high=10**5)
    warmup_steps: int = setting(
        10_000, "Random steps of one environment, which fix the observation statistics.", low=1
    )

    # Networks
    hidsize: int = setting(512, "Units of the hidden layers.", low=1, high=4096)
    feat_dim: int = setting(512, "Features that a trunk gives.", low=1, high=4096)
    policy_layernormalize: bool = setting(False, "Layer-normalise the policy's features.")

    # Bonus
    feat_learning: str = setting(
        "none",
        "The feature space: random, inverse dynamics, a VAE (spherical or not), or pixels.",
        choices=FEATURE_SPACES,
    )
    layernorm: bool = setting(False, "Layer-normalise the feature space.")
    features_shared_with_policy: bool = setting(False, "Take the features from the policy's trunk.")
    dyn_from_pixels: bool = setting(False, "Give the dynamics a trunk of its own.")

    # Advantages
    int_coeff: float = setting(1.0, "The weight of the bonus.")
    ext_coeff: float = setting(0.0, "The weight of the game's reward.")
    norm_rew: bool = setting(True, "Divide rewards by the deviation of their discounted sum.")
    gamma: float = setting(0.99, "The discount.", low=0, high=1)
    lam: float = setting(0.95, "GAE's lambda.", low=0, high=1)
    use_news: bool = setting(False, "End returns where an episode ends.")
    norm_adv: bool = setting(True, "Standardise each rollout's advantages.")

    # PPO
    nsteps_per_seg: int = setting(128, "Steps of every environment a rollout.", low=1, high=16384)
    nepochs: int = setting(3, "Passes over each rollout.", low=1, high=1000)
    nminibatches: int = setting(8, "Minibatches in a pass; more if any remainder is left.", low=1)
    lr: float = setting(1e-4, "Adam's learning rate.", low=0)
    cliprange: float = setting(0.1, "PPO's clip on the probability ratio.", low=0)
    ent_coeff: float = setting(0.001, "The weight of the entropy.", low=0)

    # Accepted so that old command lines run
    env_kind: str = setting("atari", "Must be atari; --env takes any environment.")
    nsegs_per_env: int = setting(1, "Must be 1: the original crashes with more.", low=1)
    nlumps: int = setting(1, "No effect: environments always step while the policy acts.", low=1)
    exp_name: str = setting("", "No effect, as in the original.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.env_kind.lower() != "atari":
            raise UserError(
                f"--env_kind={self.env_kind!r} is not available: Mario, two-player Pong and "
                "Roboschool need assets that cannot be shipped; give any Gymnasium environment "
                "as --env=module:Id."
            )
        if self.nsegs_per_env > 1:
            raise UserError(
                f"--nsegs_per_env={self.nsegs_per_env} crashes the original, so there is nothing "
                "to reproduce; for longer rollouts raise --nsteps_per_seg."
            )
        check_feature_options(
            self.feat_learning,
            self.feat_dim,
            self.layernorm,
            self.dyn_from_pixels,
            self.features_shared_with_policy,
        )

    def atari_pipeline(self) -> tuple[str, dict[str, Any]]:
        return "curiosity_atari", {"noop_max": self.noop_max}

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        space, actions = spaces.observation_space, flat_size(spaces.action_space)
        inputs = 0 if is_picture(space) else flat_size(space)
        # Two trunks, the policy's layers, and the dynamics' ten, which each also read the action.
        return {
            "--hidsize": self.hidsize
            * (2 * inputs + 13 * self.hidsize + 11 * actions + 5 * self.feat_dim)
        }

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces) | {"pixel_scaling": "here, as pictures are standardised"}
        if not self.plays_atari:
            idle["noop_max"] = "outside Atari"
        return idle | self.idle_with_own_bonus(
            "feat_learning", "layernorm", "features_shared_with_policy", "dyn_from_pixels"
        )
