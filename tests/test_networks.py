"""The fast forms of layers give what Keras's plain forms give."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tf_curiosity.execution.buffers import as_tensor, shareable_empty
from tf_curiosity.execution.patches import convolve_changes
from tf_curiosity.execution.slices import gradients_in_slices, slice_size
from tf_curiosity.networks.convolution import Conv2D, Convolution
from tf_curiosity.networks.gru import ResettingGru
from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.weights import named_variables
from tf_curiosity.policies.heads import action_head


def normal(rng, *shape):
    return tf.constant(rng.standard_normal(shape, np.float32))


def with_gradients(function, sources):
    with tf.GradientTape() as tape:
        tape.watch(sources[0])
        outputs = function()
        loss = tf.reduce_sum(tf.sin(outputs))
    return [outputs, *tape.gradient(loss, sources)]


def assert_all_close(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("width", "channels", "size", "stride"),
    [
        (20, 32, 4, 2),
        (21, 32, 4, 2),
        (12, 16, 3, 2),
        (15, 16, 9, 3),
        (16, 4, 8, 4),
        (16, 1, 4, 4),
        (9, 64, 3, 1),
    ],
)
def test_convolution(width, channels, size, stride):
    rng = np.random.default_rng(0)
    inputs = normal(rng, 2, 12, width, channels)
    ours = Convolution(5, size, stride, input_scale=0.5, activation="relu")
    plain = keras.layers.Conv2D(5, size, stride, activation="relu")
    weights = [normal(rng, size, size, channels, 5) / 10, normal(rng, 5)]
    for layer in ours, plain:
        layer.build(inputs.shape)
        layer.set_weights(weights)
    assert_all_close(
        with_gradients(lambda: ours(inputs), [inputs, *ours.weights]),
        with_gradients(lambda: plain(inputs * 0.5), [inputs, *plain.weights]),
    )


@pytest.mark.parametrize("padding", ["valid", "same"])
@pytest.mark.parametrize(
    ("height", "window", "strides"),
    [(23, (8, 8), (4, 4)), (9, (3, 2), (1, 2)), (4, (4, 3), (4, 1)), (11, (2, 2), (3, 3))],
)
def test_pictures_that_may_come_alone_are_convolved_in_halves(height, window, strides, padding):
    rng = np.random.default_rng(0)
    inputs = normal(rng, 3, height, 13, 2)
    ours, plain = (kind(5, window, strides, padding) for kind in (Conv2D, keras.layers.Conv2D))
    weights = [normal(rng, *window, 2, 5) / 10, normal(rng, 5)]
    for layer in ours, plain:
        layer.build(inputs.shape)
        layer.set_weights(weights)
    any_batch = tf.TensorSpec((None, *inputs.shape[1:]))
    np.testing.assert_allclose(
        tf.function(ours, [any_batch], autograph=False)(inputs), plain(inputs), atol=1e-5
    )
    one = inputs[:1]
    assert_all_close(
        with_gradients(lambda: ours(one), [one, *ours.weights]),
        with_gradients(lambda: plain(one), [one, *plain.weights]),
    )


@pytest.mark.parametrize(
    ("shape", "windows", "changing", "dtype"),
    [
        ((9, 44, 44, 4), [(8, 4), (4, 2)], 0.001, np.uint8),
        ((9, 23, 30, 1), [(4, 2), (3, 1)], 0.01, np.float32),
        ((5, 25, 19, 3), [(6, 3), (4, 2)], 1, np.float32),
        ((4, 9, 9, 2), [(2, 1), (4, 1)], 0, np.uint8),
        ((1, 21, 21, 1), [(2, 1), (4, 2)], 1, np.uint8),
    ],
)
def test_convolving_only_changes_gives_the_plain_outputs(shape, windows, changing, dtype):
    rng = np.random.default_rng(0)
    pictures = np.cumsum(rng.integers(1, 9, shape) * (rng.random(shape) < changing), axis=0)
    pictures = tf.constant(pictures + rng.integers(99, size=shape[1:]), dtype)
    layers = Layers(0).convolutions(["c0", "c1"], [5, 5], windows, "relu", input_scale=0.01)
    plain = keras.Sequential([keras.Input(shape[1:]), *layers])
    plain.set_weights([normal(rng, *weight.shape) / 10 for weight in plain.weights])
    variables = [weight.value for weight in plain.weights]
    assert_all_close(
        with_gradients(lambda: convolve_changes(layers, pictures, 0.01), variables),
        with_gradients(lambda: plain(tf.cast(pictures, tf.float32)), variables),
    )


@pytest.mark.parametrize("seed", range(3))
def test_gru_and_its_gradients_through_time(seed):
    rng = np.random.default_rng(seed)
    inputs, state = normal(rng, 3, 20, 5), normal(rng, 3, 4)
    news = tf.constant(rng.random((3, 20)) < 0.15, tf.float32)
    gru = ResettingGru(Layers(seed, orthogonal()), units=4, gate_bias=1.0)
    gru.build(inputs.shape)
    cell = keras.layers.GRUCell(4, reset_after=False)
    cell.build((3, 5))

    def step_by_step():
        kernel = tf.concat([gru.gates.kernel, gru.candidate.kernel], axis=1)
        values = kernel[4:], kernel[:4], tf.concat([gru.gates.bias, gru.candidate.bias], axis=0)
        states = [state]
        with keras.StatelessScope(list(zip(cell.weights, values, strict=True))):
            for t in range(20):
                states.append(cell(inputs[:, t], [states[-1] * (1 - news[:, t, None])])[0])
        return tf.stack(states[1:], axis=1)

    sources = [inputs, *gru.weights]
    assert_all_close(
        with_gradients(lambda: gru(inputs, news, state), sources),
        with_gradients(step_by_step, sources),
    )


@pytest.mark.parametrize(("size", "xla"), [(1, False), (2, False), (3, True)])
def test_gradients_do_not_depend_on_the_slices(size, xla):
    inputs = normal(np.random.default_rng(0), 6, 4)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3, "tanh")])
    variables = [variable.value for variable in model.variables]

    def loss(rows):
        return tf.reduce_mean(model(rows) ** 2), {"outputs": model(rows)}

    def run(size):
        compiled = tf.function(gradients_in_slices, autograph=False, jit_compile=xla)
        return tf.nest.flatten(compiled(loss, variables, inputs, size))

    assert_all_close(run(size), run(6))


def test_slices_are_equal_and_as_large_as_fits(monkeypatch):
    monkeypatch.delenv("TF_CURIOSITY_GPU_PATH", raising=False)
    sizes = {(69, 1): 69, (69, 5): 23, (67, 5): 1, (66, 32): 3, (4096, 0.1): 1024, (8, 1000): 1}
    assert {given: slice_size(*given) for given in sizes} == sizes


def test_any_array_becomes_the_same_tensor():
    array = shareable_empty((5, 7), np.uint8)
    array[...] = np.arange(35).reshape(5, 7)
    for view in array, array[1:], array[:, :3], array[:0]:
        np.testing.assert_array_equal(as_tensor(view) + 0, view, strict=True)


def test_sampling_follows_the_probabilities():
    probabilities = [0.1, 0.6, 0.3]
    head = action_head(Discrete(3))
    noise = head.draw(np.random.default_rng(0), (20_000,))
    actions = head.sample(head.distribution(np.log(probabilities, dtype=np.float32)), noise)
    np.testing.assert_allclose(np.bincount(actions) / 20_000, probabilities, atol=0.015)


def test_gaussian_samples_have_the_distributions_mean_spread_and_entropy():
    head = action_head(Box(-1, 1, (2,)))
    head.log_std.assign(np.log([0.5, 2.0]))
    distribution = head.distribution(tf.constant([3.0, -1.0]))
    actions = head.sample(distribution, head.draw(np.random.default_rng(0), (20_000,)))
    np.testing.assert_allclose(np.mean(actions, axis=0), [3, -1], atol=0.05)
    np.testing.assert_allclose(np.std(actions, axis=0), [0.5, 2], rtol=0.02)
    entropy = float(distribution.entropy())
    assert -np.mean(distribution.log_prob(actions)) == pytest.approx(entropy, 0.01)


def test_every_variable_has_a_name_that_does_not_depend_on_what_was_built_before():
    def build():
        model = keras.Model(name="model")
        model.parts = [keras.layers.Dense(1, use_bias=False) for _ in range(2)]
        model.offset = model.add_weight(())
        for layer in model.parts:
            layer.build((None, 1))
        return list(named_variables(model))

    assert build() == build() == ["model/variable", "model/dense/kernel", "model/dense_1/kernel"]
