"""The result of playing an agent."""

import dataclasses
import statistics


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """Each episode's unclipped return, and its length in agent steps.

    Where a run has several agents, these are of all that played, and `agents` has each one's own.
    """

    returns: list[float]
    lengths: list[int]
    agents: dict[int, "Evaluation"] = dataclasses.field(default_factory=dict, repr=False)

    @property
    def mean_return(self) -> float:
        return statistics.fmean(self.returns)

    @property
    def std_return(self) -> float:
        """The population standard deviation."""
        return statistics.pstdev(self.returns)
