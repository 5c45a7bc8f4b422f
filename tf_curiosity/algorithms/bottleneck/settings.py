"""The bottleneck's settings, under the names and defaults of the original's `run_atari.py`."""

import dataclasses
from collections.abc import Mapping
from typing import ClassVar

from tf_curiosity.algorithms.rnd import settings as rnd
from tf_curiosity.config.settings import setting
from tf_curiosity.config.training import ENV_HELP
from tf_curiosity.envs.spaces import Spaces


@dataclasses.dataclass(frozen=True, kw_only=True)
class BottleneckSettings(rnd.DualValueSettings):
    original_forms: ClassVar[Mapping[str, object]] = {
        **rnd.DualValueSettings.original_forms,
        "noise_type": "box",
        "counter": "trainable",
    }
    ignored = "exploration_type", "exp_name"

    env: str = setting("FrostbiteNoFrameskip-v4", ENV_HELP)
    num_env: int = setting(64, rnd.NUM_ENV_HELP, low=1, high=rnd.MAX_ENVS)
    policy: str = setting("cnn", rnd.POLICY_HELP, choices=rnd.POLICIES)
    gamma_ext: float = setting(
        None, f"{rnd.GAMMA_EXT_HELP} Without it: 0.99, or with the GRU 0.999.", low=0, high=1
    )

    # Bonus
    beta: float = setting(0.001, "The weight of the code's KL divergence in the loss.", low=0)
    use_sched: bool = setting(
        False, "Fade the bonus's value loss in over each environment's first 1,000 rewards."
    )
    counter: str = setting(
        "counted",
        "Adam also moves the count of those rewards, as in the original, or it is only counted.",
        choices=("trainable", "counted"),
    )

    # Distractor
    noise_type: str = setting(
        "box", "Boxes of noise on Atari's frames, or none.", choices=("box", "none")
    )
    noise_p: float = setting(0.1, "The share of frames that get them.", low=0, high=1)

    # Accepted so that old command lines run
    exploration_type: str = setting("bottleneck", "No effect, as in the original.")
    exp_name: str = setting("none", "No effect; --logdir names the run's folder.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gamma_ext is None:
            vars(self).update(gamma_ext=0.999 if self.policy == "rnn" else 0.99)

    @property
    def wants_noise(self) -> bool:
        return self.noise_type == "box" and self.noise_p > 0

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces)
        if not self.plays_atari:
            idle |= dict.fromkeys(
                ("noise_type", "noise_p"), "outside Atari, whose frames alone get noise"
            )
        elif self.noise_type == "none":
            idle["noise_p"] = "with --noise_type=none"
        if not self.use_sched:
            idle["counter"] = "without --use_sched"
        return idle | self.idle_with_own_bonus("beta", "use_sched", "counter")
