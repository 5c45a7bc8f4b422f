"""ppo2's settings, under the names of its launcher's flags and of the arguments of `learn`."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium

from tf_curiosity.algorithms.garage.settings import MAX_UNITS, NONLINEARITIES
from tf_curiosity.config.actor_critics import ATARI_STEPS, STEPS_HELP, ActorCriticBase
from tf_curiosity.config.settings import redefault, setting
from tf_curiosity.config.training import ENV_HELP, MAX_STEPS, dense_weights
from tf_curiosity.envs.registry import bare_id
from tf_curiosity.envs.spaces import (
    Spaces,
    flat_size,
    holds_codes,
    is_picture,
    picture_sides,
    summarise,
)
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import usable_cores

# As in the launcher, the kind of task picks the defaults.
_PLAIN = {
    **{"network": "mlp", "value_network": "shared", "num_env": 1, "vec_normalize": False},
    **{"nsteps": 2048, "nminibatches": 4, "noptepochs": 4, "log_interval": 10},
    **{"lr": 3e-4, "lr_schedule": "constant", "cliprange": 0.2, "ent_coef": 0.0},
}
_ATARI = _PLAIN | {
    **{"network": "cnn", "nsteps": 128, "log_interval": 1},
    **{"lr": 2.5e-4, "lr_schedule": "linear", "cliprange": 0.1, "ent_coef": 0.01},
}
_MUJOCO = _PLAIN | {
    **{"value_network": "copy", "vec_normalize": True, "nminibatches": 32, "noptepochs": 10},
    **{"lr_schedule": "linear", "log_interval": 1},
}
# Ours, as baselines has none for it.
_MINIGRID = _PLAIN | {
    **{"network": "grid", "num_env": 16, "nsteps": 128, "nminibatches": 8},
    **{"lr": 1e-3, "ent_coef": 0.01, "log_interval": 1},
}
_SCHEDULES = "constant", "linear"
MLP_OPTIONS = "num_layers", "num_hidden", "activation", "layer_norm"
_BEFORE_LSTM = {"lstm": "mlp", "cnn_lstm": "cnn", "grid_lstm": "grid"}
_CNN_ENDS = {"cnn_small": (16, 128), "cnn": (64, 512)}  # the last filters, and the units after them


def _is_mujoco(env_id: str) -> bool:
    name = bare_id(env_id)  # It may also lack its version.
    specs = gymnasium.registry.values()
    return any(
        name in (spec.id, spec.name) and ".mujoco." in str(spec.entry_point) for spec in specs
    )


def _by_kind(name: str, description: str, **limits: Any) -> Any:
    special = {"Atari": _ATARI[name], "MuJoCo": _MUJOCO[name], "MiniGrid": _MINIGRID[name]}
    kinds = "".join(f"{x} for {kind}, " for kind, x in special.items() if x != _PLAIN[name])
    kinds += f"else {_PLAIN[name]}"
    return setting(None, f"{description} Without it: {kinds}.", **limits)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Ppo2Settings(ActorCriticBase):
    aliases: ClassVar[Mapping[str, str]] = {
        "log_path": "logdir",
        "total_timesteps": "num_timesteps",
    }
    retired: ClassVar[Mapping[str, str]] = {
        "load_path": "`import` makes a run of that file, and `resume` goes on with it.",
        "env_type": "the id tells the kind; leave it out.",
        **dict.fromkeys(("save_video_interval", "save_video_length"), "`evaluate` has --video."),
    }
    rollout_flags = "num_env", "nsteps"
    original = "baselines"
    original_forms: ClassVar[Mapping[str, object]] = {
        **ActorCriticBase.original_forms,
        "matching_head": "dropped",
    }
    scales = takes_multi_actions = True

    env: str = setting("Reacher-v5", ENV_HELP)
    num_timesteps: int = setting(10**6, STEPS_HELP, low=1, high=MAX_STEPS)
    max_episode_steps: int = redefault(ActorCriticBase, "max_episode_steps", ATARI_STEPS)
    num_env: int = setting(
        None,
        "Environments. Without it: the cores for Atari, 16 for MiniGrid, else 1.",
        low=1,
        high=65536,
    )
    vec_normalize: bool = _by_kind("vec_normalize", "Standardise observations and rewards.")
    eval_env: str = setting("", "A second id to play beside training, for the eval_ columns.")

    network: str = _by_kind(
        "network", "The design.", choices=("mlp", "grid", *_CNN_ENDS, *_BEFORE_LSTM)
    )
    value_network: str = _by_kind(
        "value_network", "The value's.", choices=("shared", "copy"), none="shared"
    )
    matching_head: str = setting(
        "kept",
        "baselines drops the policy's head where the last layer is just as wide, so that its "
        "activation bounds the logits.",
        choices=("kept", "dropped"),
    )
    num_layers: int = setting(2, "mlp and grid: the hidden layers.", low=0, high=64)
    num_hidden: int = setting(64, "Units of each.", low=1, high=MAX_UNITS)
    activation: str = setting("tanh", "That of each.", choices=NONLINEARITIES)
    layer_norm: bool = setting(False, "Normalise each before its activation, and within an LSTM.")
    nlstm: int = setting(128, "An LSTM's units.", low=1, high=MAX_UNITS)

    nsteps: int = _by_kind("nsteps", "Steps of each environment in a rollout.", low=1, high=10**6)
    nminibatches: int = _by_kind("nminibatches", "Parts of a rollout.", low=1)
    noptepochs: int = _by_kind("noptepochs", "Passes over a rollout.", low=1, high=1000)
    lr: float = _by_kind("lr", "Adam's learning rate.", low=0)
    lr_schedule: str = setting(
        None, "Without it: linear for Atari and MuJoCo, unless --lr is given.", choices=_SCHEDULES
    )
    cliprange: float = _by_kind("cliprange", "Clips the ratio, and the value's change.", low=0)
    cliprange_schedule: str = setting("constant", "linear decays it to 0.", choices=_SCHEDULES)
    ent_coef: float = _by_kind("ent_coef", "Weighs the entropy.")
    vf_coef: float = setting(0.5, "Weighs the value's loss.")
    max_grad_norm: float = setting(
        0.5, "Limits the gradient's global norm; 0 for no limit.", low=0, none=0.0
    )
    lam: float = setting(0.95, "GAE's λ.", low=0, high=1)

    log_interval: int = _by_kind("log_interval", "Updates between rows of the log.", low=1)
    save_interval: int = setting(0, "Sets --snapshot_every, in updates.", low=0)
    alg: str = setting("ppo2", "For old command lines.", choices=("ppo2",))
    save_path: str = setting("", "No effect: the run folder holds the model.")
    play: bool = setting(False, "No effect: `evaluate` plays a run.")

    def __post_init__(self) -> None:
        fits_minibatches = self.is_recurrent and self.nminibatches is None
        self._fill({"value_network": "shared"} if self.is_recurrent else {})
        if self.lr is not None:  # There a number replaces the default's function.
            self._fill({"lr_schedule": "constant"})
        if self.plays_atari:
            self._fill(_ATARI | {"num_env": usable_cores()})
        if self.plays_minigrid:
            self._fill(_MINIGRID)
        self._fill(_MUJOCO if _is_mujoco(self.env) else _PLAIN)
        if fits_minibatches:  # Each holds whole sequences.
            vars(self).update(nminibatches=math.gcd(self.nminibatches, self.num_env))
        super().__post_init__()
        if self.save_interval and not self.snapshot_every:
            vars(self).update(snapshot_every=self.save_interval * self.steps_per_update)
        if self.steps_per_update % self.nminibatches:
            raise UserError(
                f"--nminibatches={self.nminibatches} must divide --num_env times --nsteps, which "
                f"is {self.steps_per_update}; change one of them."
            )
        unread = () if self.has_hidden_layers else MLP_OPTIONS[: 3 if self.is_recurrent else 4]
        if stray := self.changed(*unread):
            raise UserError(
                f"--{stray[0]} is for --network=mlp or grid; leave it out, or undo a preset's with "
                f"--{stray[0]}={getattr(Ppo2Settings, stray[0])}."
            )
        if not self.is_recurrent and self.changed("nlstm"):
            raise UserError("--nlstm is for --network=lstm, cnn_lstm or grid_lstm; leave it out.")
        if self.is_recurrent and self.value_network == "copy":
            raise UserError(f"--network={self.network} has one state; give --value_network=shared.")
        if self.is_recurrent and self.num_env % self.nminibatches:
            raise UserError(
                f"--network={self.network} learns from whole sequences, so --nminibatches="
                f"{self.nminibatches} must divide --num_env={self.num_env}; change one of them."
            )

    @property
    def is_recurrent(self) -> bool:
        return self.network in _BEFORE_LSTM

    @property
    def feed_forward_network(self) -> str:
        """All of the network, or its part before the LSTM."""
        return _BEFORE_LSTM.get(self.network, self.network)

    @property
    def has_hidden_layers(self) -> bool:
        """Whether `MLP_OPTIONS` describe it. baselines' lstm reads the observation itself."""
        return self.network in ("mlp", "grid", "grid_lstm")

    def network_options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in MLP_OPTIONS if self.has_hidden_layers}
        options |= {"num_layers": 0} if self.network == "lstm" else {}
        return options | {"nlstm": self.nlstm * self.is_recurrent, "lstm_norm": self.layer_norm}

    def decays(self) -> bool:
        return "linear" in (self.lr_schedule, self.cliprange_schedule)

    def decays_after(self, updates: int) -> tuple[float, float]:
        """The factors on the learning rate and on the clip range."""
        factors = {"constant": 1.0, "linear": 1 - updates / self.scheduled_updates}
        return factors[self.lr_schedule], factors[self.cliprange_schedule]

    def atari_pipeline(self) -> tuple[str, dict[str, Any]]:
        return "deepmind_atari", {}

    def eval_environment(self) -> EnvironmentSpec:
        kwargs = self.env_kwargs if bare_id(self.eval_env) == bare_id(self.env) else ""
        return dataclasses.replace(self, env=self.eval_env, env_kwargs=kwargs).environment()

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        super().check_fit(spaces, available_bytes)
        space, names = spaces.observation_space, summarise(spaces)
        has = f"--env={self.env!r} has observations in {names['observations']}"
        if self.feed_forward_network == "grid" and not holds_codes(space):
            raise UserError(
                f"--network={self.network} needs a grid of codes, but {has}; give mlp or cnn."
            )
        if self.feed_forward_network != "mlp" and not is_picture(space):
            raise UserError(f"--network={self.network} needs pictures, but {has}; give mlp.")
        if self.vec_normalize and (is_picture(space) or not space.shape):
            raise UserError(f"--vec_normalize needs vectors, but {has}; leave it out.")
        try:
            evaluated = summarise(self.eval_environment().spaces()) if self.eval_env else names
        except UserError as error:
            raise UserError(f"as --eval_env, {error}") from error
        if evaluated != names:
            raise UserError(f"--eval_env={self.eval_env!r} has other spaces; give one like --env.")

    def original_pixel_range(self, space: Any) -> float:
        return 1.0 if self.feed_forward_network == "mlp" else 255.0

    def _layer_sizes(self, space: Any) -> list[int]:
        """From the input of the dense layers on."""
        if (network := self.feed_forward_network) in _CNN_ENDS:
            filters, units = _CNN_ENDS[network]
            sizes = [filters * math.prod(side // 8 for side in picture_sides(space)), units]
        else:
            inputs = int(space.high.sum()) if network == "grid" else flat_size(space)
            sizes = [inputs, *[self.num_hidden] * self.num_layers * self.has_hidden_layers]
        return sizes + [4 * self.nlstm, self.nlstm] * self.is_recurrent

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        sizes = *self._layer_sizes(spaces.observation_space), flat_size(spaces.action_space)
        flags = "--num_hidden or --num_layers" if self.has_hidden_layers else "--network"
        flags = "--nlstm" if self.is_recurrent else flags
        return {flags: dense_weights(*sizes) * (2 if self.value_network == "copy" else 1)}

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        idle = super().idle_flags(spaces) | {
            "save_path": "here, where `export` saves a run's model",
            "play": "here, where `evaluate` plays a run",
        }
        if self._layer_sizes(spaces.observation_space)[-1] != flat_size(spaces.action_space):
            idle["matching_head"] = "on layers of these widths"
        if self.snapshot_every != self.save_interval * self.steps_per_update:
            idle["save_interval"] = "beside --snapshot_every"
        if self.feed_forward_network == "grid":
            idle["pixel_scaling"] = "on a network that reads codes"
        if not self.num_layers and not self.is_recurrent:
            idle |= dict.fromkeys(MLP_OPTIONS[1:], "without hidden layers")
        return idle
