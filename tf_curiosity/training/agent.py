"""The part of a run that is exported."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.envs.spaces import Spaces
from tf_curiosity.errors import UserError
from tf_curiosity.networks import weights
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.process.ranks import ranks

Signatures = Mapping[str, Any]  # concrete functions from named tensors to named tensors


class Agent:
    num_agents: int | None = None  # if its signatures take an `agent` to choose among several
    bonus: Any = None  # the `Bonus` that it trains with, if any

    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        self.observations = ObservationFormat(spaces.observation_space)

    def variables(self) -> dict[str, keras.Variable]:
        """The weights and the observation statistics, by the names that checkpoints use."""
        return {} if self.bonus is None else weights.named_variables(self.bonus)

    def signatures(self) -> Signatures:
        """Those of its export."""
        raise NotImplementedError

    def reward_signatures(self) -> Signatures:
        """The bonus that training used, or none: a memory cannot go into an export."""
        if self.bonus is None or self.bonus.is_episodic or not self.bonus.call_is_reward:
            return {}
        specs = self.bonus.transition_specs()._asdict()

        def reward(**given: tf.Tensor) -> Tensors:
            return {"intrinsic_reward": self.bonus(*(given[name] for name in specs))}

        return {"intrinsic_reward": signature(reward, **shapes_and_dtypes(specs))}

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


def shapes_and_dtypes(specs: dict[str, tf.TensorSpec]) -> dict[str, tuple[Any, Any]]:
    return {name: (spec.shape, spec.dtype) for name, spec in specs.items()}


def signature(function: Callable[..., Tensors], **inputs: tuple[Any, Any]) -> Any:
    """Traced for inputs that are each given as a shape and a dtype."""
    specs = {name: tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in inputs.items()}
    by_name = tf.function(lambda **named: function(**named), autograph=False)
    return by_name.get_concrete_function(**specs)
