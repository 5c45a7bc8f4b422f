"""garage's optimizers and baselines, through their public classes."""

import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box

from tests.parity import formula
from tests.parity.replay_off_policy import arguments, spaces_of
from tf_curiosity import garage
from tf_curiosity.algorithms.garage.variable_names import names_under
from tf_curiosity.networks.mlp import Mlp


class Shuffles(np.random.Generator):
    """The original's orders of the rows, in place of new ones."""

    def __init__(self, orders):
        super().__init__(np.random.PCG64(0))
        self._orders = list(orders)

    def permutation(self, count):
        assert count == len(self._orders[0])
        return self._orders.pop(0)

    def assert_used_up(self):
        assert not self._orders, "the original ran more epochs"


class Start:
    def __init__(self, case, variables):
        case.assign(variables)
        self._variables, self._values = variables, {k: v.numpy() for k, v in variables.items()}

    def deltas(self):
        changes = {k: v.numpy() - self._values[k] for k, v in self._variables.items()}
        return {f"delta/{name}": formula.probe(change) for name, change in changes.items()}


def read_paths(case, tag, *names):
    ends = np.cumsum(case[f"{tag}/lengths"])[:-1]
    arrays = [np.split(case[f"{tag}/{name}"], ends) for name in names]
    return [dict(zip(names, own, strict=True)) for own in zip(*arrays, strict=True)]


def stacked(rows):
    return {f"out/{name}": [row[name] for row in rows] for name in rows[0]}


def replay_optimizer(case):
    settings, x, y = case.settings, case["x"], case["y"]
    sizes = {"hidden_sizes": settings["hidden_sizes"], "hidden_nonlinearity": "tanh"}
    model = Mlp("mlp", settings["output_dim"], 0, **sizes)
    model(x)
    start = Start(case, names_under("MLPModel", model))
    optimizer = getattr(garage, settings["optimizer"]["class"])(**arguments(settings["optimizer"]))
    optimizer.update_opt(
        lambda x, y, y0: tf.reduce_mean(tf.square(model(x) - y)),
        model,
        (
            lambda x, y, y0: tf.reduce_mean(tf.square(model(x) - y0)),
            settings.get("max_constraint", np.inf),
        ),
    )

    rows = []
    for k in range(settings["calls"]):
        inputs, shuffles = (x, y, model(x)), Shuffles(case.get(f"{k}/orders", []))
        row = {"loss_before": optimizer.loss(inputs)}
        optimizer.optimize(inputs, seed=shuffles)
        shuffles.assert_used_up()
        row |= {
            "loss_after": optimizer.loss(inputs),
            "constraint": optimizer.constraint_val(inputs),
        }
        rows.append(row | optimizer.get_state())
    return stacked(rows) | start.deltas()


def replay_baseline(case):
    settings, options = case.settings, arguments(case.settings["baseline"])
    if "optimizer" in options:
        options["optimizer"] = getattr(garage, options["optimizer"])
    spaces = spaces_of(Box(-np.inf, np.inf, (settings["obs_dim"],)), None)
    baseline = getattr(garage, settings["baseline"]["class"])(spaces, **options)
    is_mlp = hasattr(baseline, "model")
    start = Start(case, names_under(baseline.name, baseline.model) if is_mlp else {})
    names = "observations", *settings.get("extra_features", ())

    def predict():
        return np.concatenate([baseline.predict(path) for path in read_paths(case, "test", *names)])

    outputs, rows = {"out/predict_before": predict()}, []
    for k in range(settings["fits"]):
        shuffles = Shuffles(case.get(f"{k}/orders", []))
        columns = baseline.fit(read_paths(case, k, *names, "returns"), shuffles)
        shuffles.assert_used_up()
        row = {f"log/{name}": value for name, value in columns.items()} | {"predict": predict()}
        rows.append(row | (baseline.optimizer.get_state() if is_mlp else {}))
    return outputs | stacked(rows) | start.deltas()


REPLAYS = {"garage_optimizer": replay_optimizer, "garage_baseline": replay_baseline}
