"""garage's `Evaluation/` columns."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from tf_curiosity.envs.environment import Step


@dataclasses.dataclass
class Performance:
    """Of one episode."""

    rewards: list[float] = dataclasses.field(default_factory=list)
    terminal: bool = False
    success: bool | None = None

    def add(self, step: Step, reward: float) -> None:
        """`reward` is the one that the agent learns from, which garage reports."""
        self.rewards.append(reward)
        self.terminal = step.terminal
        if step.success is not None:
            self.success = self.success or step.success


def evaluation_columns(played: Sequence[Performance], discount: float) -> dict[str, float]:
    returns = np.array([sum(episode.rewards) for episode in played])
    discounted = [discount ** np.arange(len(each.rewards)) @ each.rewards for each in played]
    columns = {
        "AverageReturn": returns.mean(),
        "AverageDiscountedReturn": np.mean(discounted),
        "StdReturn": returns.std(),
        "MaxReturn": returns.max(),
        "MinReturn": returns.min(),
        "TerminationRate": np.mean([episode.terminal for episode in played]),
    }
    if any(episode.success is not None for episode in played):
        columns["SuccessRate"] = np.mean([bool(episode.success) for episode in played])
    named = {f"Evaluation/{name}": float(value) for name, value in columns.items()}
    return named | {"Evaluation/NumEpisodes": len(played)}
