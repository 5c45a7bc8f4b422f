"""Finds an actor-critic in a PyTorch file, and the algorithm that has its network."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tf_curiosity.errors import UserError
from tf_curiosity.legacy.pickles import Inert, UnreadFormError, as_array, attributes
from tf_curiosity.legacy.saved import Saved, listing
from tf_curiosity.legacy.torch_file import TorchFile, is_tensor
from tf_curiosity.legacy.torch_names import role

_FILTER_SUMS = "count", "sum", "sum_sqr"  # Its mean and std follow from these.
_MAX_MODULES = 1000
# The layers without variables that stand between the others, by a model's first layer.
_BETWEEN = {"a_fc1": {"Tanh"}, "conv1": {"ReLU", "Flatten"}, "conv1_a": set()}
_IN_PPO2 = {
    **{"a_fc1": "pi/mlp_fc0", "a_fc2": "pi/mlp_fc1", "v_fc1": "vf/mlp_fc0", "v_fc2": "vf/mlp_fc1"},
    **{"conv1": "pi/c1", "conv2": "pi/c2", "conv3": "pi/c3", "linear1": "pi/fc1"},
    **{"action": "pi", "value": "vf"},
}
_MOMENTS_IN_PPO2 = {"mean": "ob_rms/mean", "var": "ob_rms/std", "count": "ob_rms/count"}


def read(path: Path, file: TorchFile) -> Saved:
    """The file holds a model or its `state_dict`, alone or in a list or dict."""
    entries = _entries(file.contents)
    models = {key: found for key, each in entries.items() if (found := _tensors(each))}
    known = [key for key, tensors in models.items() if _first_layer(tensors)]
    if not known:
        names = listing([name for tensors in models.values() for name in tensors])
        raise UserError(
            f"{path} is a PyTorch file that holds no actor-critic{names and f', but {names}'}; "
            "give a model of pytorch-a2c-ppo-acktr."
        )
    model, tensors = entries.pop(known[0]), models[known[0]]
    _check_layers(path, model, tensors)
    saved = Saved(path, {name: file.array(each) for name, each in tensors.items()})
    for key, found in [(key, attributes(each)) for key, each in entries.items()]:
        if found.keys() >= _MOMENTS_IN_PPO2.keys():
            saved.arrays |= {new: as_array(found[old]) for old, new in _MOMENTS_IN_PPO2.items()}
            del entries[key]
            break
    saved.unread = listing([f"its entry {k!r}" for k, each in entries.items() if each is not None])
    note_environment(saved)
    saved.algorithms = ("actor_critic",)
    if _is_ppo2s(saved):
        saved.arrays, saved.algorithms = _as_ppo2s(saved), ("ppo2", "actor_critic")
    return saved


def note_environment(saved: Saved) -> None:
    """Upstream saves to <algo>/<env>.pt."""
    if re.fullmatch(r"\w+-v\d+", saved.path.stem):
        saved.flags["env"] = saved.path.stem


def _entries(contents: Any) -> dict[Any, Any]:
    if isinstance(contents, dict) and not _is_state(contents):
        return dict(contents)
    return dict(enumerate(contents if isinstance(contents, list | tuple) else [contents]))


def _is_state(value: dict[Any, Any]) -> bool:
    return all(
        isinstance(name, str) and isinstance(each, Inert) and "modules" not in attributes(each)
        for name, each in value.items()
    ) and any(map(is_tensor, value.values()))


def _modules(model: Any) -> Iterator[tuple[str, Inert]]:
    modules = [("", model)] if "modules" in attributes(model) else []
    for prefix, module in modules:
        yield prefix, module
        inner = attributes(module).get("modules", {})
        modules += [(f"{prefix}{name}.", each) for name, each in inner.items() if each is not None]
        if len(modules) > _MAX_MODULES:
            raise UnreadFormError(f"a model of over {_MAX_MODULES} modules")


def _tensors(model: Any) -> dict[str, Any]:
    if isinstance(model, dict):
        return model if _is_state(model) else {}
    tensors: dict[str, Any] = {}
    for prefix, module in _modules(model):
        fields = attributes(module)
        variables = fields["parameters"] | fields.get("buffers", {})
        tensors |= {prefix + name: each for name, each in variables.items() if each is not None}
        for name, value in fields.items():
            if "sum_sqr" in (sums := attributes(value)):
                tensors |= {f"{prefix}{name}.{each}": sums[each] for each in _FILTER_SUMS}
    return tensors


def _first_layer(tensors: dict[str, Any]) -> str | None:
    """None unless it is an actor-critic."""
    roles = set(map(role, tensors))
    if not roles & {"value.weight", "critic_linear_v.weight"}:
        return None
    return next((layer for layer in _BETWEEN if f"{layer}.weight" in roles), None)


def _check_layers(path: Path, model: Any, tensors: dict[str, Any]) -> None:
    """A fork may keep every name and shape, and compute something else."""
    if any(role(name).startswith("gru.") for name in tensors):
        raise UserError(
            f"{path} is a PyTorch actor-critic with a GRU, which actor_critic does not have; give "
            "one that was trained without --recurrent-policy."
        )
    between = {
        module.name
        for _, module in _modules(model)
        if not any(attributes(module).get(k) for k in ("parameters", "buffers", "modules"))
    }
    if foreign := sorted(between - _BETWEEN[str(_first_layer(tensors))]):
        raise UserError(
            f"{path} is a PyTorch actor-critic with layers that the original does not have "
            f"({listing(foreign)}); give a model of the original."
        )


def _is_ppo2s(saved: Saved) -> bool:
    """The first CNN had 64 last filters, and the later MLP leaves its filter to `VecNormalize`."""
    arrays = {role(name): array for name, array in saved.arrays.items()}
    if "conv3.weight" in arrays:
        return arrays["conv3.weight"].shape[:1] == (64,)
    later = saved.find(r"ob_rms/.*|(.*\.)?(actor\.0|dist\.logstd)\..*")
    return "a_fc1.weight" in arrays and "obs_filter.sum" not in arrays and bool(later)


def _as_ppo2s(saved: Saved) -> dict[str, np.ndarray]:
    """Under baselines' names and in its layouts."""
    arrays = {}
    for name, array in saved.arrays.items():
        layer, _, last = role(name).rpartition(".")
        if last == "log_std":
            arrays["pi/logstd"] = array
        elif layer not in _IN_PPO2:
            arrays[name] = array
        elif last == "bias":
            arrays[f"{_IN_PPO2[layer]}/b"] = array.ravel()
        else:
            if layer == "linear1":  # PyTorch flattens the channels first.
                array = array.reshape(len(array), 64, -1).swapaxes(1, 2).reshape(array.shape)
            arrays[f"{_IN_PPO2[layer]}/w"] = np.moveaxis(array, (0, 1), (-1, -2))
    if "ob_rms/mean" in arrays and "pi/mlp_fc0/w" in arrays:
        frames = len(arrays["pi/mlp_fc0/w"]) // arrays["ob_rms/mean"].size
        if frames > 1:
            raise UserError(
                f"{saved.path} is a PyTorch actor-critic that stacks {frames} observations after "
                "VecNormalize, which no model here does; give one trained with --num-stack=1."
            )
    return arrays
