"""Each revision of the PyTorch actor-critics imports, and computes what a NumPy pass does."""

import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import imported_agent, slow
from tests.old_files import thing, variables_of, write_torch
from tf_curiosity.legacy.torch_names import role
from tf_curiosity.serving.signatures import build_signatures

_MLP = "a_fc1", "a_fc2", "v_fc1", "v_fc2"
_CNN = "conv1", "conv2", "conv3", "linear1"


def with_biases(*layers):
    return [(f"{layer}.weight", f"{layer}.bias") for layer in layers]


def with_add_biases(layers, biases):
    return [(f"{a}.weight", f"{b}.bias") for a, b in zip(layers, biases.split(), strict=True)]


def split_by_kfac(*layers):
    return [(f"{layer}.module.weight", f"{layer}.add_bias._bias") for layer in layers]


# The names of each layer's kernel and bias: the hidden layers, then the value, then the action.
_BASE_CNN = *(f"base.main.{n}" for n in (0, 2, 4, 7)), "base.critic_linear", "dist.linear"
CNNS = {
    "plain": with_biases(*_CNN, "critic_linear", "actor_linear"),
    "AddBias": with_add_biases(
        (*_CNN, "critic_linear", "actor_linear"), "ab1 ab2 ab3 ab_fc1 ab_fc2 ab_fc3"
    ),
    "SplitBias": split_by_kfac(*_CNN, "critic_linear", "dist.linear"),
    "base": with_biases(*_BASE_CNN),
    "base, SplitBias": split_by_kfac(*_BASE_CNN),
}
_BASE_MLP = [f"base.{tower}.{n}" for tower in ("actor", "critic") for n in (0, 2)]
MLPS = {  # and the log-std
    "plain": (with_biases(*_MLP, "v_fc3", "a_fc_mean"), "a_log_std"),
    "AddBias": (
        with_add_biases((*_MLP, "v_fc3", "a_fc_mean"), "a_ab1 a_ab2 v_ab1 v_ab2 v_ab3 a_ab_mean"),
        "a_ab_logstd.bias",
    ),
    "SplitBias": (split_by_kfac(*_MLP, "v_fc3", "dist.fc_mean"), "dist.logstd._bias"),
    "base": (with_biases(*_BASE_MLP, "base.critic_linear", "dist.fc_mean"), "dist.logstd._bias"),
}


def draw_layers(*shapes):
    rng = np.random.default_rng(0)
    return [
        (rng.normal(0, 1.5 / np.sqrt(np.prod(shape[1:])), shape), rng.normal(0, 0.1, shape[0]))
        for shape in shapes
    ]


def named(names, layers):
    arrays = {}
    for (weight, bias), (kernel, offsets) in zip(names, layers, strict=True):
        apart = bias != weight.replace("weight", "bias")
        arrays |= {weight: kernel, bias: offsets[:, None] if apart else offsets}
    return {name: np.float32(array) for name, array in arrays.items()}


def dense(layer, x):
    return x @ layer[0].T + layer[1]


def outputs_of(algorithm, weights, observations, actions, **flags):
    kwargs = {"shape": observations.shape[1:], "actions": actions, "box": observations.ndim == 2}
    flags |= {"env": "tests.tasks:Sized-v0", "env_kwargs": kwargs, "env_workers": False}
    run = tf_curiosity.import_weights(algorithm, weights, logdir=weights.parent / "run", **flags)
    agent = imported_agent(run)
    return agent, build_signatures(agent)["serving_default"](observation=tf.constant(observations))


@pytest.mark.parametrize("revisions", [CNNS, {name: own[0] for name, own in MLPS.items()}])
def test_every_revision_has_the_same_variables(revisions):
    roles = {tuple(role(name) for pair in names for name in pair) for names in revisions.values()}
    assert [len(set(each)) for each in roles] == [12]


@pytest.mark.parametrize(
    ("revision", "form", "filters"),
    [("AddBias", "0.2", 32), *slow(("base, SplitBias", "2.0", 32), ("plain", "0.1", 64))],
)
def test_a_cnn_gives_the_originals_outputs(revision, form, filters, tmp_path):
    kernels = (32, 4, 8, 8), (64, 32, 4, 4), (filters, 64, 3, 3), (512, filters * 49)
    layers = draw_layers(*kernels, (1, 512), (3, 512))
    frames = np.random.default_rng(1).integers(256, size=(2, 84, 84, 4), dtype=np.uint8)
    x = frames.transpose(0, 3, 1, 2) / 255
    for (kernel, bias), stride in zip(layers, (4, 2, 1), strict=False):
        windows = np.lib.stride_tricks.sliding_window_view(x, kernel.shape[2:], (2, 3))
        x = np.tensordot(windows[:, :, ::stride, ::stride], kernel, ((1, 4, 5), (1, 2, 3)))
        x = np.maximum(x + bias, 0).transpose(0, 3, 1, 2)
    hidden = np.maximum(dense(layers[3], x.reshape(2, -1)), 0)

    weights = write_torch(tmp_path / "m.pt", named(CNNS[revision], layers), form)
    if filters == 64:
        _, outputs = outputs_of("ppo2", weights, frames, 3, nsteps=8)
    else:  # This task's pictures are already a stack.
        _, outputs = outputs_of("actor_critic", weights, frames, 3, num_stack=1, num_processes=1)
    np.testing.assert_allclose(outputs["value"], dense(layers[4], hidden)[:, 0], atol=1e-5)
    np.testing.assert_allclose(outputs["logits"], dense(layers[5], hidden), atol=1e-5)


def mlp(revision, inputs=3):
    layers = draw_layers(*[(64, inputs), (64, 64)] * 2, (1, 64), (2, 64))
    names, log_std = MLPS[revision]
    return layers, named(names, layers) | {log_std: np.float32([[-1], [0.5]])}


def assert_computes(agent, outputs, layers, seen):
    actor, critic = (np.tanh(dense(layers[n + 1], np.tanh(dense(layers[n], seen)))) for n in (0, 2))
    np.testing.assert_allclose(outputs["value"], dense(layers[4], critic)[:, 0], atol=1e-5)
    np.testing.assert_allclose(outputs["mean"], dense(layers[5], actor), atol=1e-5)
    np.testing.assert_equal(agent.policy.head.log_std.numpy().ravel(), [-1, 0.5])


MEAN, VAR = np.array([0.5, 0, -1]), np.array([4, 1e-4, 0.25])
OBSERVATIONS = np.float32([[0, 0.07, 1], [1, 0.6, 0], [0.5, 0.001, 3]])  # to beyond both clips
STATISTICS = thing("RunningMeanStd", mean=MEAN, var=VAR, count=1e9)


@pytest.mark.parametrize("revision", ["AddBias", *slow("plain", "SplitBias")])
def test_an_mlp_with_its_filter_gives_the_originals_outputs(revision, tmp_path):
    layers, arrays = mlp(revision)
    sums = {"count": np.array([50.0]), "sum": 50 * MEAN, "sum_sqr": 50 * (VAR + MEAN**2)}
    arrays |= {f"obs_filter.{name}": array for name, array in sums.items()}
    weights = write_torch(tmp_path / "m.pt", arrays, "0.2")
    seen = np.clip((OBSERVATIONS - MEAN) / np.maximum(np.sqrt(VAR), 0.1), -5, 5)
    assert_computes(*outputs_of("actor_critic", weights, OBSERVATIONS, 2), layers, seen)


@pytest.mark.parametrize("revision", ["base", *slow("SplitBias")])
def test_a_later_mlp_with_its_statistics_is_a_model_of_ppo2(revision, refused, tmp_path):
    layers, arrays = mlp(revision)
    weights = write_torch(
        tmp_path / "m.pt", arrays, around=lambda x: [x, STATISTICS], between={"x.1": "Tanh"}
    )
    line = refused("import", "actor_critic", f"--weights={weights}")
    assert line.endswith("normalisation are those of ppo2; write: import ppo2")
    seen = np.clip((OBSERVATIONS - MEAN) / np.sqrt(VAR + 1e-8), -10, 10)
    assert_computes(*outputs_of("ppo2", weights, OBSERVATIONS, 2), layers, seen)


def test_one_that_stacks_its_normalised_observations_is_named(refused, tmp_path):
    weights = write_torch(tmp_path / "m.pt", mlp("base", 12)[1], around=lambda x: [x, STATISTICS])
    assert "stacks 4 observations" in refused("import", "ppo2", f"--weights={weights}")


@pytest.mark.slow
def test_the_latent_models_unused_filter_is_left_out(tmp_path, capsys):
    unused = {f"latent_model.enc_filter.{name}": np.ones(1) for name in ("count", "sum", "sum_sqr")}
    weights = write_torch(tmp_path / "m.pt", variables_of("actor_critic/fork_ppo_latent") | unused)
    outputs_of("actor_critic", weights, np.zeros((1, 5), "f4"), 2)
    assert "Left out: latent_model.enc_filter" in capsys.readouterr().out
