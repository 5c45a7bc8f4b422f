"""Writes RND's steps at rnd_paper's sizes as StableHLO, with inputs and the CPU's outputs.

`compiled_steps_jax.py` runs them on a GPU, on a machine that needs no TensorFlow.
See docs/scaling.md.
"""

import argparse
import os
from pathlib import Path

import numpy as np

from tf_curiosity.process.machine import start_tensorflow

start_tensorflow("cpu")

import tensorflow as tf  # noqa: E402

from tf_curiosity.algorithms.rnd import assembly, parts  # noqa: E402
from tf_curiosity.algorithms.rnd.settings import RndSettings  # noqa: E402
from tf_curiosity.config import flagfiles  # noqa: E402
from tf_curiosity.config.flags import Flags, from_keywords  # noqa: E402

# One of the preset's four minibatches, of 32 environments and 128 steps.
FLAGS = {"config": "rnd_paper", "num_env": 32, "nminibatches": 1, "warmup_steps": 128}
ACTING_ROWS = 64  # The preset's 128 environments act in two groups.


class StepReachedError(Exception):
    pass


def first_minibatch(loop):
    """Of real play, as the first optimiser step would get it."""

    def stop(*arguments):
        raise StepReachedError(tf.nest.map_structure(tf.convert_to_tensor, arguments))

    loop.learner.step = stop
    list(loop.warm_up())
    try:
        loop.iterate()
    except StepReachedError as reached:
        return reached.args[0]


def write(folder, name, function, arguments, expected, slots=()):
    flat = tf.nest.flatten(arguments)
    compiled = tf.function(
        lambda *flat: tf.nest.flatten(function(*tf.nest.pack_sequence_as(arguments, flat))),
        autograph=False,
        jit_compile=True,
    )
    (folder / f"{name}.mlir").write_text(compiled.experimental_get_compiler_ir(*flat)("stablehlo"))
    concrete = compiled.get_concrete_function(*flat)
    values = {id(variable.handle): variable for variable in (*concrete.variables, *slots)}
    inputs = [*flat, *(values.get(id(each), each) for each in concrete.captured_inputs)]
    arrays = {f"in_{i}": each.numpy() for i, each in enumerate(inputs)}
    arrays |= {f"out_{i}": each.numpy() for i, each in enumerate(tf.nest.flatten(expected))}
    np.savez_compressed(folder / f"{name}.npz", **arrays)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    tf.config.experimental.enable_tensor_float_32_execution(False)  # as in training
    settings = Flags(RndSettings).parse(flagfiles.expand(from_keywords(FLAGS)))
    agent = assembly.build_agent(settings, settings.environment().spaces())
    with assembly.open_loop(settings, agent) as loop:
        minibatch = first_minibatch(loop)
    policy, frames = agent.policy, minibatch[0].observations

    def act(observation, new, state, noise):
        distribution, values, state, _ = policy.one_step(observation, new, state, {})
        action = policy.head.sample(distribution, noise)
        return action, -distribution.log_prob(action), values, state

    acting = (
        tf.concat([frames[:, 60], frames[:, 120]], axis=0),
        tf.zeros(ACTING_ROWS),
        tf.zeros((ACTING_ROWS, policy.state_size)),
        tf.constant(policy.head.draw(np.random.default_rng(0), (ACTING_ROWS,))),
    )
    acted = tf.function(act, autograph=False)(*acting)
    gradients, _ = tf.function(loop.learner.gradients, autograph=False)(*minibatch)

    os.environ["TF_CURIOSITY_GPU_PATH"] = "1"
    write(folder, "act", act, acting, acted)
    learner = parts.build_learner(settings, agent)

    def step(*minibatch):
        gradients, _ = learner.gradients(*minibatch)
        learner.optimizer.apply(gradients)
        return gradients

    slots = tf.nest.flatten(list(map(learner.optimizer.moments, learner.optimizer.variables)))
    write(folder, "gradient_step", step, minibatch, gradients, slots)


if __name__ == "__main__":
    main()
