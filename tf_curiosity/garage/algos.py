"""Algorithms that a script hands its networks to. Their other keywords are the flags."""

from typing import Any, ClassVar

import keras
import tensorflow as tf

from tf_curiosity.algorithms.garage.network_settings import NONLINEARITIES
from tf_curiosity.config.off_policy import OffPolicySettings
from tf_curiosity.errors import UserError
from tf_curiosity.garage.parts import Part, PathBuffer, flags_of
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
    _agent_class: ClassVar[type[GreedyAgent]]

    def __init__(
        self,
        networks: dict[str, keras.Model],
        replay_buffer: PathBuffer,
        exploration_policy: Part | None,
        flags: dict[str, Any],
    ) -> None:
        for role, network in networks.items():
            if not isinstance(network, keras.Model):
                raise UserError(f"{role} is a {type(network).__name__}; give a keras.Model.")
        self._networks = networks
        parts = flags_of(replay_buffer, exploration_policy or Part(exploration="none"))
        super().__init__(**parts | self._network_flags() | flags)

    def _network_flags(self) -> dict[str, object]:
        """With these, the commands can build the networks again."""
        flags: dict[str, object] = {}
        for role, network in self._networks.items():
            options = _as_flag_values(network)
            if options is None or (
                role == "qf2" and options != _as_flag_values(self._networks["qf"])
            ):
                return {"script_networks": True}
            flags |= {f"{role.removesuffix('2')}.{name}": value for name, value in options.items()}
        return flags

    def _build_agent(self, settings: OffPolicySettings, spaces: Spaces) -> GreedyAgent:
        agent = self._agent_class(spaces, settings.normalization(), self._networks)
        agent.try_out()
        return agent


class DDPG(Algo):
    _name, _agent_class = "ddpg", ActorAgent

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
    """If both critics are ours and alike, `start_critics="equal"` gives qf's weights to qf2."""

    _name, _agent_class = "td3", ActorAgent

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
        alike = _as_flag_values(qf) is not None and _as_flag_values(qf) == _as_flag_values(qf2)
        if not alike and flags.setdefault("start_critics", "distinct") != "distinct":
            raise UserError("start_critics needs two of our critics, alike; leave it out.")
        networks = {"policy": policy, "qf": qf, "qf2": qf2}
        super().__init__(networks, replay_buffer, exploration_policy, flags)
        if str(flags.get("start_critics", "equal")).lower() == "equal":
            qf2.set_weights(qf.get_weights())


class DQN(Algo):
    _name, _agent_class = "dqn", QAgent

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
