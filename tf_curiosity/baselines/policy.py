"""`PolicyWithValue` on NumPy arrays."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import keras
import numpy as np
import numpy.typing as npt
import tensorflow as tf
from gymnasium.spaces import Box

from tf_curiosity.algorithms.ppo2.settings import MLP_OPTIONS
from tf_curiosity.commands.agents import restore_agent, settings_to_run
from tf_curiosity.envs.action_map import ActionMap
from tf_curiosity.envs.spaces import Spaces, brightest, check_network_spaces, conform, is_picture
from tf_curiosity.errors import UserError, check_range
from tf_curiosity.execution.compiling import compile_once
from tf_curiosity.networks.distributions import Distribution
from tf_curiosity.networks.inputs import action_dtype
from tf_curiosity.networks.layers import Seed, seed_stream
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.optimizers.optimizer import flatten
from tf_curiosity.policies.heads import CategoricalHead, LogStdHead
from tf_curiosity.policies.with_value import NETWORKS, ValuePolicy
from tf_curiosity.process.machine import start_tensorflow
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.training.policy_agent import PolicyAgent

_SCORES_AT_ONCE = 2**24  # elements; bounds the memory beside the result


class PolicyWithValue:
    """A policy and its value function, made by `build_policy` or `load_policy`.

    `obs` is one raw observation or a batch of N, and `actions` has one of the task's actions for
    each. A result has a leading axis of N, even for one. `vars` are the trainable variables that
    actions depend on, with P numbers in all.
    """

    def __init__(
        self,
        spaces: Spaces,
        model: ValuePolicy,
        seed: Seed = None,
        preprocess: Callable[[tf.Tensor], tf.Tensor] = tf.identity,
        action_map: ActionMap | None = None,
    ) -> None:
        self._action_map = action_map or ActionMap(spaces.action_space)
        model.make_variables()
        self._spaces, self._model, self._preprocess = spaces, model, preprocess
        self._rng = seed_stream(seed)
        self.vars: list[keras.Variable] = model.policy_variables()
        self._sizes = [int(np.prod(variable.shape)) for variable in self.vars]
        self._compiled_outputs = compile_once(self._outputs, any_rows=True)
        self._compiled_gradient = compile_once(self._gradient, any_rows=True)
        self._compiled_scores = compile_once(self._scores, any_rows=True)

    def step(
        self, obs: npt.ArrayLike, stochastic: bool = False
    ) -> tuple[np.ndarray, np.ndarray, None, np.ndarray]:
        """Gives `action`, `vf`, None for a recurrent state, and `prob`, as `evaluate` has them."""
        outputs = self.evaluate(obs, stochastic)
        return outputs["action"], outputs["vf"], None, outputs["prob"]

    def value(self, obs: npt.ArrayLike, stochastic: bool = False) -> np.ndarray:
        """Gives `vf`, as `evaluate` has it. As in the original, `stochastic` has no effect."""
        return self.evaluate(obs)["vf"]

    def evaluate(self, obs: npt.ArrayLike, stochastic: bool = False) -> dict[str, np.ndarray]:
        """Gives arrays by the original's names.

        `action` is the most likely one, or if `stochastic` a sample, and `neglogp` [N] is minus its
        log-likelihood. `vf` [N] is the value, or with `estimate_q` [N, actions]. `pi` is the logits
        or the mean, `prob` each Discrete action's probability, and `entropy` [N] the entropy.
        """
        observations, head = self._observations(obs), self._model.head
        rows = len(observations)
        noise = head.draw(self._rng, (rows,)) if stochastic else np.ones((rows, head.size), "f")
        outputs = self._compiled_outputs(observations, noise, bool(stochastic))
        arrays = {name: tensor.numpy() for name, tensor in outputs.items()}
        return arrays | {"action": self._action_map.to_task(arrays["action"])}

    def distribution(self, obs: npt.ArrayLike) -> Distribution:
        """Gives the `tfp` distribution of actions, with a batch of N."""
        return self._distribution(tf.constant(self._observations(obs)))

    def update_observation_statistics(self, obs: npt.ArrayLike) -> None:
        """Add `obs` to the mean and deviation by which `normalize_observations` standardises."""
        if self._model.rms is None:
            raise UserError("the policy keeps no statistics; give normalize_observations=True.")
        self._model.rms.update(self._model.observations.arrange(self._observations(obs)))

    def get_weights(self) -> np.ndarray:
        """Gives `vars` as one vector [P]."""
        return flatten(self.vars).numpy()

    def set_from_flat(self, theta: npt.ArrayLike) -> None:
        """Set `vars` from a vector [P], in the order of `get_weights`."""
        values = np.asarray(theta, np.float32)
        if values.shape != (sum(self._sizes),):
            raise UserError(f"theta has shape {values.shape}; give {sum(self._sizes)} numbers.")
        parts = np.split(values, np.cumsum(self._sizes)[:-1])
        for variable, part in zip(self.vars, parts, strict=True):
            variable.assign(part.reshape(variable.shape))

    def compute_gradients(self, obs: npt.ArrayLike, actions: npt.ArrayLike) -> list[np.ndarray]:
        """Gives a list of one vector [P]: the gradient of the log-likelihood of `actions`.

        As in the original, that is its mean over the batch if they are Discrete, and else its sum.
        """
        observations, action_rows = self._transitions(obs, actions)
        gradient = self._compiled_gradient(observations, action_rows).numpy()
        is_discrete = isinstance(self._model.head, CategoricalHead)
        return [gradient / len(action_rows) if is_discrete else gradient]

    def score_matrix(self, obs: npt.ArrayLike, actions: npt.ArrayLike) -> np.ndarray:
        """Gives [N, P]: what `compute_gradients` gives for each transition alone."""
        observations, action_rows = self._transitions(obs, actions)
        scores = np.empty((len(action_rows), sum(self._sizes)), np.float32)
        size = max(_SCORES_AT_ONCE // scores.shape[1], 1)
        for rows in (slice(start, start + size) for start in range(0, len(action_rows), size)):
            scores[rows] = self._compiled_scores(observations[rows], action_rows[rows])
        return scores

    def _distribution(self, observations: tf.Tensor) -> Distribution:
        return self._model.evaluate_rows(self._preprocess(observations))[0]

    def _outputs(self, observations: tf.Tensor, noise: tf.Tensor, stochastic: tf.Tensor) -> Tensors:
        head, (pi, values) = self._model.head, self._model.heads(self._preprocess(observations))
        distribution = head.distribution(pi)
        action = tf.where(stochastic, head.sample(distribution, noise), distribution.mode())
        is_box = isinstance(head, LogStdHead)
        flat = tf.concat([pi, tf.zeros_like(pi) + head.log_std], axis=1) if is_box else pi
        return {
            "action": tf.cast(action, tf.int64) if action.dtype.is_integer else action,
            "neglogp": -distribution.log_prob(action),
            "entropy": distribution.entropy(),
            "pi": pi,
            "prob": tf.nn.softmax(flat),  # As in the original, it means nothing but for Discrete.
            "vf": values[:, 0] if values.shape[1] == 1 else values,
        }

    def _gradient(self, observations: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            log_prob = self._distribution(observations).log_prob(actions)
        variables = [variable.value for variable in self.vars]
        return flatten(tape.gradient(log_prob, variables, unconnected_gradients="zero"))

    def _scores(self, observations: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
        alone = observations[:, None], actions[:, None]
        return tf.vectorized_map(lambda pair: self._gradient(*pair), alone, warn=False)

    def _observations(self, obs: npt.ArrayLike) -> np.ndarray:
        return _rows("obs", obs, self._spaces.observation_space, None)

    def _transitions(self, obs: npt.ArrayLike, actions: npt.ArrayLike) -> tuple[np.ndarray, ...]:
        observations, space = self._observations(obs), self._action_map.task_space
        action_rows = _rows("actions", actions, space, action_dtype(space))
        if len(observations) != len(action_rows):
            raise UserError(
                f"obs has {len(observations)} rows and actions {len(action_rows)}; pair them."
            )
        return observations, self._action_map.to_policy(action_rows)


def _rows(name: str, values: npt.ArrayLike, space: Any, dtype: type | None) -> np.ndarray:
    try:
        array = conform(values, space, dtype)
        if not array.size or array.shape[array.ndim - len(space.shape) :] != space.shape:
            raise ValueError(f"they have shape {array.shape}")
        return array.reshape(-1, *space.shape)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} do not fit {space} ({error}); give raw ones.") from error


def build_policy(
    env: Spaces,
    policy_network: str | keras.Layer,
    value_network: str | keras.Layer | None = None,
    normalize_observations: bool = False,
    estimate_q: bool = False,
    trainable_variance: bool = True,
    trainable_bias: bool = True,
    init_logstd: float = 0.0,
    clip: tuple[Any, Any] | None = None,
    *,
    seed: Seed = None,
    pixel_range: float | None = None,
    **network_arguments: Any,
) -> PolicyWithValue:
    """Gives a new policy for `env`, which is anything with Gymnasium's two spaces.

    `policy_network` is "mlp", "cnn", "cnn_small" or a Keras layer, and `network_arguments` are
    ppo2's flags for "mlp". `value_network` is "shared" or None, a Keras layer, or "copy" of a named
    one. `normalize_observations` standardises its input, and `estimate_q` gives a value for each
    Discrete action. For Box actions, `init_logstd` is the first log deviation, `trainable_variance`
    says whether it learns, and `clip` is the (low, high) of the mean. `trainable_bias` says whether
    the bias of the action's layer learns. `seed` seeds the weights and the samples. Pictures are
    divided by `pixel_range`, by default their largest bound.
    """
    check_network_spaces(env.observation_space, env.action_space, "env", multi_actions=True)
    if not isinstance(policy_network, keras.Layer) and policy_network not in NETWORKS:
        raise UserError(f"there is no network {policy_network!r}; give {' or '.join(NETWORKS)}.")
    choices = (None, "shared", "copy") if isinstance(policy_network, str) else (None, "shared")
    if not isinstance(value_network, keras.Layer) and value_network not in choices:
        raise UserError(
            "value_network is not valid; give shared, a Keras layer, or copy a named one."
        )
    if normalize_observations and not isinstance(env.observation_space, Box):
        raise UserError("normalize_observations needs observations in a Box; leave it out.")
    if clip is not None and not (np.shape(clip)[:1] == (2,) and np.all(clip[0] <= clip[1])):
        raise UserError(f"clip={clip} is not valid; give (low, high).")
    if stray := set(network_arguments) - set(
        MLP_OPTIONS if policy_network in ("mlp", "grid") else ()
    ):
        raise UserError(f"this network has no {min(stray)}; only mlp has {', '.join(MLP_OPTIONS)}.")
    if pixel_range is None:
        is_raw_picture = is_picture(env.observation_space) and not normalize_observations
        pixel_range = brightest(env.observation_space) if is_raw_picture else 1.0
    check_range("pixel_range", pixel_range, 1e-30)
    start_tensorflow()
    rng = seed_stream(seed)
    model = ValuePolicy(
        env,
        policy_network,
        value_network,
        seed=int(rng.integers(2**31)),
        pixel_range=pixel_range,
        normalize_observations=normalize_observations,
        estimate_q=estimate_q,
        trainable_variance=trainable_variance,
        trainable_bias=trainable_bias,
        init_logstd=init_logstd,
        clip=clip,
        **network_arguments,
    )
    return PolicyWithValue(env, model, rng)


def load_policy(
    run: str | os.PathLike[str], *, step: int | None = None, seed: Seed = None
) -> PolicyWithValue:
    """Gives the policy of `run`, a folder of ppo2, which takes raw observations in any case.

    `step` picks a snapshot or checkpoint in place of the newest, and `seed` seeds the samples.
    """
    folder = RunFolder(Path(run).expanduser())
    if folder.algorithm() != "ppo2":
        raise UserError(f"{folder.path} is a run of {folder.algorithm()}; give one of ppo2.")
    settings = settings_to_run(folder)
    spaces = settings.environment().spaces()
    agent = cast(PolicyAgent, restore_agent(folder, settings, spaces, folder.snapshot(step)))
    if agent.policy.recurrent:
        raise UserError(f"{folder.path} has an LSTM; open it with tf_curiosity.load_policy.")
    return PolicyWithValue(
        spaces, agent.policy, seed, agent.wrapper.observations, spaces.action_map
    )
