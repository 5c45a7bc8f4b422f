"""Every model describes itself to Keras, and a faster form leaves it as it was."""

import importlib
import inspect
import pkgutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Box

from tf_curiosity import networks
from tf_curiosity.execution.forms import for_doubled_batches, for_rollouts
from tf_curiosity.networks.distillation import Predictor, target_network
from tf_curiosity.networks.distributions import parameters
from tf_curiosity.networks.embeddings import Embedding, elu_trunk
from tf_curiosity.networks.gaussian_mlp import GaussianMlp
from tf_curiosity.networks.gru import ResettingGru
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Layers, orthogonal
from tf_curiosity.networks.lstm import ResettingLstm
from tf_curiosity.networks.mlp import Mlp
from tf_curiosity.networks.model import Model
from tf_curiosity.networks.rnd_body import Body, Trunk
from tf_curiosity.networks.stack import Layered, StackGroup
from tf_curiosity.networks.trunk import trunk

PICTURES = ObservationFormat(Box(0, 255, (20, 20, 1), np.uint8))
RAW = np.random.default_rng(0).integers(256, size=(6, 20, 20, 1), dtype=np.uint8)
FRAMES, VECTORS = RAW / np.float32(255), RAW[:, 0, :4, 0] / np.float32(255)
NEWS_AND_STATE = np.eye(2, 3, dtype="f"), np.ones((2, 5), "f")

# Each makes a model from a factory of layers, and has inputs for it.
MODELS = {
    "Body": (
        lambda layers: Body(Trunk(PICTURES, layers, 8), layers, recurrent=True, state_size=5),
        (RAW.reshape(2, 3, 20, 20, 1), *NEWS_AND_STATE),
    ),
    "Trunk": (lambda layers: Trunk(PICTURES, layers, 64), (RAW,)),
    "Predictor": (lambda layers: Predictor(layers, PICTURES, 1), (FRAMES, VECTORS)),
    "Stack": (lambda layers: target_network(layers, PICTURES, 1), (FRAMES,)),
    "StackGroup": (lambda layers: StackGroup([layers.dense("only", 3)]), (VECTORS,)),
    "curiosity's trunk": (
        lambda layers: trunk(layers, PICTURES, hidden_size=4, outputs=4, layernorm=True),
        (FRAMES,),
    ),
    "ResettingGru": (
        lambda layers: ResettingGru(layers, 5, gate_bias=1.0),
        (VECTORS.reshape(2, 3, 4), *NEWS_AND_STATE),
    ),
    "ResettingLstm": (
        lambda layers: ResettingLstm(layers, 2, layer_norm=True),
        (VECTORS.reshape(2, 3, 4), NEWS_AND_STATE[0], np.ones((2, 4), "f")),
    ),
    "Embedding": (lambda layers: Embedding(PICTURES, elu_trunk(layers, PICTURES)), (RAW,)),
    "Mlp": (lambda _: Mlp("mlp", 2, 0, hidden_sizes=(3,)), (VECTORS,)),
    "GaussianMlp": (lambda _: GaussianMlp(2, 0, adaptive_std=True), (VECTORS,)),
}


def outputs_of(model, inputs):
    result = model(*map(tf.constant, inputs))
    return tf.nest.flatten(parameters(result) if hasattr(result, "log_prob") else result)


def test_every_model_of_the_package_is_listed():
    modules = pkgutil.iter_modules(networks.__path__, f"{networks.__name__}.")
    found = {
        name
        for module in modules
        for name, each in inspect.getmembers(importlib.import_module(module.name), inspect.isclass)
        if issubclass(each, keras.Model) and each not in (Model, Layered)  # Those are only bases.
    }
    assert found <= MODELS.keys()


@pytest.mark.parametrize("name", MODELS)
def test_a_model_has_a_summary_and_is_built_again_from_its_config(name):
    make, inputs = MODELS[name]
    model, lines = make(Layers(0, orthogonal())), []
    expected = outputs_of(model, inputs)
    model.summary(print_fn=lambda text, **_: lines.append(text), expand_nested=True)
    assert f"Total params: {model.count_params():,}" in "".join(lines)
    assert "unbuilt" not in "".join(lines)

    again = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(model))
    outputs_of(again, inputs)
    again.set_weights(model.get_weights())
    np.testing.assert_equal(
        *(list(map(np.array, x)) for x in (outputs_of(again, inputs), expected))
    )


@pytest.mark.parametrize("name", ["Trunk", "Predictor"])
def test_a_faster_form_shares_the_weights_and_changes_nothing_in_its_model(name, monkeypatch):
    monkeypatch.delenv("TF_CURIOSITY_GPU_PATH", raising=False)
    make, inputs = MODELS[name]
    model = make(Layers(0, orthogonal()))
    (before,) = outputs_of(model, inputs)
    exact, whole = for_rollouts(model), for_doubled_batches(model)
    (rounded,) = outputs_of(for_rollouts(model, "bfloat16"), inputs)
    np.testing.assert_array_equal(outputs_of(model, inputs)[0], before)
    assert 1e-4 < np.abs(rounded - before).max() < 0.05 * np.abs(before).max()

    def op_types(form):
        graph = tf.function(form, autograph=False).get_concrete_function(*inputs).graph
        return {op.type for op in graph.get_operations()}

    assert "Conv2D" in op_types(model) - op_types(exact)
    model.set_weights([2 * array for array in model.get_weights()])
    for form in exact, whole:
        np.testing.assert_allclose(
            outputs_of(form, inputs)[0], outputs_of(model, inputs)[0], rtol=1e-4, atol=1e-3
        )
