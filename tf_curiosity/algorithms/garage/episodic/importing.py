"""From garage's networks of VPG, PPO, TRPO, REPS or task embedding to a run."""

import re
from typing import Any

import numpy as np

from tf_curiosity.algorithms import Parse
from tf_curiosity.algorithms.garage import scopes
from tf_curiosity.algorithms.garage.episodic.settings import (
    EpisodicSettings,
    RepsSettings,
    TePpoSettings,
)
from tf_curiosity.algorithms.garage.variable_names import names_under, original_names
from tf_curiosity.legacy.saved import Saved
from tf_curiosity.legacy.transfer import Transfer
from tf_curiosity.optimizers.first_order import FirstOrderOptimizer
from tf_curiosity.training.episodic.agent import StochasticAgent

_MODELS = "(?:mlp|dist_params)/.*"
_SCALERS = {"x": ("x_mean", "x_std_var"), "y": ("y_mean_var", "y_std_var")}


def describe(saved: Saved, parse: Parse) -> dict[str, Any]:
    networks = scopes.scopes_with(saved, _MODELS)
    scaled = scopes.scopes_with(saved, "normalized_vars/.*")
    fitted = scaled or [name for name in networks if "baseline" in name.lower()]
    baseline = scopes.assign_role(saved, "baseline", fitted)
    policy = scopes.assign_role(saved, "policy", networks, required=True)
    flags = _describe_network(saved, "policy", policy)
    if fitted:
        gaussian = saved.find(f"{re.escape(baseline)}/dist_params/.*")
        mlp = f"{baseline}/{'dist_params/mean_network' if gaussian else 'mlp'}"
        flags["baseline.kind"] = "GaussianMLPBaseline" if gaussian else "ContinuousMLPBaseline"
        flags["baseline.hidden_sizes"] = scopes.hidden_sizes(saved, mlp)
    if encoders := scopes.scopes_with(saved, "GaussianMLPModel/.*"):
        flags |= _describe_embedding(saved, encoders, policy)
    elif isinstance(parse({}), TePpoSettings):
        raise saved.unlike("has no encoder")
    return flags


def _describe_network(saved: Saved, role: str, scope: str) -> dict[str, Any]:
    flags: dict[str, Any] = {"hidden_sizes": scopes.hidden_sizes(saved, _main_mlp(saved, scope))}
    spread = f"{scope}/dist_params/log_std_network"
    if _main_mlp(saved, scope).endswith("mean_std_network"):
        flags["std_share_network"] = True
    elif f"{spread}/output/kernel" in saved.arrays:
        flags |= {"adaptive_std": True, "std_hidden_sizes": scopes.hidden_sizes(saved, spread)}
    return {f"{role}.{name}": value for name, value in flags.items()}


def _main_mlp(saved: Saved, scope: str) -> str:
    names = "dist_params/mean_network", "dist_params/mean_std_network"
    found = (name for name in names if f"{scope}/{name}/output/kernel" in saved.arrays)
    return f"{scope}/{next(found, 'mlp')}"


def _describe_embedding(saved: Saved, encoders: list[str], policy: str) -> dict[str, Any]:
    named = [each for each in encoders if "infer" in each.lower()]
    inference = scopes.assign_role(
        saved, "inference", encoders if "inference" in saved.scopes else named
    )
    encoder = scopes.assign_role(saved, "encoder", encoders, required=True)
    flags = _describe_network(saved, "encoder", f"{encoder}/GaussianMLPModel")
    outputs = saved.size(scopes.kernels(saved, _main_mlp(saved, f"{encoder}/GaussianMLPModel"))[-1])
    flags["latent_length"] = outputs // 2 if "encoder.std_share_network" in flags else outputs
    if inference in encoders:
        flags |= _describe_network(saved, "inference", f"{inference}/GaussianMLPModel")
        window, step = (
            saved.size(scopes.kernels(saved, _main_mlp(saved, scope))[0], 0)
            for scope in (f"{inference}/GaussianMLPModel", policy)
        )
        flags["inference_window"] = window // max(step - flags["latent_length"], 1)
    return flags


def load_agent(transfer: Transfer, settings: EpisodicSettings, agent: StochasticAgent) -> None:
    transfer.fill("the policy", _policy_variables(transfer.saved, agent))
    if agent.embeds_tasks:
        variables = _inference_variables(transfer.saved, agent)
        transfer.fill("the inference network", variables, "It starts untrained.")
    if settings.baseline.is_linear:
        _load_coefficients(transfer, settings, agent)
    else:
        _load_mlp_baseline(transfer, agent.baseline)
    transfer.leave_out("(?:old_[^/]*|[^/]*_old_model)/.*", "copies that each update makes anew")


def _load_coefficients(transfer: Transfer, settings: Any, agent: StochasticAgent) -> None:
    sizes = {"observations": agent.policy.feature_size}
    if agent.embeds_tasks:
        sizes |= {"tasks": agent.policy.encoder.input_size, "latents": settings.latent_length}
    baseline: Any = agent.baseline
    count = baseline.count_features({k: np.zeros((1, n)) for k, n in sizes.items()})
    (name, *_) = transfer.saved.find("(?:.*/)?_?coeffs") or ["coeffs"]
    if arrays := transfer.take("the baseline", {name: (count,)}, "It starts untrained."):
        baseline.set_state({"coefficients": arrays[name]})


def _load_mlp_baseline(transfer: Transfer, baseline: Any) -> None:
    scope = transfer.saved.scopes["baseline"]
    transfer.fill("the baseline", names_under(scope, baseline.model), "It starts untrained.")
    for kind, names in _SCALERS.items():
        scaler = getattr(baseline, f"{kind}_scaler")
        shapes = {f"{scope}/normalized_vars/{name}": scaler.mean.shape for name in names}
        if kind == "x" or "normalize_outputs" in baseline.options:
            arrays = transfer.take(f"its statistics of {kind}", shapes, "Its next fit makes them.")
            scaler.mean, scaler.std = arrays.values() or (scaler.mean, scaler.std)


def load_loop(transfer: Transfer, settings: Any, agent: StochasticAgent, loop: Any) -> None:
    saved, learner = transfer.saved, loop.learner
    trained = {"the policy": (learner.optimizer, _policy_variables(saved, agent))}
    if agent.embeds_tasks:
        trained["inference"] = learner.inference_optimizer, _inference_variables(saved, agent)
    if not settings.baseline.is_linear:
        baseline: Any = agent.baseline
        variables = names_under(saved.scopes["baseline"], baseline.model)
        trained["the baseline"] = baseline.optimizer, variables
    for what, (optimizer, variables) in trained.items():
        if isinstance(optimizer, FirstOrderOptimizer):
            transfer.fill_adam(f"Adam's state for {what}", optimizer.adam, variables)

    if isinstance(settings, RepsSettings):
        shapes = {"param_eta": (1,), "param_v": learner.dual_variables[1:].shape}
        if arrays := transfer.take("the dual variables", shapes, "They start afresh."):
            learner.dual_variables = np.concatenate(list(arrays.values()))
    scopes.load_normalize(transfer, agent, loop.sampler.normalizer)


def _policy_variables(saved: Saved, agent: StochasticAgent) -> dict[str, Any]:
    variables = original_names(agent.policy, saved.scopes["policy"])
    if agent.embeds_tasks:
        variables |= original_names(agent.policy.encoder, saved.scopes["encoder"])
    return variables


def _inference_variables(saved: Saved, agent: StochasticAgent) -> dict[str, Any]:
    return original_names(agent.networks["inference"], saved.scopes["inference"])
