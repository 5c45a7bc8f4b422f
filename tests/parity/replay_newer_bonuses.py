"""The episodic bonuses, through the `BonusTrainer` that adds them to a learner."""

import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tests.parity import formula
from tf_curiosity import BonusTrainer, CountsBonus, E3bBonus, E3bRndBonus, NoveldBonus, RideBonus


def spaces(case):
    return Box(0, 255, tuple(case.settings["obs_shape"]), np.uint8), Discrete(
        case.settings["num_actions"]
    )


def batches(case):
    """The arguments of `rewards` for each of the two, as [environments, steps]."""
    dones, length = case["dones"].T, case.settings["unroll_length"]
    keys = case.get("keys", np.zeros((2 * length + 1, len(dones)), int)).T
    seen = case["images"][case["image_index"].T] if "images" in case else np.zeros_like(keys)
    arrays = (
        seen[:, :-1],
        case.get("actions", np.zeros_like(dones.T, int)).T,
        seen[:, 1:],  # At an episode's end the originals take the next one's start.
        np.pad(dones[:, :-1], [(0, 0), (1, 0)], constant_values=True),
        np.stack([keys[:, :-1], keys[:, 1:]], axis=-1),
    )
    return [[array[:, first : first + length] for array in arrays] for first in (0, length)]


def rewards(case, bonus):
    trainer = BonusTrainer(bonus)
    return np.concatenate([trainer.rewards(*batch) for batch in batches(case)], axis=1).T


class Network:
    """Layers under their names in PyTorch, which has its own layouts for kernels and features."""

    def __init__(self):
        self.variables, self._places = {}, {}

    def add(self, scope, names, stack, swapped=False, reads=None):
        """With `reads`, the first layer's inputs are those of ours in that order."""
        layers = [layer for layer in stack if layer.weights]
        for name, layer in zip(names, layers, strict=True):
            ours = np.arange(np.prod(layer.kernel.shape)).reshape(layer.kernel.shape)
            if ours.ndim == 4:
                theirs = ours.transpose(3, 2, *((1, 0) if swapped else (0, 1)))
            else:
                theirs = (ours[reads] if reads is not None and layer is layers[0] else ours).T
            self._note(f"{scope}.{name}.weight", layer.kernel, theirs)
            self._note(f"{scope}.{name}.bias", layer.bias, np.arange(layer.bias.shape[0]))

    def reorder_outputs(self, name, order):
        for key in f"{name}.weight", f"{name}.bias":
            self._places[key] = self._places[key][order]

    def _note(self, name, variable, places):
        self.variables[name], self._places[name] = variable, places

    def assign(self, case):
        def layout(name, value):
            ours = np.empty(value.size, value.dtype)
            ours[self._places[name]] = value
            return ours.reshape(self.variables[name].shape)

        case.assign(self.variables, layout=layout)

    def learn(self, case, bonus, factor):
        """Each batch's loss and gradients, times the `factor` by which the original's differ."""
        trainer, losses, probes = BonusTrainer(bonus), [], {}
        differentiate = tf.function(trainer._differentiate, autograph=False)
        names = {id(variable.value): name for name, variable in self.variables.items()}
        for batch in batches(case):
            loss, gradients = differentiate(*trainer._batch(*batch[:3])[0], {})
            losses.append(factor * loss)
            for variable, gradient in zip(trainer._optimizer.variables, gradients, strict=True):
                theirs = gradient.numpy().ravel()[self._places[name := names[id(variable)]]]
                probes.setdefault(f"grad/{name}", []).append(formula.probe(factor * theirs))
        return losses, probes


def torch_order(convolutions, case, swapped):
    """Our index of each of PyTorch's flat features."""
    shape = (None, *case.settings["obs_shape"])
    for layer in convolutions:
        shape = layer.compute_output_shape(shape)
    ours = np.arange(np.prod(shape[1:])).reshape(shape[1:])
    return ours.transpose(2, *((1, 0) if swapped else (0, 1))).ravel()


def add_trunk(network, case, scope, embedding):
    """Gives the order of its features."""
    body = embedding.body.layers[:-1]
    network.add(f"{scope}.feat_extract", range(0, len(body), 2), body, swapped=True)
    return torch_order(body, case, swapped=True)


def add_inverse_model(network, bonus, order):
    names, both = ("inverse_dynamics.0", "id_out"), np.append(order, order + len(order))
    network.add("inverse_dynamics_model", names, bonus.inverse_model.layers, reads=both)


def add_distillation(network, rise, order=None):
    network.add("random_target_network.fc", range(0, 8, 2), rise.target.layers, reads=order)
    network.add("predictor_network.fc", range(0, 10, 2), rise.predictor.layers, reads=order)


def replay_counts(case):
    return {
        f"out/{form}": rewards(
            case, CountsBonus(Discrete(1), Discrete(1), form=form, count_start=False)
        )
        for form in ("root", "first_visit")
    }


def replay_ride(case):
    def learn(**coefficients):
        bonus = RideBonus(*spaces(case), trunk="grid", count_start=False, **coefficients)
        network, impact = Network(), bonus.parts[0]
        order = add_trunk(network, case, "state_embedding_model", impact.embedding)
        reads = np.append(order, len(order) + np.arange(case.settings["num_actions"]))
        names = "forward_dynamics.0", "fd_out"
        network.add("forward_dynamics_model", names, impact.forward_model.layers, reads=reads)
        network.reorder_outputs("forward_dynamics_model.fd_out", order)
        add_inverse_model(network, impact, order)
        network.assign(case)
        return bonus, *network.learn(case, bonus, case.settings["unroll_length"])

    both = {name: case.settings[name] for name in ("forward_loss_coef", "inverse_loss_coef")}
    bonus, _, gradients = learn(**both)
    return gradients | {
        "out/bonus": rewards(case, bonus),
        "out/forward_dynamics_loss": learn(**both | {"inverse_loss_coef": 0})[1],
        "out/inverse_dynamics_loss": learn(**both | {"forward_loss_coef": 0})[1],
    }


def replay_noveld(case):
    bonus = NoveldBonus(*spaces(case), scale_fac=case.settings["scale_fac"], count_start=False)
    network, body = Network(), bonus.parts[0].embedding.body.layers
    network.add("encoder.feat_extract", (0, 2, 4), body[:6])
    network.add("encoder.fc", (0, 2), body[6:], reads=torch_order(body[:6], case, swapped=False))
    add_distillation(network, bonus.parts[0])
    network.assign(case)
    losses, gradients = network.learn(case, bonus, case.settings["rnd_loss_coef"])
    return gradients | {"out/bonus": rewards(case, bonus), "out/rnd_loss": losses}


def add_e3b(network, case, e3b):
    add_inverse_model(network, e3b, add_trunk(network, case, "elliptical_encoder", e3b.embedding))


def replay_e3b(case):
    bonus, network = (
        E3bBonus(*spaces(case), ridge=case.settings["ridge"], trunk="pixels"),
        Network(),
    )
    add_e3b(network, case, bonus)
    network.assign(case)
    losses, gradients = network.learn(case, bonus, case.settings["unroll_length"])
    return gradients | {"out/bonus": rewards(case, bonus), "out/inverse_dynamics_loss": losses}


def replay_e3b_rnd(case):
    options = {name: case.settings[name] for name in ("ridge", "scale_fac")}
    bonus, network = E3bRndBonus(*spaces(case), trunk="pixels", **options), Network()
    e3b, rise = bonus.parts
    add_e3b(network, case, e3b)
    add_distillation(network, rise, add_trunk(network, case, "random_encoder", rise.embedding))
    network.assign(case)
    length, weight = case.settings["unroll_length"], case.settings["rnd_loss_coef"]
    # The parts share no weights, so each has its own factor on the whole bonus's gradient.
    gradients = {
        name: np.multiply(probes, weight if "predictor" in name else length)
        for name, probes in network.learn(case, bonus, 1)[1].items()
    }
    return gradients | {
        "out/bonus": rewards(case, bonus),
        "out/inverse_dynamics_loss": network.learn(case, e3b, length)[0],
        "out/rnd_loss": network.learn(case, rise, weight)[0],
    }


REPLAYS = {
    "bonus_counts": replay_counts,
    "bonus_ride": replay_ride,
    "bonus_noveld": replay_noveld,
    "bonus_e3b": replay_e3b,
    "bonus_e3b_rnd": replay_e3b_rnd,
}
