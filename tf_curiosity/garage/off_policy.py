"""DDPG, TD3 and DQN for scripts."""

from typing import Any, ClassVar

import keras

from tf_curiosity.algorithms.garage.off_policy.assembly import Settings, build_agent, uses_xla
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.garage.algo import SCRIPT_NETWORKS, Algo, as_flag_values, describe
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
from tf_curiosity.training.off_policy.agent import GreedyAgent
from tf_curiosity.value_functions import q_functions

_Q_FUNCTIONS = (
    q_functions.ContinuousMLPQFunction,
    q_functions.DiscreteMLPQFunction,
    q_functions.DiscreteMLPDuelingQFunction,
    q_functions.DiscreteCNNQFunction,
)


class _OffPolicy(Algo):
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
        if (
            type(networks.get("policy")) in _Q_FUNCTIONS
            or type(networks["qf"]) is ContinuousMLPPolicy
        ):
            raise UserError("policy and qf have changed places; give the policy first.")
        self._networks = networks
        parts = flags_of(replay_buffer, exploration_policy or Part(exploration="none"))
        if _alike(networks["qf"], networks.get("qf2", networks["qf"])):
            described = describe({k: network for k, network in networks.items() if k != "qf2"})
        else:
            described = SCRIPT_NETWORKS
        super().__init__(**parts | {**described, **flags})

    def _settings(self, flags: dict[str, object]) -> Any:
        if "policy" in self._networks and not flags.get("normalize"):
            options = as_flag_values(self._networks["policy"]) or {}
            if options.get("output_nonlinearity") != "tanh":  # It gives the task's own actions.
                flags = {"action_scaling": self._flags.get("action_scaling", "original")} | flags
        return super()._settings(flags)

    def _build_agent(self, settings: Settings, spaces: Spaces) -> GreedyAgent:
        try_out(self._networks, spaces, uses_xla(settings, spaces))
        return build_agent(settings, spaces, self._networks)


class DDPG(_OffPolicy):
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


class TD3(_OffPolicy):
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
        networks = {"policy": policy, "qf": qf, "qf2": qf2}
        super().__init__(networks, replay_buffer, exploration_policy, flags)


class DQN(_OffPolicy):
    _name, _explorations = "dqn", (EpsilonGreedyPolicy,)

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
    return as_flag_values(first) is not None and as_flag_values(first) == as_flag_values(second)
