"""A bonus beside a learner that has no way of its own to use one."""

import numpy as np

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.config.bonuses import AddedBonusSettings
from tf_curiosity.envs.recording import Recording
from tf_curiosity.errors import RunError
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.networks.normaliser import frame_normalisers, pooling
from tf_curiosity.runs.tables import Row
from tf_curiosity.state import Checkpointed
from tf_curiosity.training.on_policy import Learner
from tf_curiosity.training.standalone import BonusTrainer


class AddedBonus(Checkpointed):
    """It observes each batch of new steps, scores them, and then learns from them."""

    checkpointed = "_trainer", "_recording"

    def __init__(
        self, bonus: Bonus, recording: Recording, settings: AddedBonusSettings, seed: int
    ) -> None:
        self._trainer = BonusTrainer(
            bonus, lr=settings.bonus_lr, scaling=settings.bonus_scaling, seed=seed
        )
        self._recording, self._settings = recording, settings
        self.columns: dict[str, float] = {}  # of the latest batch

    def rewards(self) -> np.ndarray:
        """What to add to the task's rewards [E, T] of the steps that the recording holds."""
        trainer, settings, steps = self._trainer, self._settings, self._recording.steps
        with pooling(frame_normalisers(trainer.bonus)):
            trainer.observe(steps.next_observations)
        raw = trainer.rewards(*steps)
        if not np.isfinite(raw).all():
            raise RunError("the bonus is no longer finite")
        scaled = trainer.scale(raw)
        losses = trainer.fit(
            steps.observations,
            steps.actions,
            steps.next_observations,
            settings.bonus_epochs,
            settings.bonus_batch_size,
        )
        self.columns = {
            "bonus/raw_mean": float(raw.mean()),
            "bonus/raw_max": float(raw.max()),
            "bonus/scaled_mean": float(scaled.mean()),
            "bonus/loss": float(np.mean(losses or [0])),
        }
        return np.float32(settings.int_coeff) * scaled


class LearnerWithBonus(Checkpointed):
    """An on-policy learner that gets the sum of both rewards. The loop still logs the task's."""

    checkpointed = "_learner", "_bonus"

    def __init__(self, learner: Learner, bonus: AddedBonus) -> None:
        self._learner, self._bonus, self.steps_per_update = learner, bonus, learner.steps_per_update

    def __getattr__(self, name: str) -> object:
        return getattr(self._learner, name)

    def update(self, rollout: Rollout, rng: np.random.Generator) -> Row:
        mixed = rollout._replace(rewards=rollout.rewards + self._bonus.rewards())
        return {**self._learner.update(mixed, rng), **self._bonus.columns}
