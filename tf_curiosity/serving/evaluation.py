"""The result of playing an agent."""

import dataclasses
import statistics
from collections.abc import Collection


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """Each episode's unclipped return, and its length in agent steps.

    Where a run has several agents, these are of all that played, and `agents` has each one's own.
    `runs` does the same for the run folders and exports that played, by their paths as given.
    """

    returns: list[float]
    lengths: list[int]
    agents: dict[int, "Evaluation"] = dataclasses.field(default_factory=dict, repr=False)
    runs: dict[str, "Evaluation"] = dataclasses.field(
        default_factory=dict, repr=False, compare=False
    )

    @property
    def mean_return(self) -> float:
        return statistics.fmean(self.returns)

    @property
    def std_return(self) -> float:
        """The population standard deviation."""
        return statistics.pstdev(self.returns)


def pooled(parts: Collection[Evaluation]) -> Evaluation:
    returns = [each for part in parts for each in part.returns]
    return Evaluation(returns, [each for part in parts for each in part.lengths])
