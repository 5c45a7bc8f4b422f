"""An agent as a SavedModel that needs nothing but TensorFlow."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_curiosity.bonuses.bonus import Transitions
from tf_curiosity.errors import UserError
from tf_curiosity.policies.policy import PolicyOutput
from tf_curiosity.runs.files import staged
from tf_curiosity.serving.description import ASSET_NAME
from tf_curiosity.training.agent import Agent

Tensors = dict[str, tf.Tensor]
Signatures = Mapping[str, Any]  # concrete functions from named tensors to named tensors


def build_signatures(agent: Agent) -> Signatures:
    policy, head = agent.policy, agent.policy.head

    def run_policy(inputs: Tensors) -> tuple[PolicyOutput, Tensors]:
        observation = inputs["observation"]
        if policy.recurrent:
            output = policy.one_step(observation, inputs["new"], inputs["state"])
            return output, {"state": output.state}
        rows = tf.shape(observation)[0]
        return policy.one_step(observation, tf.zeros(rows), tf.zeros((rows, policy.state_size))), {}

    def greedy(**inputs: tf.Tensor) -> Tensors:
        (distribution, values, _), state = run_policy(inputs)
        named_values = dict(zip(policy.value_names, tf.unstack(values, axis=-1), strict=True))
        outputs = {head.output_name: head.outputs(distribution), **named_values, **state}
        return {"action": head.executed(distribution.mode()), **outputs}

    def sampled(**inputs: tf.Tensor) -> Tensors:
        (distribution, _, _), state = run_policy(inputs)
        noise = head.draw_in_graph(inputs["seed"], tf.shape(inputs["observation"])[0])
        return {"action": head.executed(head.sample(distribution, noise)), **state}

    def intrinsic_reward(**inputs: tf.Tensor) -> Tensors:
        return {"intrinsic_reward": agent.bonus(*(inputs[name] for name in Transitions._fields))}

    transition = {
        k: (v.shape, v.dtype) for k, v in agent.bonus.transition_specs()._asdict().items()
    }
    acting = {"observation": transition["observation"]}
    if policy.recurrent:
        acting |= {"state": ((None, policy.state_size), tf.float32), "new": ((None,), tf.float32)}
    return {
        "serving_default": _trace(greedy, **acting),
        "sample": _trace(sampled, **acting, seed=((2,), tf.int32)),
        "intrinsic_reward": _trace(intrinsic_reward, **transition),
    }


def save(agent: Agent, description: str, output: Path) -> None:
    with staged(output) as draft:
        asset = draft.with_name(ASSET_NAME)
        asset.write_text(description, encoding="utf-8")
        module = tf.Module()
        module.weights = [variable.value for variable in agent.variables().values()]
        module.description = tf.saved_model.Asset(str(asset))
        tf.saved_model.save(module, str(draft), build_signatures(agent))


def load(export: Path) -> Any:
    """The loaded object. Its `signatures` work only while it is alive."""
    try:
        return tf.saved_model.load(str(export))
    except (OSError, ValueError, IndexError, RuntimeError, tf.errors.OpError) as error:
        reason = type(error).__name__
        raise UserError(f"{export} is damaged ({reason}); export the run again.") from error


def _trace(function: Callable[..., Tensors], **inputs: tuple[Any, Any]) -> Any:
    specs = {name: tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in inputs.items()}
    return tf.function(function, autograph=False).get_concrete_function(**specs)
