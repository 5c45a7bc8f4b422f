"""The original's log columns, some of which list a value for each agent."""

from collections.abc import Callable

import numpy as np

from tf_curiosity.algorithms.rnd.columns import RndColumns
from tf_curiosity.envs.environment import Episode
from tf_curiosity.runs.tables import Row
from tf_curiosity.training.collector import Collected
from tf_curiosity.training.on_policy import Seconds
from tf_curiosity.training.tally import EpisodeTally, mean_of

ZERO_UNLESS_REPORTED = (
    *("auxloss", "featvar", "maxfeat", "div_cls_loss"),
    *("kl", "stage_loss", "div_rnd_loss", "disc_ent", "div_cls_loss_offline", "div_idle_loss"),
    *("novel_loss", "sil_pgloss", "sil_vf_loss_ext"),
)


class TeamColumns(RndColumns):
    checkpointed = (*RndColumns.checkpointed, "_agents")

    def __init__(self, num_envs: int, nsteps: int, num_agents: int) -> None:
        super().__init__(num_envs, nsteps, ["nbatch", *(f"opt_{k}" for k in ZERO_UNLESS_REPORTED)])
        pace = self._tally.steps_per_iteration, self._tally.delay
        self._agents = [EpisodeTally(*pace) for _ in range(num_agents)]

    def row(self, scalars: Row, collected: Collected, seconds: Seconds) -> Row:
        rollout = collected.rollout
        # Episodes come in the order of their ends, and then of their environments.
        agents = rollout.inputs["agent"].T[rollout.news[:, 1:].T > 0]
        for agent, tally in enumerate(self._agents):
            tally.add_iteration([collected.episodes[i] for i in np.flatnonzero(agents == agent)])
        return {
            **super().row(scalars, collected, seconds),
            **{
                f"eprew/agent_{agent}": mean_of(lambda episode: episode.total_reward, tally.recent)
                for agent, tally in enumerate(self._agents)
            },
            "eprew": self._means(lambda episode: episode.total_reward),
            "eplen": self._means(lambda episode: episode.length),
            "eprooms": self._means(lambda episode: len(episode.rooms)),
            "best_ret": str([float(tally.best_return) for tally in self._agents]),
        }

    def _means(self, measure: Callable[[Episode], float]) -> str:
        return f"[{';'.join(f'{mean_of(measure, t.recent) or 0:.1f}' for t in self._agents)}]"
