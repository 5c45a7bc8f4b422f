"""RND's two streams of reward, each with its own discount and value head."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.maths.returns import RewardScaler, explained_variance, generalised_advantages
from tf_curiosity.state import Checkpointed


class Stream(NamedTuple):
    """[E, T] each."""

    rewards: np.ndarray
    values: np.ndarray
    advantages: np.ndarray

    @property
    def returns(self) -> np.ndarray:
        return self.advantages + self.values


@dataclasses.dataclass(frozen=True)
class DualStreams:
    raw_bonus: np.ndarray
    intrinsic: Stream
    extrinsic: Stream
    advantages: np.ndarray

    @property
    def returns(self) -> np.ndarray:
        """[E, T, 2], as the value heads are ordered."""
        return np.stack([self.intrinsic.returns, self.extrinsic.returns], axis=-1)

    def summary(self) -> dict[str, Any]:
        """Under the names of the original's log columns."""
        summary = {
            "advmean": self.advantages.mean(),
            "advstd": self.advantages.std(),
            **describe_bonus(self.raw_bonus, self.intrinsic.rewards),
        }
        for name, stream in ("int", self.intrinsic), ("ext", self.extrinsic):
            summary |= {
                f"ret{name}mean": stream.returns.mean(),
                f"ret{name}std": stream.returns.std(),
                f"vpred{name}mean": stream.values.mean(),
                f"vpred{name}std": stream.values.std(),
                f"ev_{name}": np.maximum(explained_variance(stream.values, stream.returns), -1),
            }
        return summary


def describe_bonus(raw: np.ndarray, scaled: np.ndarray) -> dict[str, float]:
    return {
        "rewintmean_unnorm": raw.mean(),
        "rewintstd_unnorm": raw.std(),
        "rewintmax_unnorm": raw.max(),
        "rewintmean_norm": scaled.mean(),
        "rewintmax_norm": scaled.max(),
    }


class DualAdvantages(Checkpointed):
    """Scales the bonus, and weighs its advantages against those of the game's reward."""

    checkpointed: tuple[str, ...] = ("scaler",)

    def __init__(
        self,
        num_envs: int,
        *,
        gamma: float,
        gamma_ext: float,
        lam: float,
        use_news: bool,
        int_coeff: float,
        ext_coeff: float,
    ) -> None:
        self.scaler = RewardScaler(num_envs, gamma)
        self._gamma, self._gamma_ext, self._lam = gamma, gamma_ext, lam
        self._use_news = use_news
        self._int_coeff, self._ext_coeff = int_coeff, ext_coeff

    def estimate(self, rollout: Rollout, raw_bonus: np.ndarray) -> DualStreams:
        intrinsic, extrinsic = self._streams(rollout, self.scaler.scale(raw_bonus))
        advantages = self._int_coeff * intrinsic.advantages + self._ext_coeff * extrinsic.advantages
        return DualStreams(raw_bonus, intrinsic, extrinsic, advantages)

    def _streams(self, rollout: Rollout, bonus: np.ndarray) -> tuple[Stream, Stream]:
        continues = 1 - rollout.news[:, 1:]
        # By default the bonus runs on across a game over, so that exploring is not made timid.
        bonus_continues = continues if self._use_news else np.ones_like(continues)
        values_int, values_ext = np.moveaxis(rollout.values, -1, 0)
        return (
            self._stream(bonus, values_int, bonus_continues, self._gamma),
            self._stream(rollout.rewards, values_ext, continues, self._gamma_ext),
        )

    def _stream(
        self, rewards: np.ndarray, values: np.ndarray, continues: np.ndarray, gamma: float
    ) -> Stream:
        advantages = generalised_advantages(rewards, values, continues, gamma, self._lam)
        return Stream(rewards, values[:, :-1], advantages)
