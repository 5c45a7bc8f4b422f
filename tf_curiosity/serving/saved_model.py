"""An agent as a SavedModel that needs nothing but TensorFlow."""

from pathlib import Path

import tensorflow as tf

from tf_curiosity.envs.environment import Environment
from tf_curiosity.errors import StorageError, UserError
from tf_curiosity.runs.files import staged
from tf_curiosity.serving.description import ASSET_NAME
from tf_curiosity.serving.signatures import Signatures, build_signatures
from tf_curiosity.training.agent import Agent


def save(agent: Agent, env: Environment, description: str, output: Path) -> None:
    module, signatures = tf.Module(), build_signatures(agent, env)
    module.weights = [variable.value for variable in agent.variables().values()]
    try:
        with staged(output) as draft:
            asset = draft.with_name(ASSET_NAME)
            asset.write_text(description, encoding="utf-8")
            module.description = tf.saved_model.Asset(str(asset))
            tf.saved_model.save(module, str(draft), signatures)
    except (OSError, tf.errors.OpError) as error:
        raise StorageError(
            f"{output} could not be written ({_reason(error)}); mend that and try again."
        ) from error


def _reason(error: OSError | tf.errors.OpError) -> str:
    if isinstance(error, OSError):
        return error.strerror or str(error)
    # TensorFlow gives "<op> <file>; <the system's words> [Op:<name>]".
    return error.message.rpartition("; ")[2].partition(" [Op:")[0].splitlines()[0]


def load(export: Path) -> Signatures:
    try:
        model = tf.saved_model.load(str(export))
    except (OSError, ValueError, IndexError, RuntimeError, tf.errors.OpError) as error:
        reason = type(error).__name__
        raise UserError(f"{export} is damaged ({reason}); export the run again.") from error
    return Signatures(model.signatures, model)
