"""Curiosity's one stream of reward: the bonus and the game's reward, added and then scaled."""

from typing import NamedTuple

import numpy as np

from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.maths.moments import standardised
from tf_curiosity.maths.returns import RewardScaler, explained_variance, generalised_advantages
from tf_curiosity.state import Checkpointed


class MixedStream(NamedTuple):
    """[E, T] each."""

    rewards: np.ndarray  # before scaling
    values: np.ndarray
    advantages: np.ndarray
    for_loss: np.ndarray  # the advantages, standardised if they are to be

    @property
    def returns(self) -> np.ndarray:
        return self.advantages + self.values

    def summary(self) -> dict[str, float]:
        """Under the names of the original's log columns."""
        summary = {
            "rew_mean": self.rewards.mean(),
            "ev": explained_variance(self.values, self.returns),
        }
        for name, array in ("adv", self.advantages), ("ret", self.returns), ("vpred", self.values):
            summary |= {f"{name}mean": array.mean(), f"{name}std": array.std()}
        return summary


class MixedAdvantages(Checkpointed):
    checkpointed = ("scaler",)

    def __init__(
        self,
        num_envs: int,
        *,
        gamma: float,
        lam: float,
        use_news: bool,
        int_coeff: float,
        ext_coeff: float,
        reward_clip: float,
        norm_rew: bool,
        norm_adv: bool,
    ) -> None:
        self.scaler = RewardScaler(num_envs, gamma)
        self._gamma, self._lam, self._use_news = gamma, lam, use_news
        self._int_coeff, self._ext_coeff, self._reward_clip = int_coeff, ext_coeff, reward_clip
        self._norm_rew, self._norm_adv = norm_rew, norm_adv

    def estimate(self, rollout: Rollout, raw_bonus: np.ndarray) -> MixedStream:
        extrinsic = np.clip(rollout.rewards, -self._reward_clip, self._reward_clip)
        rewards = self._ext_coeff * extrinsic + self._int_coeff * raw_bonus
        scaled = self.scaler.scale(rewards) if self._norm_rew else rewards
        # By default returns run on across a game over: its end would itself be a reward.
        continues = 1 - rollout.news[:, 1:] if self._use_news else np.ones_like(rewards)
        values = rollout.values[..., 0]
        advantages = generalised_advantages(scaled, values, continues, self._gamma, self._lam)
        for_loss = standardised(advantages) if self._norm_adv else advantages
        return MixedStream(rewards, values[:, :-1], advantages, for_loss)
