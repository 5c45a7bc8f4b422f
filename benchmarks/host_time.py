"""Prints the seconds that the host itself works in an iteration of `rnd_paper` beside a GPU.

It takes a GPU's path. Compiled functions, which the GPU would run, give fixed results at once.
The emulators are in other processes, and do not count.
"""

import functools
import os
import statistics
import time

from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.process.machine import import_tensorflow, start_tensorflow

PAPER = {"num_env": 128, "proportion_of_exp_used_for_predictor_update": 0.25, "warmup_steps": 0}

os.environ["TF_CURIOSITY_GPU_PATH"] = "1"
start_tensorflow("cpu")
tf = import_tensorflow()


def leave_out_compiled_functions() -> None:
    from tensorflow.python.eager.polymorphic_function.atomic_function import AtomicFunction

    call = AtomicFunction.call_flat
    ones = functools.cache(lambda spec: tf.ones(spec.shape, spec.dtype))

    def at_once(function: AtomicFunction, *inputs: object) -> object:
        if not tf.executing_eagerly():
            return call(function, *inputs)
        return [ones(spec) for spec in function.function_type.flat_outputs]

    AtomicFunction.call_flat = at_once
    # The two eager ops on whole rollouts would be the GPU's work as well.
    concat, get_slice = tf.concat, tf.Tensor.__getitem__
    results: dict[object, object] = {}

    def remembered(function, tensors, *arguments, **keywords):
        parts = tf.nest.flatten(tensors)
        if not (tf.executing_eagerly() and getattr(parts[0], "dtype", None) == tf.uint8):
            return function(tensors, *arguments, **keywords)
        key = repr(([each.shape for each in parts], arguments, keywords))
        if key not in results:
            results[key] = function(tensors, *arguments, **keywords)
        return results[key]

    tf.concat = functools.partial(remembered, concat)
    tf.Tensor.__getitem__ = lambda tensor, index: remembered(get_slice, tensor, index)


def main() -> None:
    settings = Flags(ALGORITHMS["rnd"].settings_class).parse(from_keywords(PAPER))
    assembly = ALGORITHMS["rnd"].assembly()
    agent = assembly.build_agent(settings, settings.environment().spaces())
    leave_out_compiled_functions()
    with assembly.open_loop(settings, agent) as loop:
        list(loop.warm_up())
        seconds = []
        for _ in range(3):
            started = time.process_time()
            loop.iterate()
            seconds.append(time.process_time() - started)
    print(statistics.mean(seconds[1:]))  # The first iteration traces.


if __name__ == "__main__":
    main()
