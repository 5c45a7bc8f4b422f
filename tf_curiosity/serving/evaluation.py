"""The result of playing an agent."""

import dataclasses
import statistics


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """Each episode's unclipped return, and its length in agent steps."""

    returns: list[float]
    lengths: list[int]

    @property
    def mean_return(self) -> float:
        return statistics.fmean(self.returns)

    @property
    def std_return(self) -> float:
        """The population standard deviation."""
        return statistics.pstdev(self.returns)
