"""The actor-critics' settings, under the names and defaults of the originals' flags."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from gymnasium.spaces import Box

from tf_curiosity.config.actor_critics import ATARI_STEPS, STEPS_HELP, ActorCriticBase
from tf_curiosity.config.kfac import KfacSettings
from tf_curiosity.config.settings import redefault, setting
from tf_curiosity.config.training import ENV_HELP, MAX_STEPS
from tf_curiosity.envs.spaces import Spaces, flat_size, is_picture, summarise
from tf_curiosity.envs.spec import STACKED_TASK, EnvironmentSpec
from tf_curiosity.errors import UserError

MLP, CNN, LATENT = "MLPPolicy", "CNNPolicy", "MLPPolicySeparate"
PIXELS, VOLUMES = "CNNContinuousPolicySeparate", "CNN3ContinuousPolicySeparate"
_SIDES = {PIXELS: (32, 48, 64), VOLUMES: (32,)}

_UPSTREAM = {"algo": "a2c", "lr": 7e-4, "num_stack": 4, "log_interval": 10}
_FORKS = {"algo": "ppo", "lr": 3e-4, "num_stack": 1, "log_interval": 1, "max_episode_steps": 1000}
_OF_PPO = {"value_loss_coef": 1.0, "max_grad_norm": 0.0}  # whatever the original is given
_UNREAD = {
    "a2c": ("ppo_epoch", "batch_size", "clip_param"),
    "ppo": ("alpha",),
    "acktr": ("ppo_epoch", "batch_size", "clip_param", "alpha", "max_grad_norm", "eps"),
}


def _by_model(name: str, description: str, **limits: Any) -> Any:
    defaults = f"{_UPSTREAM[name]}, or {_FORKS[name]} for a Separate policy"
    return setting(None, f"{description} Without it: {defaults}.", **limits)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ActorCriticSettings(ActorCriticBase):
    aliases: ClassVar[Mapping[str, str]] = {
        "env_name": "env",
        "num_frames": "num_timesteps",
        "log_dir": "logdir",
    }
    retired: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("imle", "shared_actor_critic"), "that model is not ported; leave it out."
    )
    original_forms: ClassVar[Mapping[str, object]] = {
        **ActorCriticBase.original_forms,
        "gaussian_entropy": "likelihood",
        "orthogonal": "square",
        "latent_target": "next_row",
        "encoding_filter": "shared",
    }
    ignored = ("model_loss_coef",)
    rollout_flags = "num_processes", "num_steps"

    env: str = setting("PongNoFrameskip-v4", ENV_HELP)
    seed: int = redefault(ActorCriticBase, "seed", 1)
    num_timesteps: int = setting(10**7, STEPS_HELP, low=1, high=MAX_STEPS)
    max_episode_steps: int = setting(
        None, "A time limit beside the task's own. Without it: 1000 for a Separate policy.", low=1
    )
    num_processes: int = setting(16, "Environments.", low=1, high=65536)
    num_steps: int = setting(5, "Steps of each in a rollout.", low=1, high=10**6)
    num_stack: int = _by_model("num_stack", "Observations in a state.", low=1, high=16)
    frame_size: int = setting(
        None,
        "See the task's picture, grey, at this side; 0 for its observations. Without it: 32 for "
        "the Separate CNNs, else 0.",
        low=0,
        high=1024,
    )

    policy: str = setting(
        None,
        "The model. A Separate one brings the forks' PPO. Without it: CNNPolicy for Atari, "
        "MiniGrid or with --frame_size, else MLPPolicy.",
        choices=(MLP, CNN, LATENT, PIXELS, VOLUMES),
    )
    orthogonal: str = setting(
        "full",
        "A CNN's kernels start as in PyTorch 0.2, zero beyond a square, or full.",
        choices=("square", "full"),
    )
    model: bool = setting(False, "MLPPolicySeparate: also train its latent model.")
    latent_target: str = setting(
        "next_step",
        "That predicts its environment's next step, or the batch's next row as in the original.",
        choices=("next_step", "next_row"),
    )
    encoding_filter: str = setting(
        "per_feature",
        "`encode` standardises each feature apart, or all alike as in the original.",
        choices=("per_feature", "shared"),
    )

    algo: str = _by_model("algo", "The learner.", choices=list(_UNREAD))
    lr: float = _by_model("lr", "The learning rate, but for ACKTR.", low=0)
    eps: float = setting(1e-5, "The epsilon of RMSprop and Adam.", low=1e-30)
    alpha: float = setting(0.99, "A2C: RMSprop's decay.", low=0, high=1)
    use_gae: bool = setting(False, "Estimate returns by GAE.")
    tau: float = setting(0.95, "GAE's λ.", low=0, high=1)
    entropy_coef: float = setting(0.01, "Weighs the entropy.")
    gaussian_entropy: str = setting(
        "exact",
        "For Box actions: the original's, a log-likelihood plus a constant, or the true entropy.",
        choices=("likelihood", "exact"),
    )
    value_loss_coef: float = setting(0.5, "Weighs the value's loss; by default 1 for PPO.")
    max_grad_norm: float = setting(
        0.5, "Limits the gradient's global norm; 0, PPO's default, for no limit.", low=0, none=0.0
    )
    ppo_epoch: int = setting(4, "PPO: passes over a rollout.", low=1, high=1000)
    batch_size: int = setting(64, "PPO: a minibatch's steps for each environment.", low=1)
    clip_param: float = setting(0.2, "PPO: clips the ratio.", low=0)
    kfac: KfacSettings = dataclasses.field(default_factory=KfacSettings)

    log_interval: int = _by_model("log_interval", "Updates between rows of the log.", low=1)
    model_loss_coef: float = setting(0.5, "No effect, as in the original with these models.")
    save_interval: int = setting(10, "No effect; see --checkpoint_seconds.")
    save_dir: str = setting("", "No effect: the run folder holds the model.")
    vis_interval: int = setting(100, "No effect; the run folder has TensorBoard's events.")
    no_vis: bool = setting(False, "No effect.")
    no_cuda: bool = setting(False, "Sets --device=cpu.")

    def __post_init__(self) -> None:
        has_pictures = self.plays_atari or self.plays_minigrid or self.frame_size
        self._fill({"policy": CNN if has_pictures else MLP})
        self._fill({"frame_size": 32 if self.policy in _SIDES else 0})
        self._fill({"num_stack": 4} if self.policy == VOLUMES else {})
        self._fill(_FORKS if self.is_fork else _UPSTREAM | {"max_episode_steps": ATARI_STEPS})
        super().__post_init__()
        if self.is_fork and self.algo != "ppo":
            raise UserError(f"--policy={self.policy} trains only by PPO; give --algo=ppo.")
        if self.plays_atari and (self.policy != CNN or self.frame_size):
            raise UserError(f"--env={self.env} needs --policy={CNN}, and no --frame_size.")
        if self.model and self.policy != LATENT:
            raise UserError(f"--model trains a part of --policy={LATENT}; add that.")
        if self.algo == "ppo" and self.steps_per_update < 2:
            raise UserError("PPO needs at least two steps in a rollout; raise --num_steps.")
        if self.policy == LATENT and self.rows_to_next_encoding == self.steps_per_update:
            raise UserError("--model needs two steps of each environment; raise --num_steps.")

    @property
    def rows_to_next_encoding(self) -> int:
        """In a batch whose slower axis is time."""
        return self.num_processes if self.model and self.latent_target == "next_step" else 1

    def forced_forms(self) -> dict[str, Mapping[str, object]]:
        forms = super().forced_forms()
        if self.legacy and self.algo == "ppo":
            forms["legacy"] = {**self.original_forms, **_OF_PPO}
        return forms | ({"no_cuda": {"device": "cpu"}} if self.no_cuda else {})

    @classmethod
    def implied_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        is_ppo = values["algo"] == "ppo" or str(values["policy"]).endswith("Separate")
        return super().implied_defaults(values) | (_OF_PPO if is_ppo else {})

    @property
    def clips_actions(self) -> bool:
        """Upstream hands a task actions beyond its bounds."""
        return self.is_fork or self.action_scaling == "auto"

    @property
    def is_fork(self) -> bool:
        return self.policy.endswith("Separate")

    def decays(self) -> bool:
        return self.is_fork

    @property
    def scheduled_updates(self) -> int:
        """The forks stop after the first update that passes their length."""
        if self.is_fork:
            return self.schedule_timesteps // self.steps_per_update + 1
        return super().scheduled_updates

    def decays_after(self, updates: int) -> tuple[float, float]:
        """The factors on the learning rate and on the clip, which is one update ahead."""
        share = self.steps_per_update / self.schedule_timesteps if self.is_fork else 0
        return max(1 - updates * share, 0), max(1 - (updates + 1) * share, 0)

    def atari_pipeline(self) -> tuple[str, dict[str, Any]]:
        return "deepmind_atari", {"frame_stack": self.num_stack}

    def environment(self) -> EnvironmentSpec:
        spec = super().environment()
        if not spec.is_gymnasium:
            return spec
        return dataclasses.replace(spec, pipeline=STACKED_TASK).with_options(
            num_stack=1 if self.policy == LATENT else self.num_stack,  # It stacks only pictures.
            frame_size=self.frame_size,
            clip_actions=self.clips_actions,
        )

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        super().check_fit(spaces, available_bytes)
        space, wants_pictures = spaces.observation_space, self.policy.startswith("CNN")
        found = f"its states here are in {summarise(spaces)['observations']}"
        if is_picture(space) != wants_pictures:
            side = _SIDES.get(self.policy, [84])[0]
            fix = f"give --frame_size={side}" if wants_pictures else f"give --policy={CNN}"
            raise UserError(f"--policy={self.policy} does not fit, as {found}; {fix}.")
        if (sides := _SIDES.get(self.policy)) and space.shape[:2] not in [(n, n) for n in sides]:
            choices = " or ".join(map(str, sides))
            raise UserError(f"--policy={self.policy} needs a --frame_size of {choices}; {found}.")
        if self.policy == VOLUMES and space.shape[2] != 4:
            raise UserError(f"--policy={VOLUMES} needs four grey frames; give --num_stack=4.")

    def original_pixel_range(self, space: Any) -> float:
        return 255.0

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        space = spaces.observation_space
        if is_picture(space):
            return {"--frame_size": 32 * (space.shape[0] // 8) * (space.shape[1] // 8) * 512}
        inputs = flat_size(space)  # K-FAC keeps a square of them, and its eigenvectors.
        return {"--num_stack": inputs * (128 + (inputs if self.algo == "acktr" else 0))}

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        unread = [*_UNREAD[self.algo]]
        if self.algo != "acktr":
            unread += [name for name in self.by_flag() if name.startswith("kfac.")]
        elif self.lr != _UPSTREAM["lr"]:
            unread.append("lr")
        idle = super().idle_flags(spaces) | dict.fromkeys(unread, f"with --algo={self.algo}")
        stand_ins = "save_interval", "save_dir", "vis_interval", "no_vis"
        idle |= dict.fromkeys(stand_ins, "here, where the run folder has the model and the events")
        if not self.use_gae:
            idle["tau"] = "without --use_gae"
        if self.policy == LATENT and self.num_stack > 1:
            idle["num_stack"] = f"with --policy={LATENT}, as in the original"
        if not self.model or self.num_processes == 1:
            idle["latent_target"] = "without --model, or in one environment"
        if self.policy not in _SIDES:
            idle["encoding_filter"] = "on a model without `encode`"
        if not self.policy.startswith("CNN"):
            idle["orthogonal"] = "on an MLP"
        if not isinstance(spaces.action_space, Box):
            idle["gaussian_entropy"] = "on discrete actions"
        return idle
