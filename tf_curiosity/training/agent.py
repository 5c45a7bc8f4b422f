"""The part of a run that is exported. Each loop has its kind of agent."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.bonuses.bonus import Bonus
from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.networks import weights
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.process.ranks import ranks
from tf_curiosity.training.frozen_wrappers import FrozenWrapper

Networks = dict[str, keras.Model]  # by their roles, which start their variables' names
Specs = dict[str, tf.TensorSpec]


class Endpoint(NamedTuple):
    """What becomes one signature of an export."""

    function: Callable[[Tensors], Tensors]
    inputs: Specs


class Agent:
    num_agents: int | None = None  # if its export takes an `agent` to choose among several
    bonus: Any = None  # the `Bonus` that it trains with, if any

    def __init__(self, spaces: Spaces, networks: Networks, wrapper: FrozenWrapper) -> None:
        self.spaces, self.networks, self.wrapper = spaces, networks, wrapper
        self.observations = ObservationFormat(spaces.observation_space)
        self.further_endpoints: dict[str, Endpoint] = {}  # beside acting and the bonus

    def input_specs(self) -> Specs:
        """What `serve` takes, each with a batch of any size first."""
        space = self.spaces.observation_space
        return {"observation": tf.TensorSpec((None, *space.shape), space.dtype)}

    def serve(self, inputs: Tensors) -> Tensors:
        """From raw observations to the `action`, any next `state`, and the networks' outputs.

        The action is greedy, unless there is a `seed` among the inputs to sample with.
        """
        raise NotImplementedError

    def reward_endpoint(self) -> Endpoint | None:
        """The bonus that training used, or none: a memory cannot go into an export."""
        if self.bonus is None or self.bonus.has_memory or not self.bonus.call_is_reward:
            return None
        specs = self.bonus.transition_specs()._asdict()
        return Endpoint(lambda x: {"intrinsic_reward": self.bonus(*map(x.get, specs))}, specs)

    def bonuses(self) -> list[Bonus]:
        """Its bonus, and those that that is made of."""
        found = [] if self.bonus is None else [self.bonus]
        for bonus in found:
            found += [layer for layer in bonus.layers if isinstance(layer, Bonus)]
        return found

    def variables(self) -> dict[str, keras.Variable]:
        """The weights and the observation statistics, by the names that checkpoints use."""
        variables: dict[str, keras.Variable] = {}
        for role, network in self.networks.items():
            variables |= weights.named_variables(network, role)
        of_bonus = {} if self.bonus is None else weights.named_variables(self.bonus)
        return variables | self.wrapper.moments | of_bonus

    def get_weights(self) -> dict[str, np.ndarray]:
        return weights.read(self.variables())

    def take_chiefs_weights(self) -> None:
        if ranks().count > 1:
            self.set_weights(ranks().from_chief(self.get_weights()))

    def set_weights(self, values: dict[str, np.ndarray]) -> None:
        if problem := weights.misfit(self.variables(), values):
            raise UserError(
                f"the run's weights no longer fit ({problem}); put the code behind its "
                "environment, bonus or networks back as it was."
            )
        weights.write(self.variables(), values)
