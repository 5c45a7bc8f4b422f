"""Algorithms that a script hands its networks to. Their other keywords are the flags."""

from typing import Any, ClassVar

import keras
import tensorflow as tf

from tf_curiosity.algorithms import find_algorithm
from tf_curiosity.algorithms.garage.network_settings import NONLINEARITIES
from tf_curiosity.algorithms.garage.off_policy import uses_xla
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.config.off_policy import OffPolicySettings
from tf_curiosity.errors import UserError
from tf_curiosity.garage.parts import (
    AddGaussianNoise,
    AddOrnsteinUhlenbeckNoise,
    EpsilonGreedyPolicy,
    Part,
    PathBuffer,
    flags_of,
    require,
)
from tf_curiosity.garage.try_out import try_out
from tf_curiosity.policies.deterministic import ContinuousMLPPolicy, DiscreteQFArgmaxPolicy
from tf_curiosity.spaces import Spaces
from tf_curiosity.training.off_policy.agent import ActorAgent, GreedyAgent, QAgent
from tf_curiosity.value_functions import q_functions

_OURS = (
    ContinuousMLPPolicy,
    q_functions.ContinuousMLPQFunction,
    q_functions.DiscreteMLPQFunction,
    q_functions.DiscreteMLPDuelingQFunction,
    q_functions.DiscreteCNNQFunction,
)
_NONLINEARITY_NAMES = {
    **{name: name for name in NONLINEARITIES},
    **{keras.activations.get(name): name for name in NONLINEARITIES},
    **{getattr(tf.nn, name): name for name in NONLINEARITIES if name != "linear"},
    None: "linear",
}


class Algo(Part):
    _name: ClassVar[str]
    _agent_class: ClassVar[type[GreedyAgent]] = ActorAgent
    _explorations: ClassVar[tuple[type, ...]] = AddOrnsteinUhlenbeckNoise, AddGaussianNoise

    def __init__(
        self,
        networks: dict[str, keras.Model],
        replay_buffer: PathBuffer,
        exploration_policy: Part | None,
        flags: dict[str, Any],
    ) -> None:
        for role, network in networks.items():
            require(role, network, keras.Model)
        require("replay_buffer", replay_buffer, PathBuffer)
        if exploration_policy is not None:
            require("exploration_policy", exploration_policy, *self._explorations)
        if type(networks.get("policy")) in _OURS[1:] or type(networks["qf"]) is _OURS[0]:
            raise UserError("policy and qf have changed places; give the policy first.")
        self._networks = networks
        parts = flags_of(replay_buffer, exploration_policy or Part(exploration="none"))
        super().__init__(**parts | self._network_flags() | flags)

    def _settings(self, flags: dict[str, object]) -> Any:
        assignments = from_keywords(flags_of(self) | flags)
        return Flags(find_algorithm(self._name).settings_class).parse(assignments)

    def _network_flags(self) -> dict[str, object]:
        """With these, the commands can build the networks again."""
        flags: dict[str, object] = {}
        for role, network in self._networks.items():
            options = _as_flag_values(network)
            if options is None or (role == "qf2" and not _alike(self._networks["qf"], network)):
                return {"script_networks": True}
            flags |= {f"{role.removesuffix('2')}.{name}": value for name, value in options.items()}
        return flags

    def _build_agent(self, settings: OffPolicySettings, spaces: Spaces) -> GreedyAgent:
        agent = self._agent_class(spaces, settings.normalization(), self._networks)
        try_out(agent, uses_xla(settings, agent))
        return agent


class DDPG(Algo):
    _name = "ddpg"

    def __init__(
        self,
        env_spec: Spaces,
        policy: keras.Model,
        qf: keras.Model,
        replay_buffer: PathBuffer,
        *,
        exploration_policy: Part | None = None,
        **flags: object,
    ) -> None:
        super().__init__({"policy": policy, "qf": qf}, replay_buffer, exploration_policy, flags)


class TD3(Algo):
    """If both critics are ours and alike, a new run by default gives qf's weights to qf2."""

    _name = "td3"

    def __init__(
        self,
        env_spec: Spaces,
        policy: keras.Model,
        qf: keras.Model,
        qf2: keras.Model,
        replay_buffer: PathBuffer,
        *,
        exploration_policy: Part | None = None,
        **flags: object,
    ) -> None:
        if qf is qf2:
            raise UserError("qf and qf2 are one model; build a second one.")
        if not _alike(qf, qf2):
            flags.setdefault("start_critics", "distinct")
        networks = {"policy": policy, "qf": qf, "qf2": qf2}
        super().__init__(networks, replay_buffer, exploration_policy, flags)


class DQN(Algo):
    _name, _agent_class, _explorations = "dqn", QAgent, (EpsilonGreedyPolicy,)

    def __init__(
        self,
        env_spec: Spaces,
        policy: DiscreteQFArgmaxPolicy,
        qf: keras.Model,
        replay_buffer: PathBuffer,
        *,
        exploration_policy: Part | None = None,
        **flags: object,
    ) -> None:
        if type(policy) is not DiscreteQFArgmaxPolicy or policy.qf is not qf:
            raise UserError("DQN acts on its own qf; give DiscreteQFArgmaxPolicy(env_spec, qf).")
        super().__init__({"qf": qf}, replay_buffer, exploration_policy, flags)


def _alike(first: keras.Model, second: keras.Model) -> bool:
    """Whether the same flags describe both."""
    return _as_flag_values(first) is not None and _as_flag_values(first) == _as_flag_values(second)


def _as_flag_values(network: keras.Model) -> dict[str, str] | None:
    """None if no flags can describe the network. Initialisers do not count."""
    if type(network) not in _OURS:
        return None
    values = {}
    for name, value in network.options.items():
        if name.endswith("nonlinearity") and (value := _NONLINEARITY_NAMES.get(value)) is None:
            return None
        if not name.endswith("_init"):
            values[name] = ",".join(map(str, tf.nest.flatten(value)))
    return values
