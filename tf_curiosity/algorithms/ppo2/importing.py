"""From a joblib file of baselines to a run."""

import re
from typing import Any

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.ppo2.settings import Ppo2Settings
from tf_curiosity.algorithms.ppo2.variable_names import original_names
from tf_curiosity.legacy.saved import Saved
from tf_curiosity.legacy.transfer import Transfer
from tf_curiosity.maths.moments import Moments
from tf_curiosity.training.policy_agent import PolicyAgent

_STORED = "mean", "std", "count"  # Despite its name, `std` holds the variance.


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    scope = re.escape(f"{_scope(saved)}/".lstrip("/"))
    flags: dict[str, Any] = {
        "value_network": "copy" if saved.find(f"{scope}vf/.+/w") else "shared",
        "matching_head": "kept" if saved.find(f"{scope}pi/w") else "dropped",
        "vec_normalize": bool(saved.find("ob_rms/.*")),
    }
    if recurrent := saved.find(f"{scope}pi/(ln)?lstm/wh"):
        return flags | {
            "network": "cnn_lstm" if saved.find(f"{scope}pi/c1/w") else "lstm",
            "nlstm": saved.size(recurrent[0]) // 4,
            "layer_norm": "lnlstm" in recurrent[0],
        }
    if saved.find(f"{scope}pi/c1/w"):
        return flags | {"network": "cnn" if saved.find(f"{scope}pi/c3/w") else "cnn_small"}
    layers = saved.find(rf"{scope}pi/mlp_fc\d+/w")
    return flags | {
        "network": "mlp",
        "num_layers": len(layers),
        "num_hidden": saved.size(layers[0]) if layers else None,
        "layer_norm": bool(saved.find(f"{scope}pi/LayerNorm/.*")),
    }


def load_agent(transfer: Transfer, settings: Ppo2Settings, agent: PolicyAgent) -> None:
    transfer.fill("the policy", original_names(agent.policy, _scope(transfer.saved)))
    transfer.leave_out("oldpi/.*", "a stale copy")
    if settings.network == "mlp" and settings.num_layers:
        transfer.report.append(f"Not in the file: --activation, taken as {settings.activation}.")
    if not settings.vec_normalize and settings.environment().is_gymnasium:
        transfer.report.append(
            "Not in the file: VecNormalize's statistics. A policy that had them needs them."
        )


def load_loop(transfer: Transfer, settings: Ppo2Settings, agent: PolicyAgent, loop: Any) -> None:
    variables = original_names(agent.policy, _scope(transfer.saved))
    transfer.fill_adam("Adam's state", loop.learner.optimizer, variables)
    if not settings.vec_normalize:
        return
    envs = loop.collector.envs
    for name in "ob_rms", "ret_rms":
        shapes = {f"{name}/{k}": x.shape for k, x in zip(_STORED, getattr(envs, name), strict=True)}
        if arrays := transfer.take(f"VecNormalize's {name}", shapes, "It starts afresh."):
            setattr(envs, name, Moments(*(array.astype(float) for array in arrays.values())))
    agent.wrapper.assign(envs.ob_rms.mean, envs.ob_rms.var)


def _scope(saved: Saved) -> str:
    """ppo2's is `ppo2_model`; TRPO's is `pi`."""
    if heads := saved.find("(?!oldpi/)([^/]+/)?vf/w"):
        return heads[0].removesuffix("vf/w").rstrip("/")
    raise saved.unlike("has no ppo2_model/vf/w")
