"""Usage: serve_exports.py FOLDER EXPORT...

Calls every signature on random inputs and stores both, with nothing but TensorFlow to hand.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf


def random_input(name, spec, batch, rng):
    shape = [batch if size is None else size for size in spec.shape]
    if name in ("new", "action", "previous_action", "agent", "task"):
        values = np.arange(np.prod(shape)).reshape(shape) % 2
    elif spec.dtype.is_floating:
        values = rng.standard_normal(shape)
    else:
        values = rng.integers(256 if spec.dtype == tf.uint8 else 16, size=shape)
    return tf.constant(values.astype(spec.dtype.as_numpy_dtype))


if __name__ == "__main__":
    for package in "tf_curiosity", "tensorflow_probability":
        sys.modules[package] = None  # Importing it now fails.
    for export in map(Path, sys.argv[2:]):
        model = tf.saved_model.load(str(export))
        for batch in 1, 7:
            rng, inputs, arrays = np.random.default_rng(batch), {}, {}
            for signature, function in model.signatures.items():
                specs = function.structured_input_signature[1]
                inputs = {
                    k: random_input(k, spec, batch, rng) for k, spec in specs.items()
                } | inputs
                outputs = function(**{name: inputs[name] for name in specs})
                arrays |= {f"{signature}/{name}": output for name, output in outputs.items()}
            arrays |= {f"in/{name}": value for name, value in inputs.items()}
            np.savez(Path(sys.argv[1], f"{export.name}_{batch}.npz"), **arrays)
