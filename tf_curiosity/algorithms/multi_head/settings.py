"""Multi-head's settings, under the names and defaults of the original's `run_atari.py`."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tf_curiosity.algorithms.rnd import settings as rnd
from tf_curiosity.config.settings import redefault, setting
from tf_curiosity.config.training import MAX_STEPS, NUM_TIMESTEPS_HELP
from tf_curiosity.envs.rnd_atari import room_address
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError

_ALWAYS_OPEN = -1e30  # as a gate's score
_NO_EFFECT = "No effect, as in the original."


@dataclasses.dataclass(frozen=True, kw_only=True)
class MultiHeadSettings(rnd.DistillationSettings):
    aliases: ClassVar[Mapping[str, str]] = {
        **rnd.DistillationSettings.aliases,
        f"{rnd.PROPORTION}d": rnd.PROPORTION,
        "save_dir": "logdir",
    }
    retired: ClassVar[Mapping[str, str]] = {
        "kl": "it crashes the original, so leave it out.",
        "load_ram": "it needs the original's pickled emulator state, so leave it out.",
        "play": "watch an agent with: tf-curiosity evaluate RUN --agent=0 --video=FILE",
    }
    original_forms: ClassVar[Mapping[str, object]] = {
        **rnd.DistillationSettings.original_forms,
        "load_gru": "fresh",
        "ext_coeff": 2.0,
    }
    ignored = (
        *("gamma_div", "sd_type", "base_load_path", "r_path"),
        *("online_train_r", "reset", "dynamics_sample", "from_scratch"),
    )

    num_timesteps: int = setting(10**8, NUM_TIMESTEPS_HELP, low=1, high=MAX_STEPS)
    num_env: int = setting(128, rnd.NUM_ENV_HELP, low=1, high=rnd.MAX_ENVS)
    policy: str = setting("cnn", rnd.POLICY_HELP, choices=rnd.POLICIES)
    int_coeff: float = setting(1.0, "The weight of the bonus's advantages where the gate is open.")
    norm_adv: bool = setting(False, "Standardise each rollout's advantages, over all agents.")

    # Agents
    num_agents: int = setting(
        1, "Agents, each with a block of the environments; 2 with --div_type=cls.", low=1, high=64
    )
    indep_policy: bool = setting(True, "cnn: whole networks, and not heads on a shared trunk.")

    # Bonus
    rnd_type: str = setting(
        "rnd",
        "RND's bonus, or one from counts of the player's position.",
        choices=("rnd", "oracle"),
    )
    indep_rnd: bool = setting(
        False, "A target and predictor (the GRU always has them), or counts, for each agent."
    )
    rnd_mask_type: str = setting(
        "indep",
        "An agent's steps train its own bonus, those of the later agents too, or all.",
        choices=("indep", "prog", "shared"),
    )
    rnd_mask_prob: float = setting(1.0, "The share of steps that do so.", low=0, high=1)

    # Diversity. The defaults are for Montezuma's Revenge; `corrected_defaults` has the others'.
    div_type: str = setting(
        "oracle",
        "No diversity reward, or that of a discriminator that tells the agents apart.",
        choices=("oracle", "cls"),
    )
    gate_score: float = setting(
        8.5,
        "The gate opens once an episode's clipped score exceeds this; by default at once, "
        "outside Montezuma's Revenge.",
    )
    gate_shut_rooms: tuple[int, ...] = setting(
        (7, 12, 13, 14, 21, 22, 23), "Rooms of the first level in which it stays shut."
    )
    spared_rooms: tuple[int, ...] = setting(
        (1, 6, 7, 13, 14, 23),
        "Rooms whose rewards the discriminator does not shrink; by default all, in other games.",
    )
    break_even_prob: float = setting(
        0.5, "Others shrink to 0 where it gives their agent this probability.", low=1e-9, high=1
    )

    # Forking
    load_path: str = setting("", "A run of multi_head or rnd, one of whose agents all start from.")
    load_agent: int | None = setting(
        None, "That agent. Without it: 1, as in the original, or the only one.", low=0
    )
    load_step: int | None = setting(
        None, "Its snapshot or checkpoint. Without it, the newest.", low=0
    )
    load_gru: str = setting(
        "trained",
        "Its GRU's cell is left out, as in the original, or copied too.",
        choices=("fresh", "trained"),
    )

    debug: bool = setting(False, "Sets --nsteps=5 --warmup_steps=640, whatever those say.")
    only_train_r: bool = setting(False, "Sets --lr=0, whatever that says: nothing is learnt.")

    # Accepted so that old command lines run
    update_ob_stats_independently_per_gpu: bool = redefault(
        rnd.DualValueSettings, "update_ob_stats_independently_per_gpu", True
    )
    gamma_div: float = setting(0.999, _NO_EFFECT)
    sd_type: str = setting("oracle", _NO_EFFECT, choices=("oracle", "sd"))
    base_load_path: str = setting("", _NO_EFFECT)
    r_path: str = setting("", _NO_EFFECT)
    online_train_r: bool = setting(False, _NO_EFFECT)
    reset: bool = setting(False, _NO_EFFECT)
    dynamics_sample: bool = setting(False, _NO_EFFECT)
    from_scratch: bool = setting(False, _NO_EFFECT)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_env % self.num_agents:
            raise UserError(
                f"--num_env={self.num_env} is not a multiple of --num_agents={self.num_agents}; "
                "change one, as each agent has an equal block of the environments."
            )
        if self.shares_trunk and not self.extrahid:
            raise UserError(
                "heads on a shared trunk need --extrahid=1; set it or --indep_policy=1."
            )
        if self.bonus:
            raise UserError("multi_head has bonuses of its own; leave --bonus out, or train rnd.")

    @classmethod
    def corrected_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Outside Montezuma's Revenge the original's would erase the rewards, and so never open
        the gate behind which the discriminator learns."""
        if values["div_type"] != "cls":
            return {}
        defaults: dict[str, Any] = {"num_agents": 2}
        if "Montezuma" not in values["env"]:
            rooms = 1 if room_address(values["env"]) is None else 256
            defaults |= {"gate_score": _ALWAYS_OPEN, "gate_shut_rooms": ()}
            defaults |= (
                {} if values["rnd_type"] == "oracle" else {"spared_rooms": tuple(range(rooms))}
            )
        return defaults

    def forced_forms(self) -> dict[str, Mapping[str, object]]:
        switches: dict[str, Mapping[str, object]] = {
            "debug": {"nsteps": 5, "warmup_steps": 640},
            "only_train_r": {"lr": 0.0},
        }
        return super().forced_forms() | {
            k: forms for k, forms in switches.items() if getattr(self, k)
        }

    @property
    def shares_trunk(self) -> bool:
        return self.policy == "cnn" and not self.indep_policy

    @property
    def counts_visits(self) -> bool:
        return self.rnd_type == "oracle"

    @property
    def discriminates(self) -> bool:
        return self.div_type == "cls"

    @property
    def fits_bonus_value(self) -> bool:
        """Where the gate is shut, the bonus counts whatever --int_coeff is."""
        return True

    @property
    def random_steps(self) -> int:
        return 0 if self.counts_visits or self.load_path else super().random_steps

    def eligible_heads(self) -> np.ndarray:
        """[agent, head]: whose bonus and statistics learn from an agent's steps."""
        everyone = np.ones((self.num_agents, self.num_agents), bool)
        itself = np.eye(self.num_agents, dtype=bool)
        return {"indep": itself, "prog": np.triu(everyone), "shared": everyone}[self.rnd_mask_type]

    def atari_pipeline(self) -> tuple[str, dict[str, Any]]:
        return "locating_atari", super().atari_pipeline()[1]

    def bytes_of_features(self, spaces: Spaces) -> int:
        heads = 1 if self.rnd_mask_type == "indep" else 1 + self.num_agents
        return heads * super().bytes_of_features(spaces)

    def check_new_run(self, spaces: Spaces, available_bytes: int) -> None:
        super().check_new_run(spaces, available_bytes)
        has_rooms = self.plays_atari and room_address(self.env) is not None
        if self.counts_visits and not (has_rooms or self.legacy):
            raise UserError(
                f"--rnd_type=oracle counts the player's positions, and {self.env} reports none; "
                "leave it out, or play Montezuma's Revenge or Pitfall."
            )

    def count_weights(self, spaces: Spaces) -> dict[str, int]:
        of_one = super().count_weights(spaces)
        return of_one | {"--num_agents": (self.num_agents - 1) * sum(of_one.values())}

    def idle_flags(self, spaces: Spaces) -> dict[str, str]:
        recurrent, distils = self.policy == "rnn", not self.counts_visits
        is_read = {
            "indep_policy": not recurrent,
            "indep_rnd": self.counts_visits or not (recurrent or self.dynamics_bonus),
            "dynamics_bonus": distils,
            "rnd_mask_type": distils and self.num_agents > 1,
            "rnd_mask_prob": distils and not self.dynamics_bonus,
            rnd.PROPORTION: distils and (recurrent or self.dynamics_bonus),
            **dict.fromkeys(("gate_score", "gate_shut_rooms"), self.discriminates),
            **dict.fromkeys(
                ("int_coeff", "spared_rooms", "break_even_prob"), self.discriminates and distils
            ),
            **dict.fromkeys(("load_agent", "load_step"), bool(self.load_path)),
            "load_gru": bool(self.load_path) and recurrent,
        }
        idle = {
            name: "with these settings, as in the original" for name in is_read if not is_read[name]
        }
        if self.num_agents == 1:
            idle["div_type"] = "on one agent, who has no other to differ from"
        return super().idle_flags(spaces) | idle
