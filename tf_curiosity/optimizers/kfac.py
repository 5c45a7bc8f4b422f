"""Kronecker-factored approximate curvature (Martens and Grosse, 2015), with a trust region."""

import math
from collections.abc import Callable, Mapping, Sequence

import keras
import tensorflow as tf

from tf_curiosity.config.kfac import KfacSettings
from tf_curiosity.networks.taps import Tap
from tf_curiosity.state import State, restore, state_of

_LEAST_EIGENVALUE = 1e-6


class Factor:
    """A running second moment, with its latest eigenvalues and eigenvectors."""

    def __init__(self, size: int) -> None:
        self.moment = tf.Variable(tf.zeros((size, size)), trainable=False)
        self.values = tf.Variable(tf.ones(size), trainable=False)
        self.vectors = tf.Variable(tf.eye(size), trainable=False)

    def observe(self, rows: tf.Tensor, scale: float, decay: tf.Tensor) -> None:
        latest = scale * tf.matmul(rows, rows, transpose_a=True)
        self.moment.assign(decay * self.moment + (1 - decay) * latest)

    def decompose(self) -> None:
        values, vectors = (
            tf.cast(x, tf.float32) for x in tf.linalg.eigh(tf.cast(self.moment, tf.float64))
        )
        self.values.assign(tf.where(values > _LEAST_EIGENVALUE, values, 0.0))
        self.vectors.assign(vectors)


class Kfac:
    """Each kernel and each bias is a block of its own, with the Fisher matrix A ⊗ G.

    A bias has no A, which stands for [[1]]. A dense layer's two blocks share their G.
    """

    def __init__(
        self, variables: Mapping[str, tf.Variable], taps: Sequence[Tap], settings: KfacSettings
    ) -> None:
        """`taps` are those of any pass through the model, and must cover its variables."""
        self.variables: list[tf.Variable] = list(variables.values())
        self._settings, self._steps = settings, tf.Variable(0, dtype=tf.int64, trainable=False)
        self._names = {id(variable): name for name, variable in variables.items()}
        self._momenta = {
            k: tf.Variable(tf.zeros_like(v), trainable=False) for k, v in variables.items()
        }
        self.a: dict[str, Factor] = {}
        self.g: dict[str, Factor] = {}
        for tap in taps:
            size = tap.bias.shape[0]
            self.g[self._name(tap.bias)] = shared = Factor(size)
            if tap.kernel is not None:
                self.a[self._name(tap.kernel)] = Factor(math.prod(tap.kernel.shape[:-1]))
                self.g[self._name(tap.kernel)] = Factor(size) if self._by_position(tap) else shared
        self._factors = {
            id(factor): (f"{side}/{name}", factor)
            for side, factors in (("a", self.a), ("g", self.g))
            for name, factor in factors.items()
        }.values()

    def apply(
        self,
        gradients: Sequence[tf.Tensor],
        taps: Sequence[Tap],
        fisher_gradients: Sequence[tf.Tensor],
    ) -> tf.Tensor:
        """Take one step, and give the trust region's factor on it.

        `fisher_gradients` are those of a loss with sampled targets, at each tap's outputs.
        """
        settings = self._settings
        self._every(settings.ts, lambda: self._observe(taps, fisher_gradients))
        self._every(settings.tf, self._decompose)
        self._steps.assign_add(1)

        pairs = zip(gradients, self.variables, strict=True)
        slopes = [gradient + settings.weight_decay * variable for gradient, variable in pairs]
        updates = list(map(self._precondition, self._momenta, slopes))
        curvature = tf.add_n([tf.reduce_sum(u * d) for u, d in zip(updates, slopes, strict=True)])
        nu = tf.minimum(1.0, tf.sqrt(settings.kl_clip / (settings.lr**2 * curvature)))
        for variable, momentum, update in zip(
            self.variables, self._momenta.values(), updates, strict=True
        ):
            momentum.assign(settings.momentum * momentum + nu * update)
            variable.assign_sub(settings.lr * (1 - settings.momentum) * momentum)
        return nu

    def _every(self, period: int, action: Callable[[], None]) -> None:
        action() if period == 1 else tf.cond(self._steps % period == 0, action, lambda: None)

    def _observe(self, taps: Sequence[Tap], fisher_gradients: Sequence[tf.Tensor]) -> None:
        decay = tf.where(self._steps > 0, self._settings.stat_decay, 0.0)
        for tap, g in zip(taps, fisher_gradients, strict=True):
            batch, positions, size = g.shape[0], math.prod(g.shape[1:-1]), g.shape[-1]
            by_sample = tf.reduce_sum(tf.reshape(g, (batch, positions, size)), axis=1)
            self.g[self._name(tap.bias)].observe(by_sample, batch, decay)
            if tap.kernel is None:
                continue
            name, x = self._name(tap.kernel), _patches(tap)
            if self._by_position(tap):
                rows = tf.reshape(x, (batch * positions, -1))
                self.a[name].observe(rows, 1 / (batch * positions**2), decay)
                self.g[name].observe(tf.reshape(g, (-1, size)), batch * positions, decay)
            else:
                rows = tf.reduce_mean(tf.reshape(x, (batch, positions, -1)), axis=1)
                self.a[name].observe(rows, 1 / batch, decay)

    def _decompose(self) -> None:
        for _, factor in self._factors:
            factor.decompose()

    def _precondition(self, name: str, slope: tf.Tensor) -> tf.Tensor:
        a, g = self.a.get(name), self.g[name]
        rotated = tf.reshape(slope, (-1, slope.shape[-1])) @ g.vectors
        rotated = tf.matmul(a.vectors, rotated, transpose_a=True) if a else rotated
        eigenvalues = a.values[:, None] * g.values if a else g.values
        scaled = rotated / (eigenvalues + self._settings.damping + self._settings.weight_decay)
        scaled = a.vectors @ scaled if a else scaled
        return tf.reshape(tf.matmul(scaled, g.vectors, transpose_b=True), slope.shape)

    def _by_position(self, tap: Tap) -> bool:
        return len(tap.outputs.shape) > 2 and not self._settings.fast_cnn

    def _name(self, variable: keras.Variable) -> str:
        return self._names[id(variable.value)]

    def _state(self) -> dict[str, tf.Variable]:
        state = {"steps": self._steps} | {f"momentum/{k}": v for k, v in self._momenta.items()}
        for name, factor in self._factors:
            state |= {f"{name}/{part}": variable for part, variable in vars(factor).items()}
        return state

    def get_state(self) -> State:
        return state_of(self._state())

    def set_state(self, state: State) -> None:
        restore(self._state(), state)


def _patches(tap: Tap) -> tf.Tensor:
    """What the kernel meets at each position, in the order of its own axes."""
    if len(tap.outputs.shape) == 2:
        return tap.inputs
    height, width = tap.kernel.shape[:2]  # type: ignore[union-attr]
    strides = [1, tap.stride, tap.stride, 1]
    return tf.image.extract_patches(tap.inputs, [1, height, width, 1], strides, [1] * 4, "VALID")
