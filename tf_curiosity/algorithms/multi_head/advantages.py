"""The agents' two streams of reward, as the discriminator reshapes them."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.learners.dual_advantages import DualAdvantages, DualStreams, describe_bonus
from tf_curiosity.maths.returns import RewardScaler


class Shaped(NamedTuple):
    """[E, T] each, or a scalar."""

    bonus: np.ndarray  # what its scale is estimated from
    weight: Any  # of the scaled bonus
    rewards: np.ndarray  # the game's
    int_coeff: Any


class Shaping:
    """Without a discriminator, nothing changes. `log_q` is its log probability of the agent."""

    def __call__(self, rollout: Rollout, bonus: np.ndarray, log_q: np.ndarray) -> Shaped:
        return Shaped(bonus, 1.0, rollout.rewards, 1.0)


@dataclasses.dataclass
class CountDiversity(Shaping):
    """A count bonus grows or shrinks by up to a half."""

    num_agents: int

    def __call__(self, rollout: Rollout, bonus: np.ndarray, log_q: np.ndarray) -> Shaped:
        weight = 1 + np.clip(2 * diversity(rollout, log_q, self.num_agents), -0.5, 0.5)
        return Shaped(bonus, weight, rollout.rewards, 1.0)


@dataclasses.dataclass
class Diversity(Shaping):
    """Where an agent is recognised its bonus grows up to fivefold. Elsewhere its rewards shrink."""

    num_agents: int
    int_coeff: float
    spared_rooms: Sequence[int]
    break_even_prob: float

    def __call__(self, rollout: Rollout, bonus: np.ndarray, log_q: np.ndarray) -> Shaped:
        # As in the original, this ignores the gate, and so acts before anything has been learnt.
        factor = np.clip(2 * (log_q - math.log(self.break_even_prob)), -0.1, 1)
        shrinks = (rollout.rewards > 0) & ~np.isin(rollout.tracked.rooms, self.spared_rooms)
        return Shaped(
            bonus=np.clip(bonus, 0, 1),
            weight=1 + np.clip(4 * diversity(rollout, log_q, self.num_agents), 0, 4),
            rewards=rollout.rewards * np.where(shrinks, factor, 1),
            int_coeff=np.where(rollout.tracked.gate, np.float32(self.int_coeff), 1),
        )


def diversity(rollout: Rollout, log_q: np.ndarray, num_agents: int) -> np.ndarray:
    """Behind the gate: how much likelier than by chance the discriminator finds the true agent."""
    return rollout.tracked.gate * (log_q + math.log(num_agents))


@dataclasses.dataclass(frozen=True)
class TeamStreams(DualStreams):
    scaled_bonus: np.ndarray  # without its weight
    weight: Any
    num_agents: int

    def summary(self) -> dict[str, Any]:
        blocks = (np.split(each, self.num_agents) for each in (self.raw_bonus, self.scaled_bonus))
        by_agent = list(map(describe_bonus, *blocks))
        lists = {name: ", ".join(str(each[name]) for each in by_agent) for name in by_agent[0]}
        numbers = {
            f"rewintmean_norm/agent_{k}": x["rewintmean_norm"] for k, x in enumerate(by_agent)
        }
        return super().summary() | {name: f"[{values}]" for name, values in lists.items()} | numbers


class TeamAdvantages(DualAdvantages):
    """Each agent's bonus has a scale of its own, unless it is not `scaled` at all."""

    checkpointed = ("scalers",)

    def __init__(
        self, num_envs: int, num_agents: int, shaping: Shaping, *, scaled: bool, **options: Any
    ) -> None:
        super().__init__(num_envs, **options)
        self.scalers = [
            RewardScaler(num_envs // num_agents, self._gamma) for _ in range(num_agents)
        ]
        self._shaping, self._scaled = shaping, scaled

    def estimate(self, rollout: Rollout, raw_bonus: np.ndarray, log_q: Any = ()) -> TeamStreams:
        bonus, weight, rewards, int_coeff = self._shaping(rollout, raw_bonus, log_q)
        scaled, count = bonus, len(self.scalers)
        if self._scaled:
            scaled = np.concatenate(
                list(map(RewardScaler.scale, self.scalers, np.split(bonus, count)))
            )
        intrinsic, extrinsic = self._streams(rollout._replace(rewards=rewards), weight * scaled)
        advantages = int_coeff * intrinsic.advantages + self._ext_coeff * extrinsic.advantages
        return TeamStreams(bonus, intrinsic, extrinsic, advantages, scaled, weight, count)
