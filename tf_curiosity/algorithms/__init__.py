"""The algorithms by name. Looking one up does not import TensorFlow."""

import importlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from tf_curiosity.algorithms.action_balance.settings import ActionBalanceSettings
from tf_curiosity.algorithms.actor_critic.settings import ActorCriticSettings
from tf_curiosity.algorithms.bottleneck.settings import BottleneckSettings
from tf_curiosity.algorithms.curiosity.settings import CuriositySettings
from tf_curiosity.algorithms.garage.episodic.settings import (
    PpoSettings,
    RepsSettings,
    TePpoSettings,
    TrpoSettings,
    VpgSettings,
)
from tf_curiosity.algorithms.garage.off_policy.settings import (
    DdpgSettings,
    DqnSettings,
    Td3Settings,
)
from tf_curiosity.algorithms.multi_head.settings import MultiHeadSettings
from tf_curiosity.algorithms.ppo2.settings import Ppo2Settings
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.errors import UserError

if TYPE_CHECKING:
    from tf_curiosity.envs.spaces import Spaces
    from tf_curiosity.legacy.saved import Saved
    from tf_curiosity.legacy.transfer import Transfer
    from tf_curiosity.training.agent import Agent
    from tf_curiosity.training.loop import Loop


Parse = Callable[[Mapping[str, Any]], Any]  # gives the user's settings, over some further flags


class Assembly(Protocol):
    """A module that puts one algorithm's parts together, given that algorithm's settings."""

    def build_agent(self, settings: Any, spaces: "Spaces") -> "Agent": ...

    def open_loop(self, settings: Any, agent: Any) -> AbstractContextManager["Loop"]: ...


class Importer(Protocol):
    """The module `importing` beside an assembly, which knows the original's files."""

    def describe(self, saved: "Saved", parse: Parse) -> dict[str, Any]:
        """The flags that follow from the variables' names and shapes."""

    def load_agent(self, transfer: "Transfer", settings: Any, agent: Any) -> None: ...

    def load_loop(self, transfer: "Transfer", settings: Any, agent: Any, loop: Any) -> None:
        """Optimisers, targets and statistics. The warm-up is still to come."""


class Algorithm(NamedTuple):
    summary: str
    settings_class: type[TrainSettings]
    assembly_module: str

    def assembly(self) -> Assembly:
        return cast(Assembly, importlib.import_module(self.assembly_module, __name__))

    def importer(self) -> Importer:
        package = self.assembly_module.rpartition(".")[0]
        return cast(Importer, importlib.import_module(f"{package}.importing", __name__))

    def start_agent(self, settings: Any, agent: "Agent") -> None:
        """An assembly may have this too, to change the weights that a new run starts from."""
        if start := getattr(self.assembly(), "start_agent", None):
            start(settings, agent)


_OFF_POLICY, _EPISODIC = ".garage.off_policy.assembly", ".garage.episodic.assembly"
ALGORITHMS = {
    "rnd": Algorithm("PPO with a random network distillation bonus", RndSettings, ".rnd.assembly"),
    "curiosity": Algorithm(
        "PPO with a forward dynamics bonus, in one of five feature spaces",
        CuriositySettings,
        ".curiosity.assembly",
    ),
    "bottleneck": Algorithm(
        "RND's agent with a variational bottleneck as its bonus",
        BottleneckSettings,
        ".bottleneck.assembly",
    ),
    "action_balance": Algorithm(
        "RND with a bonus for each action, added to the logits",
        ActionBalanceSettings,
        ".action_balance.assembly",
    ),
    "multi_head": Algorithm(
        "Several RND agents, with a reward for differing", MultiHeadSettings, ".multi_head.assembly"
    ),
    "ddpg": Algorithm("garage's deep deterministic policy gradient", DdpgSettings, _OFF_POLICY),
    "td3": Algorithm("garage's twin delayed DDPG", Td3Settings, _OFF_POLICY),
    "dqn": Algorithm("garage's deep Q-network", DqnSettings, _OFF_POLICY),
    "reps": Algorithm("garage's relative entropy policy search", RepsSettings, _EPISODIC),
    "vpg": Algorithm("garage's vanilla policy gradient", VpgSettings, _EPISODIC),
    "ppo": Algorithm("garage's proximal policy optimisation", PpoSettings, _EPISODIC),
    "trpo": Algorithm("garage's trust region policy optimisation", TrpoSettings, _EPISODIC),
    "te_ppo": Algorithm("garage's PPO with task embedding", TePpoSettings, _EPISODIC),
    "ppo2": Algorithm("baselines' PPO", Ppo2Settings, ".ppo2.assembly"),
    "actor_critic": Algorithm(
        "A2C, PPO or ACKTR, as in PyTorch in 2017", ActorCriticSettings, ".actor_critic.assembly"
    ),
}


def find_algorithm(name: str) -> Algorithm:
    if name not in ALGORITHMS:
        raise UserError(f"there is no algorithm {name!r}; choose from: {', '.join(ALGORITHMS)}.")
    return ALGORITHMS[name]
