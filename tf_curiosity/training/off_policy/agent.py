"""The agents of the off-policy loop, which act without noise."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from tf_curiosity.envs.normalize import EPSILON, MovingMoments, Normalization
from tf_curiosity.networks.compiling import Tensors, compile_for_arrays
from tf_curiosity.networks.inputs import clip_action
from tf_curiosity.networks.weights import named_variables
from tf_curiosity.policies.deterministic import DiscreteQFArgmaxPolicy
from tf_curiosity.spaces import Spaces, observation_dtype
from tf_curiosity.training.agent import Agent, Signatures, signature


class GreedyAgent(Agent):
    """Its networks see what `normalize` gives. Its export does that part too."""

    policy: keras.Model

    def __init__(
        self, spaces: Spaces, normalization: Normalization, networks: dict[str, keras.Model]
    ) -> None:
        super().__init__(spaces)
        self.normalization, self.networks = normalization, networks
        shape = spaces.observation_space.shape
        self._moments = {
            name: keras.Variable(start, shape, "float32", trainable=False)
            for name, start in (("normalize/mean", "zeros"), ("normalize/var", "ones"))
            if normalization.obs_alpha
        }

    def adopt_moments(self, moments: MovingMoments) -> None:
        """Each copy of the task has its own statistics. The agent keeps their mean."""
        for variable, by_copy in zip(
            self._moments.values(), (moments.mean, moments.var), strict=False
        ):
            variable.assign(np.mean(by_copy, axis=0))

    def compile(
        self, act: Callable[[tf.Tensor], tf.Tensor], n_envs: int, jit_compile: bool
    ) -> Callable[[np.ndarray], np.ndarray]:
        """For the observations of that many environments."""
        space = self.spaces.observation_space
        shape, dtype = (n_envs, *space.shape), observation_dtype(space)
        return compile_for_arrays(act, shape, dtype, jit_compile)

    def variables(self) -> dict[str, keras.Variable]:
        variables: dict[str, keras.Variable] = {}
        for role, network in self.networks.items():
            variables |= named_variables(network, role)
        return variables | self._moments

    def signatures(self) -> Signatures:
        space = self.spaces.observation_space
        observation = (None, *space.shape), space.dtype
        return {
            "serving_default": signature(self.serve, observation=observation),
            "sample": signature(
                lambda observation, seed: {"action": self.serve(observation)["action"]},
                observation=observation,
                seed=((2,), tf.int32),
            ),
        }

    def serve(self, observation: tf.Tensor) -> Tensors:
        """From the task's own observations to its own actions."""
        observation = tf.cast(observation, observation_dtype(self.spaces.observation_space))
        if self._moments:
            mean, var = self._moments.values()
            observation = (observation - mean) / (tf.sqrt(var) + EPSILON)
        return self._outputs(observation)

    def _outputs(self, observation: tf.Tensor) -> Tensors:
        raise NotImplementedError


class ActorAgent(GreedyAgent):
    """Has a `policy` and a `qf`, and perhaps more critics."""

    def __init__(
        self, spaces: Spaces, normalization: Normalization, networks: dict[str, keras.Model]
    ) -> None:
        super().__init__(spaces, normalization, networks)
        self.policy = networks["policy"]

    def _outputs(self, observation: tf.Tensor) -> Tensors:
        own_action = self.policy(observation)
        factor, shift = self.normalization.action_map(self.spaces.action_space)
        mean = own_action * factor + shift
        return {
            "action": clip_action(self.spaces.action_space, mean),
            "mean": mean,
            "value": tf.reshape(self.networks["qf"]([observation, own_action]), [-1]),
        }


class QAgent(GreedyAgent):
    """Has a `qf` alone."""

    def __init__(
        self, spaces: Spaces, normalization: Normalization, networks: dict[str, keras.Model]
    ) -> None:
        super().__init__(spaces, normalization, networks)
        self.policy = DiscreteQFArgmaxPolicy(spaces, networks["qf"])

    def _outputs(self, observation: tf.Tensor) -> Tensors:
        values = self.networks["qf"](observation)
        action = tf.argmax(values, axis=1, output_type=tf.int32)
        return {"action": action, "q_values": values, "value": tf.reduce_max(values, axis=1)}
