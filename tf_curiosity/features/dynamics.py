"""Forward models: from features and an action to the next features."""

import math
from typing import Any

import tensorflow as tf

from tf_curiosity.networks.canvas import GRID_CHANNELS, Canvas
from tf_curiosity.networks.layers import Layers, UnitColumns, leaky_relu
from tf_curiosity.networks.model import Model

_BLOCKS = 4


class ResidualDynamics(Model):
    """Every layer also reads the action. `ends` initialises the first and the last kernel."""

    def __init__(
        self, layers: Layers, width: int, outputs: int, ends: Any = None, name: str = "dynamics"
    ) -> None:
        super().__init__(name=name)
        self.first = layers.dense("dense", width, leaky_relu, kernel=ends)
        self.blocks = [
            [
                layers.dense(f"dense_{2 * block + 1}", width, leaky_relu),
                layers.dense(f"dense_{2 * block + 2}", width),
            ]
            for block in range(_BLOCKS)
        ]
        self.last = layers.dense(f"dense_{2 * _BLOCKS + 1}", outputs, kernel=ends)

    def call(self, features: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        def with_action(x: tf.Tensor) -> tf.Tensor:
            return tf.concat([x, action], axis=-1)

        x = self.first(with_action(features))
        for inner, outer in self.blocks:
            x += outer(with_action(inner(with_action(x))))
        return self.last(with_action(x))


class UNet(Model):
    """For pictures. The action is a set of planes, which cover the canvas's margin too."""

    def __init__(self, layers: Layers, shape: tuple[int, ...], width: int) -> None:
        super().__init__(name="unet")
        self.canvas = Canvas(shape)
        self.down = [
            layers.down("conv", 32, size=8, stride=3),
            layers.down("conv_1", 64, size=8, stride=2),
            layers.down("conv_2", GRID_CHANNELS, size=4, stride=2),
        ]
        self.middle = ResidualDynamics(
            layers, width, math.prod(self.canvas.grid), ends=UnitColumns()
        )
        self.up = [
            layers.up("deconv", 64, size=4, stride=2),
            layers.up("deconv_1", 32, size=8, stride=2),
            layers.up("deconv_2", shape[-1], size=8, stride=3),
        ]

    def call(self, pictures: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        def with_action(x: tf.Tensor) -> tf.Tensor:
            planes = tf.tile(action[:, None, None], (1, *x.shape[1:3], 1))
            return tf.concat([x, planes], axis=-1)

        x, skips = self.canvas.pad(pictures), []
        for layer in self.down:
            x = leaky_relu(layer(with_action(x)))
            skips.append(x)
        x = self.middle(tf.reshape(x, (-1, math.prod(self.canvas.grid))), action)
        x = tf.reshape(x, (-1, *self.canvas.grid))
        for layer in self.up[:-1]:
            x = layer(with_action(leaky_relu(x) + skips.pop()))
        return self.up[-1].within(with_action(leaky_relu(x) + skips.pop()), self.canvas.picture)
