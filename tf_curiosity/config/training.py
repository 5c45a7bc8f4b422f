"""The settings that every algorithm has."""

import dataclasses
import itertools
import json
from collections.abc import Container, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Box

from tf_curiosity.config.cluster import CLUSTER_HELP, CLUSTERS, MAX_RANKS, RANKS_HELP
from tf_curiosity.config.settings import (
    MODULE,
    NAMING_MODULES,
    Settings,
    as_text,
    fields_by_flag,
    json_object,
    read_step,
    read_wrappers,
    setting,
)
from tf_curiosity.envs.emulator import GAME_OPTIONS, wants_pipeline
from tf_curiosity.envs.minigrid_tasks import is_minigrid_id
from tf_curiosity.envs.registry import bare_id
from tf_curiosity.envs.spaces import Spaces, brightest, is_picture
from tf_curiosity.envs.spec import GYMNASIUM, EnvironmentSpec
from tf_curiosity.errors import UserError

MAX_STEPS = 10**15
MAX_SEED = 2**31 - 1
MAX_WRAPPERS = 64
MAX_WEIGHTS = 250_000_000
_BYTES_OF_A_WEIGHT = 40  # with its gradients, its optimiser's moments and a checkpoint's copies
ENV_HELP = "An Atari game, any other Gymnasium id, or module:Id for one of your own."
WRAPPER_HELP = (
    'A Gymnasium wrapper as module:Class, or with arguments as module:Class{"size": 8}. Repeat it '
    "for several, from the innermost on."
)
DEVICES = "auto", "cpu", "gpu"
_MOST_WEIGHTS_ON_A_CPU = 50_000
DEVICE_HELP = "Where the networks run. auto takes a GPU if there is one, but for a small MLP."
NUM_TIMESTEPS_HELP = "Agent steps over all environments. The iteration that reaches it is the last."


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    free_to_change: ClassVar[frozenset[str]] = frozenset(
        {"logdir", "num_timesteps", "checkpoint_seconds", "snapshot_every", "tag"}
        | {
            "device",
            "deterministic",
            "num_ranks",
            "cluster",
            "env_timeout",
            "eval_every",
            "eval_episodes",
        }
    )
    scales: ClassVar[bool] = False  # Whether several ranks can train it.
    takes_multi_actions: ClassVar[bool] = False  # MultiDiscrete and MultiBinary ones
    original: ClassVar[str] = "the original"  # as messages name it
    # What --legacy gives the flags that correct a fault of the original, whatever they say.
    original_forms: ClassVar[Mapping[str, object]] = {
        "action_scaling": "original",
        "pixel_scaling": "original",
    }
    ignored: ClassVar[tuple[str, ...]] = ()  # flags that do nothing there, and so nothing here

    env: str = setting("", ENV_HELP)
    env_kwargs: str = setting("", "A JSON object of arguments for the environment.")
    env_wrapper: tuple[str, ...] = setting((), WRAPPER_HELP, repeats=True)
    observation_keys: tuple[str, ...] = setting(
        (), "The entries of a Dict or Tuple observation to use. Without it, all but text."
    )
    atari_frames: str = setting(
        "pipeline",
        "An Atari id other than <Game>NoFrameskip-v4 gets the algorithm's own preprocessing, or is "
        "played as Gymnasium gives it.",
        choices=("pipeline", "raw"),
    )
    action_scaling: str = setting(
        "auto",
        "Map the policy's actions onto a Box's bounds where they would miss them, or do as the "
        "original does.",
        choices=("auto", "original"),
    )
    pixel_scaling: str = setting(
        "auto",
        "Divide pictures by their space's largest bound, or as the original does.",
        choices=("auto", "original"),
    )
    reward_scale: float = setting(1.0, "Multiplies a Gymnasium task's rewards, for learning only.")
    max_episode_steps: int = setting(
        4500, "An episode's time limit in agent steps, beside any of the environment's own.", low=1
    )
    env_timeout: float = setting(
        300.0, "Stop if a step or reset of the environments takes more seconds; 0 for never.", low=0
    )
    seed: int = setting(0, "Seeds the weights, environments and draws.", low=0, high=MAX_SEED)
    logdir: str = setting(
        "", "A new or empty folder for the run. Without it: $OPENAI_LOGDIR, or else one in runs/."
    )
    num_timesteps: int = setting(10**12, NUM_TIMESTEPS_HELP, low=1, high=MAX_STEPS)
    checkpoint_seconds: float = setting(
        300.0, "The least time between checkpoints; 0 saves after every iteration.", low=0
    )
    snapshot_every: int = setting(
        0, "Keep the weights for good every this many agent steps; 0 for never.", low=0
    )
    eval_every: int = setting(
        0,
        "Every this many agent steps, play separate episodes, log their eval_return, and keep the "
        "best weights; 0 for never.",
        low=0,
    )
    eval_episodes: int = setting(10, "The episodes that it plays.", low=1, high=10**6)
    init_from: str = setting("", "A run folder, whose weights this run starts from where they fit.")
    init_step: str = setting(
        "", "The agent step of those weights, or best. Without it, the newest."
    )
    init_ignore: tuple[str, ...] = setting((), "Weights not to take, as patterns such as bonus/*.")
    legacy: bool = setting(False, "Use the original's form wherever the default corrects it.")
    tag: str = setting("", "Free text, kept in the run's flags.cfg.")
    device: str = setting("auto", DEVICE_HELP, choices=DEVICES)
    deterministic: bool = setting(False, "On a GPU, use kernels that repeat exactly, at some cost.")
    num_ranks: int = setting(0, RANKS_HELP, low=0, high=MAX_RANKS)
    cluster: str | None = setting(None, CLUSTER_HELP, choices=CLUSTERS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_ranks > 1 and not self.scales:
            raise UserError(
                f"--num_ranks={self.num_ranks}, but this algorithm uses one device; leave it out, "
                "or train rnd, one of its forks, curiosity or ppo2."
            )
        for forms in self.forced_forms().values():
            vars(self).update(forms)
        kwargs = json_object("env_kwargs", self.env_kwargs)
        read_step("init_step", self.init_step)
        if not self.init_from and (stray := self.changed("init_step", "init_ignore")):
            raise UserError(f"--{stray[0]} needs a run to start from; add --init_from=RUN.")
        if len(read_wrappers(self.env_wrapper)) > MAX_WRAPPERS:
            raise UserError(f"--env_wrapper is given over {MAX_WRAPPERS} times; join some in one.")
        if self.plays_atari and self.env_wrapper:
            raise UserError(
                f"--env_wrapper does not apply to the pipeline of the Atari game {self.env}; leave "
                "it out, or play ALE/<Game>-v5 with --atari_frames=raw."
            )
        if self.plays_atari and (unfit := self.changed("reward_scale", "observation_keys")):
            raise UserError(
                f"--{unfit[0]} does not apply to the Atari game {self.env}; leave it out."
            )
        if self.plays_atari and (stray := sorted(kwargs.keys() - GAME_OPTIONS)):
            raise UserError(
                f"--env_kwargs has {stray[0]!r}, but the Atari game {self.env} takes only "
                f"{', '.join(GAME_OPTIONS)}; leave it out, or play ALE/<Game>-v5 with "
                "--atari_frames=raw."
            )

    @classmethod
    def implied_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        return {} if values["legacy"] else cls.corrected_defaults(values)

    @classmethod
    def corrected_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """In place of the original's, under which the method would fail. The flags still count."""
        return {}

    def forced_forms(self) -> dict[str, Mapping[str, object]]:
        """For each switch that is on, the values that it gives other flags."""
        return {"legacy": self.original_forms} if self.legacy else {}

    @property
    def plays_atari(self) -> bool:
        """Whether the environment runs through the original's own pipeline."""
        kwargs = json_object("env_kwargs", self.env_kwargs)
        return wants_pipeline(self.env, kwargs, any_id=self.atari_frames == "pipeline")

    @property
    def plays_minigrid(self) -> bool:
        """Whether the observations are known to be MiniGrid's own."""
        return is_minigrid_id(bare_id(self.env)) and not self.env_wrapper

    @property
    def total_steps(self) -> int:
        """The run ends with the first iteration that reaches this many agent steps."""
        return self.num_timesteps

    def iterations_left(self, env_steps: int, iterations: int, steps_each: int) -> int:
        """After those steps and iterations."""
        return max(-((env_steps - self.total_steps) // steps_each), 0)

    def with_epochs(self, n_epochs: int) -> Self:
        """The same run, with another length."""
        raise UserError("--n_epochs is for garage's algorithms; give the total as --num_timesteps.")

    def atari_pipeline(self) -> tuple[str, dict[str, Any]]:
        """Its name and options."""
        raise NotImplementedError

    def action_options(self) -> dict[str, Any]:
        """The arguments of the `ActionMap` between the agent and a Gymnasium task."""
        return {"scaled": "far" if self.action_scaling == "auto" else "none"}

    def original_pixel_range(self, space: Any) -> float:
        """What the original's networks divide a picture by."""
        return 255.0 if space.dtype == np.uint8 else 1.0

    def pixel_range(self, space: Any) -> float:
        auto = self.pixel_scaling == "auto" and is_picture(space)
        return brightest(space) if auto else self.original_pixel_range(space)

    def environment(self) -> EnvironmentSpec:
        kwargs = json_object("env_kwargs", self.env_kwargs)
        if self.plays_atari:
            pipeline, options = self.atari_pipeline()
            options |= {"game": kwargs} if kwargs else {}
        else:
            pipeline, options = GYMNASIUM, {"kwargs": kwargs, "reward_scale": self.reward_scale}
            options["action_map"] = self.action_options()
            options |= {"multi_actions": True} if self.takes_multi_actions else {}
            options |= {"wrappers": read_wrappers(self.env_wrapper)} if self.env_wrapper else {}
            options |= {"observation_keys": self.observation_keys} if self.observation_keys else {}
        limit = {"max_episode_steps": self.max_episode_steps}
        return EnvironmentSpec(self.env, pipeline, options | limit)

    def check_fit(self, spaces: Spaces, available_bytes: int) -> None:
        """Refuse spaces that the algorithm cannot serve, and sizes that the memory cannot hold."""

    def check_new_run(self, spaces: Spaces, available_bytes: int) -> None:
        """Refuse what is not worth starting. A run that exists goes on in any case."""
        by_flags = self.count_weights(spaces)
        weights = sum(by_flags.values())
        limit = min(MAX_WEIGHTS, available_bytes // _BYTES_OF_A_WEIGHT)
        if weights > limit:
            largest = max(by_flags, key=by_flags.__getitem__)
            raise UserError(
                f"the networks would have about {weights / 1e6:,.0f} million weights, and the "
                f"limit here is {limit / 1e6:,.0f} million; lower {largest}, or shrink the task's "
                "spaces."
            )

    def is_quicker_on_a_cpu(self, spaces: Spaces) -> bool:
        """Whether its networks are small MLPs, which take less time than a call to a GPU."""
        space, weights = spaces.observation_space, sum(self.count_weights(spaces).values())
        return not is_picture(space) and 0 < weights <= _MOST_WEIGHTS_ON_A_CPU

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        """Roughly, those of the layers that can be large, by the flags that size them."""
        return {}

    def changed(self, *names: str) -> list[str]:
        """Those of the flags that differ from their defaults."""
        values, fields = self.by_flag(), dict(fields_by_flag(type(self)))
        return [name for name in names if values[name] != fields[name].default]

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        """The flags that these settings leave unread, each with the words that say why."""
        idle = dict.fromkeys(self.ignored, f"here, as in {self.original}")
        if not self.eval_every:
            idle["eval_episodes"] = "without --eval_every"
        space = spaces.observation_space
        if not is_picture(space) or brightest(space) == self.original_pixel_range(space):
            idle["pixel_scaling"] = "on these observations"
        if not isinstance(spaces.action_space, Box):
            idle["action_scaling"] = "on discrete actions"
        if not wants_pipeline(self.env) or wants_pipeline(self.env, any_id=False):
            idle["atari_frames"] = "on this environment"
        return idle

    def corrections(self, spaces: Spaces) -> list[str]:
        """The flags in force that correct a fault of the original."""
        values, idle = self.by_flag(), self.idle_flags(spaces)
        names = [name for name, form in self.original_forms.items() if values[name] != form]
        names += [k for k, x in self.corrected_defaults(values).items() if values[k] == x]
        return [f"--{name}={as_text(values[name])}" for name in names if name not in idle]

    def flags_without_effect(
        self, spaces: Spaces, among: Container[str] | None = None
    ) -> list[str]:
        """A line for each flag, or each `among` some, that was given in vain."""
        forced = {
            name: (form, f"with --{switch}")
            for switch, forms in self.forced_forms().items()
            for name, form in forms.items()
        }
        idle = self.idle_flags(spaces)
        reasons = {name: idle[name] for name in self.changed(*idle) if name not in forced}
        reasons |= {k: why for k, (form, why) in forced.items() if self.given.get(k, form) != form}
        return [
            f"--{name} has no effect {why}."
            for name, why in reasons.items()
            if among is None or name in among
        ]

    def warnings(self, spaces: Spaces) -> list[str]:
        """What else the user should know about these settings before training starts."""
        return []

    def named_code(self) -> list[str]:
        """The environment's id, and each class or function that the flags name."""
        return self.environment().named_code

    def fixed_values(self) -> dict[str, Any]:
        """The settings that shape the results, which therefore hold for the whole run."""
        values = {
            name: as_text(value) if isinstance(value, tuple) else value
            for name, value in self.by_flag().items()
            if name not in self.free_to_change
        }
        # The user's own code may move to another module.
        values["env_wrapper"] = " ".join(
            name.partition(":")[2] + (json.dumps(arguments, sort_keys=True) if arguments else "")
            for name, arguments in read_wrappers(self.env_wrapper)
        )
        return values | {k: MODULE.sub("", values[k]) for k in NAMING_MODULES if k in values}


def dense_weights(*sizes: int) -> int:
    """Those of dense layers from the first size through the others."""
    return sum(inputs * units for inputs, units in itertools.pairwise(sizes))
