"""The base of this package's Keras models, which `save` writes to a .keras file."""

import functools
from typing import Any, Self

import keras

from tf_curiosity.networks.configs import pack, unpack
from tf_curiosity.process.machine import set_up_gpus


class Group:
    """Marks a model whose owner lists its layers as its own, as the originals' scopes do.

    So grouping layers changes no variable's name, in a checkpoint or in a .keras file.
    """

    layers: list[keras.Layer]


class Model(keras.Model):
    """Its config is the arguments that it was made with. Keras knows every subclass by name."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        keras.saving.register_keras_serializable(cls.__module__.partition(".")[0])(cls)

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        model = super().__new__(cls)
        # Not in a list or dict, where Keras would take layers among them for the model's own.
        vars(model)["_made_with"] = functools.partial(cls, *arguments, **keywords)
        return model

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        set_up_gpus()  # A script may never call `train`, and the first variable fixes the memory.
        super().__init__(*arguments, **keywords)

    @property
    def layers(self) -> list[keras.Layer]:
        groups = (each.layers if isinstance(each, Group) else [each] for each in super().layers)
        return [layer for group in groups for layer in group]

    def build(self, input_shape: Any) -> None:
        """Else Keras runs `call` once more to learn its shapes, and warns of layers it skips."""

    def get_config(self) -> dict[str, Any]:
        made = self._made_with
        return {"arguments": pack(list(made.args)), "keywords": pack(made.keywords)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(*unpack(config["arguments"]), **unpack(config["keywords"]))
