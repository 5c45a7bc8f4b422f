"""DDPG, TD3 and DQN for scripts."""

from collections.abc import Mapping
from typing import Any, ClassVar

import keras

from tf_curiosity.algorithms.garage.off_policy.assembly import (
    Settings,
    build_agent,
    build_networks,
    uses_xla,
)
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.garage.algo import Algo, is_rebuilt
from tf_curiosity.garage.parts import (
    AddGaussianNoise,
    AddOrnsteinUhlenbeckNoise,
    EpsilonGreedyPolicy,
    Part,
    PathBuffer,
    flags_of,
    require,
)
from tf_curiosity.garage.try_out import blank_inputs, try_out
from tf_curiosity.policies.deterministic import ContinuousMLPPolicy, DiscreteQFArgmaxPolicy
from tf_curiosity.training.off_policy.agent import GreedyAgent
from tf_curiosity.value_functions.q_functions import ContinuousMLPQFunction, DiscreteQFunction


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
        policy, qf = networks.get("policy"), networks["qf"]
        policy_is_qf = isinstance(policy, ContinuousMLPQFunction | DiscreteQFunction)
        if policy_is_qf or isinstance(qf, ContinuousMLPPolicy):
            raise UserError("policy and qf have changed places; give the policy first.")
        self._networks = networks
        parts = flags_of(replay_buffer, exploration_policy or Part(exploration="none"))
        super().__init__(**parts | flags)

    def _parts(self) -> dict[str, Any]:
        return self._networks

    def _describe(self, parts: Mapping[str, Any]) -> dict[str, object]:
        """Both critics are built from the flags of the first."""
        flags = super()._describe({role: part for role, part in parts.items() if role != "qf2"})
        if "policy" in self._networks:  # Any other policy than ours gives the task's own actions.
            flags.setdefault("policy.output_nonlinearity", "linear")
        return flags

    def _rebuilt_roles(self, settings: Settings, spaces: Spaces) -> set[str]:
        twins, inputs = build_networks(settings, spaces), blank_inputs(self._networks, spaces)
        return {
            k for k, network in self._networks.items() if is_rebuilt(network, twins[k], inputs[k])
        }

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
        takes_argmax = getattr(type(policy), "call", None) is DiscreteQFArgmaxPolicy.call
        if not takes_argmax or policy.qf is not qf:
            raise UserError("DQN acts on its own qf; give DiscreteQFArgmaxPolicy(env_spec, qf).")
        super().__init__({"qf": qf}, replay_buffer, exploration_policy, flags)
