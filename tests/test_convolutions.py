"""The quicker forms of convolutions, against the plain layers."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.bonuses.bonus import as_rollout, transitions
from tf_curiosity.execution.forms import for_rollouts
from tf_curiosity.execution.losses import in_segments
from tf_curiosity.execution.winograd import Winograd
from tf_curiosity.networks.layers import Layers
from tf_curiosity.value_functions.q_functions import DiscreteCNNQFunction


def assert_alike(function, plain, *arguments):
    """In their results, and in the gradients for each argument."""

    def with_gradients(function):
        with tf.GradientTape() as tape:
            tape.watch(arguments)
            result = function(*arguments)
        upstream = np.random.default_rng(0).standard_normal(result.shape, np.float32)
        return result, *tape.gradient(result, arguments, tf.constant(upstream))

    for ours, expected in zip(with_gradients(function), with_gradients(plain), strict=True):
        np.testing.assert_allclose(ours, expected, atol=5e-5 * np.abs(expected).max())


def normal(rng, *shape):
    return tf.constant(rng.standard_normal(shape, np.float32))


@pytest.mark.parametrize("seed", range(12))
def test_winograds_tiles_convolve_any_sizes(seed):
    rng = np.random.default_rng(seed)
    stride, size, sides = (
        rng.integers(*limits, 2).tolist() for limits in ((1, 4), (1, 7), (6, 24))
    )
    padding = "SAME" if seed % 2 else "VALID"
    pictures, kernel = normal(rng, 2, *sides, 3), normal(rng, *size, 3, 5)

    def plain(pictures, kernel):
        return tf.nn.conv2d(pictures, kernel, stride, padding)

    def plain_transposed(outputs, kernel):
        return tf.nn.conv2d_transpose(outputs, kernel, pictures.shape, stride, padding)

    outputs = plain(pictures, kernel)
    tiles = Winograd(sides, outputs.shape[1:3], size, stride)
    assert_alike(tiles.convolve, plain, pictures, kernel)
    assert_alike(tiles.convolve_transposed, plain_transposed, outputs, kernel)


def test_the_decoders_results_round_as_little_as_a_plain_convolutions():
    """With five times that error, enough activations cross zero to show in the reference cases."""
    rng = np.random.default_rng(0)
    inputs, kernel = normal(rng, 2, 16, 16, 128), normal(rng, 8, 8, 64, 128)
    doubles = (tf.cast(each, tf.float64) for each in (inputs, kernel))
    exact = tf.nn.conv2d_transpose(*doubles, (2, 32, 32, 64), 2).numpy()
    ours = Winograd((32, 32), (16, 16), (8, 8), (2, 2)).convolve_transposed(inputs, kernel).numpy()
    assert np.std(ours - exact) < 4e-7 * np.std(exact)


def test_tiles_are_chosen_where_they_save_products():
    assert Winograd((9, 9), (6, 6), (4, 4), (1, 1)).pays(64, 64)
    assert not Winograd((84, 84), (20, 20), (8, 8), (4, 4)).pays(4, 32)
    assert Winograd.fits((8, 8), (2, 2))
    assert not Winograd.fits((9, 9), (1, 1))


@pytest.mark.parametrize("seed", range(8))
def test_a_transposed_convolution_draws_any_window(seed):
    rng = np.random.default_rng(seed)
    stride, sides = int(rng.integers(2, 4)), rng.integers(3, 9, 2)
    layer = Layers(seed).up("up", 3, int(rng.integers(stride, 9)), stride)
    inputs = normal(rng, 2, *sides, 4)
    layer(inputs)
    layer.bias.assign(normal(rng, 3))
    window = [slice(*sorted(rng.choice(n * stride + 1, 2, replace=False).tolist())) for n in sides]
    assert_alike(
        lambda x, _: for_rollouts(layer).within(x, window),
        lambda x, _: layer.within(x, window),
        inputs,
        layer.kernel.value,
    )


@pytest.mark.parametrize(("steps", "segments"), [(128, 4), (60, 2), (32, 1), (67, 1)])
def test_segments_hold_every_transition_once(steps, segments):
    times = tf.reshape(tf.range(3.0 * (steps + 1)), (3, -1))
    whole = as_rollout(*[tf.zeros(3)] * 3)._replace(
        observations=times, news=times, values=times, actions=-times[:, 1:]
    )
    whole = whole._replace(rewards=whole.actions, neglogp=whole.actions)
    cut = in_segments(whole, most_steps=32)
    assert cut.rewards.shape == (3 * segments, steps // segments)
    for ours, expected in zip(transitions(cut), transitions(whole), strict=True):
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("seed", range(8))
def test_a_q_function_convolves_only_changes_with_any_filters(seed):
    rng = np.random.default_rng(seed)
    shape, sizes = (6, *rng.integers(24, 33, 2), 2), rng.integers(2, 5, 3).tolist()
    windows = [(size, size + (seed == index)) for index, size in enumerate(sizes)]
    qf = DiscreteCNNQFunction(
        SimpleNamespace(
            observation_space=Box(0, 255, shape[1:], np.uint8), action_space=Discrete(3)
        ),
        [(4, window) for window in windows],
        [*rng.integers(1, 3, 2).tolist(), 1],
        padding="VALID" if seed == 3 else "SAME",
        max_pooling=seed == 4,
        hidden_b_init="random_normal",
        seed=seed,
    )
    changes = rng.integers(99, size=shape) * (rng.random(shape) < (0.5 if seed == 5 else 0.003))
    pictures = tf.constant(changes + rng.integers(99, size=shape[1:]), tf.uint8)
    assert_alike(
        lambda *_: for_rollouts(qf)(pictures),
        lambda *_: qf(pictures),
        *(weight.value for weight in qf.weights),
    )


class WithFront(DiscreteCNNQFunction):
    def __init__(self, *arguments, **options):
        vars(self)["gain"] = tf.Variable(0.5)
        super().__init__(*arguments, **options)

    def call(self, observations):
        return super().call(self.gain * tf.cast(observations, tf.float32))


@pytest.mark.parametrize(
    ("kind", "activation"),
    [(WithFront, "relu"), (DiscreteCNNQFunction, lambda x: tf.nn.l2_normalize(x, (1, 2)))],
)
def test_a_scripts_own_layers_and_activations_see_whole_pictures(kind, activation):
    space = Box(0, 255, (12, 12, 1), np.uint8, seed=0)
    spaces = SimpleNamespace(observation_space=space, action_space=Discrete(3))
    qf = kind(spaces, [(4, (3, 3))], [2], cnn_hidden_nonlinearity=activation, seed=0)
    pictures = tf.constant([space.sample(), space.sample()])
    variable = getattr(qf, "gain", qf.weights[0].value)
    assert_alike(lambda _: for_rollouts(qf)(pictures), lambda _: qf(pictures), variable)
