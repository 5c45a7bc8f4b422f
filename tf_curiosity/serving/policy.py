"""Acting through an export's signatures, in one episode or in several at once."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.envs.entries import by_name
from tf_curiosity.errors import UserError
from tf_curiosity.execution.compiling import compile_for_arrays
from tf_curiosity.serving.signatures import Signatures

_OTHER_INPUTS = "agent", "task", "state", "new", "seed", "previous_action", "previous_reward"


@dataclasses.dataclass
class Inputs:
    """All that a signature may take at one step of an episode, under its own names."""

    episode_seed: int
    agent: int = 0
    task: int = 0
    step: int = 0
    observation: Any = 0
    state: Any = 0
    previous_action: Any = 0
    previous_reward: float = 0.0

    @property
    def new(self) -> bool:
        return self.step == 0

    @property
    def seed(self) -> tuple[int, int]:
        return self.episode_seed, self.step


class Actor:
    """Acts for up to `width` episodes in one compiled call, shared between the cores.

    Each episode has a pass of its own. In a batch its draws and rounding would depend on the rest.
    """

    def __init__(self, signatures: Signatures, greedy: bool, width: int) -> None:
        self._signatures = signatures  # It keeps the variables alive.
        signature = signatures["serving_default" if greedy else "sample"]
        self.specs = specs = signature.structured_input_signature[1]
        # A user's own convolutions, and those in some exports, are slow on a batch of one: see
        # `networks.convolution.convolve`. The first row's draws do not depend on the second.
        self.entry_specs = {name: x for name, x in specs.items() if name not in _OTHER_INPUTS}
        rows = 2 if any(spec.shape.rank > 2 for spec in self.entry_specs.values()) else 1
        self._arrays = {
            name: np.zeros((width, *(n or rows for n in spec.shape)), spec.dtype.as_numpy_dtype)
            for name, spec in specs.items()
        }
        dtypes = signature.structured_outputs["action"].dtype, tf.float32

        def first_row(inputs: Sequence[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
            outputs = signature(**dict(zip(specs, inputs, strict=True)))
            return outputs["action"][0], outputs["state"][0] if "state" in specs else tf.zeros(())

        def each_episode(count: tf.Tensor, *inputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            unconverted = tf.autograph.experimental.do_not_convert(first_row)
            return tf.map_fn(unconverted, [x[:count] for x in inputs], fn_output_signature=dtypes)

        self._compiled = compile_for_arrays(each_episode, jit_compile=False)

    def act(self, episodes: Sequence[Inputs]) -> None:
        """Moves each on a step, after which its action is its `previous_action`."""
        for index, episode in enumerate(episodes):
            entries = by_name(episode.observation, self.entry_specs)
            for name, array in self._arrays.items():
                array[index] = getattr(episode, name) if name in _OTHER_INPUTS else entries[name]
        actions, states = self._compiled(np.array(len(episodes)), *self._arrays.values())
        for episode, action, state in zip(episodes, actions, states, strict=True):
            episode.previous_action, episode.state = action, state
            episode.step += 1


class Policy:
    """A trained agent for a loop of your own, from `load_policy`. It plays one episode at a time.

    Call it with each observation, and `reset` it as each episode starts.
    """

    def __init__(
        self,
        signatures: Signatures,
        as_in_training: Callable[[float], float],
        greedy: bool,
        seed: int,
        agent: int,
    ) -> None:
        self._actor = Actor(signatures, greedy, width=1)
        self._as_in_training, self._agent = as_in_training, agent
        self._rng = np.random.default_rng(seed)
        self.reset()

    def reset(self, task: int = 0) -> None:
        """Start an episode, with a clear recurrent state. `task` is that of a `te_ppo` agent."""
        self._inputs = Inputs(int(self._rng.integers(2**31)), self._agent, task)

    def __call__(self, observation: Any, reward: float | None = None) -> Any:
        """The action for the environment's `step`, from one raw observation.

        An agent of --meta_rl also needs the `reward` that its last action earned.
        """
        specs, inputs = self._actor.specs, self._inputs
        entries = by_name(observation, self._actor.entry_specs)
        for name, spec in self._actor.entry_specs.items():
            if name not in entries or np.shape(entries[name]) != spec.shape[1:]:
                found = f"has shape {np.shape(entries[name])}" if name in entries else "is missing"
                raise UserError(
                    f"the {name} {found}, but the policy takes one of shape "
                    f"{tuple(spec.shape[1:])}; tf_curiosity.make_env gives its environment."
                )
        if reward is None and "previous_reward" in specs and not inputs.new:
            raise UserError("this policy reads rewards; call it as policy(observation, reward).")
        inputs.observation = observation
        inputs.previous_reward = 0.0 if inputs.new else self._as_in_training(reward or 0.0)
        self._actor.act([inputs])
        return inputs.previous_action.copy()

    @property
    def state(self) -> np.ndarray | None:
        """The recurrent state [size] that the next call starts from, or None if there is none."""
        if "state" not in self._actor.specs:
            return None
        return np.full(self._actor.specs["state"].shape[1:], self._inputs.state, np.float32)

    @state.setter
    def state(self, state: np.ndarray) -> None:
        self._inputs.state = np.array(state, np.float32)
        self._inputs.step = max(self._inputs.step, 1)  # Else the next call would clear it.
