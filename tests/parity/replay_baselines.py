"""baselines' distributions, its policy through the public class, and ppo2 through its loop."""

import types

import joblib
import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete, MultiBinary

from tests.parity import formula
from tests.parity.replay_off_policy import parse, spaces_of
from tests.parity.replay_optimizers import Start
from tests.parity.scripted import ScriptedGenerator, gradient_probes, scripted_tasks, watch
from tf_curiosity import baselines
from tf_curiosity.algorithms.ppo2.variable_names import original_names
from tf_curiosity.envs.local import LocalEnvs
from tf_curiosity.policies.heads import LogStdHead, action_head
from tf_curiosity.serving.signatures import build_signatures

NO_FLAGS = "ob_shape", "action_space", "action_size", "nenvs", "lr_anneal", "network_kwargs"
OPTIONS = (
    "value_network",
    "estimate_q",
    "trainable_variance",
    "trainable_bias",
    "init_logstd",
    "clip",
)
STATS = "policy_loss", "value_loss", "policy_entropy", "approxkl", "clipfrac"


def action_space(settings):
    kind, size = settings["action_space"], settings["action_size"]
    return {"Discrete": Discrete(size), "MultiBinary": MultiBinary(size)}.get(
        kind, Box(-np.inf, np.inf, (size,))
    )


def spaces_for(observations, shape, settings):
    bounds = (0, 255) if observations.dtype == np.uint8 else (-np.inf, np.inf)
    return spaces_of(Box(*bounds, tuple(shape), observations.dtype.type), action_space(settings))


def replay_distribution(case):
    space = action_space(case.settings)
    head = LogStdHead(space) if isinstance(space, Box) else action_head(space)

    def distribution(flat):
        if isinstance(space, Box):  # Here each row has its own spread.
            flat, head.log_std = np.split(flat, 2, axis=1)
        return head.distribution(tf.constant(flat))

    p, q = distribution(case["flat"]), distribution(case["other_flat"])
    return {
        "out/mode": p.mode(),
        "out/sample": head.sample(p, case["noise"]),
        "out/neglogp": -p.log_prob(case["x"].astype(p.dtype.as_numpy_dtype)),
        "out/entropy": p.entropy(),
        "out/kl": p.kl_divergence(q),
    }


def replay_policy(case):
    settings, obs = case.settings, case["obs"]
    policy = baselines.build_policy(
        spaces_for(obs, settings["ob_shape"], settings),
        settings["network"],
        **{name: settings[name] for name in OPTIONS} | settings["network_kwargs"],
    )
    variables = original_names(policy._model, settings["scope"])
    outputs = {f"out/init_norm/{k}": np.linalg.norm(v.numpy()) for k, v in variables.items()}
    start = Start(case, variables)

    policy._rng = ScriptedGenerator([case["noise"]])
    for prefix, stochastic in ("mode", False), ("sample", True):
        found = policy.evaluate(obs, stochastic)
        outputs |= {f"out/{prefix}_{name}": found[name] for name in ("action", "neglogp")}
        outputs |= {f"out/{name}": found[name] for name in ("pi", "vf", "prob", "entropy")}

    if "actions" in case:
        (gradient,) = policy.compute_gradients(obs, case["actions"])
        names = {id(variable): name for name, variable in variables.items()}
        ends = np.cumsum([np.prod(variable.shape) for variable in policy.vars])
        for variable, part in zip(policy.vars, np.split(gradient, ends[:-1]), strict=True):
            outputs[f"grad/{names[id(variable)]}"] = formula.probe(part)
        outputs |= {"out/flat_size": len(gradient), "out/flat_grad": gradient}
    policy.set_from_flat(0.1 * case["theta"])
    return outputs | start.deltas()


def replay_checkpoint(case):
    assembly, settings = parse("ppo2", **case.settings)
    agent = assembly.build_agent(settings, settings.environment().spaces())
    saved = joblib.load(case.file)
    for name, variable in original_names(agent.policy, "ppo2_model").items():
        variable.assign(saved[f"{name}:0"].reshape(variable.shape))
    served = build_signatures(agent)["serving_default"](observation=tf.constant(case["obs"]))
    return {"out/logits": served["logits"], "out/values": served["value"]}


def take_scripted_actions(head, actions):
    """[time, env, ...], in place of any that the head would sample."""
    remaining = iter(actions)
    head.draw = lambda rng, shape: np.array([next(remaining) for _ in range(shape[0])])
    head.sample = lambda distribution, noise: tf.cast(noise, distribution.dtype)


def replay_ppo2(case):
    given = case.settings
    spaces = spaces_for(case["obs"], given["ob_shape"], given)
    flags = {name: value for name, value in given.items() if name not in NO_FLAGS}
    flags |= given["network_kwargs"] | {"max_grad_norm": given["max_grad_norm"] or 0}
    schedule = "linear" if given["lr_anneal"] else "constant"
    assembly, settings = parse(
        "ppo2", env="CartPole-v1", num_env=given["nenvs"], lr_schedule=schedule, **flags
    )
    agent = assembly.build_agent(settings, spaces)
    variables = original_names(agent.policy, "ppo2_model")
    start = Start(case, variables)
    take_scripted_actions(agent.policy.head, case["actions"])
    envs = LocalEnvs(scripted_tasks(spaces, case["obs"], case["rewards"], case["dones"]))
    rng = ScriptedGenerator([], np.concatenate(case["order"]))
    loop = assembly.build_loop(settings, agent, envs, rng)

    updates, first = [], types.SimpleNamespace(gradients=None)
    train = loop.learner.train

    def train_and_record(batch, order, decays):
        if not updates:
            rows = order[: len(order) // loop.learner.steps_per_update]
            minibatch = {name: tf.gather(each, rows) for name, each in batch.items()}
            first.gradients, _ = loop.learner.gradients(minibatch, settings.cliprange)
        terms = train(batch, order, decays)
        own = {name: batch[name] for name in ("returns", "values")}
        stats = np.transpose([terms[name] for name in STATS])
        updates.append(own | {"neglogpacs": batch["neglogp"], "stats": stats})
        return terms

    def add_explained_variance(scalars, *_):
        updates[-1]["explained_variance"] = scalars["misc/explained_variance"]

    loop.learner.train = train_and_record
    watch(loop.learner, "update", add_explained_variance)
    list(loop.warm_up())
    for _ in range(settings.updates):
        loop.iterate()

    outputs = {f"out/{name}": [update[name] for update in updates] for name in updates[0]}
    for name in ("ob_rms", "ret_rms") if settings.vec_normalize else ():
        moments = zip(("mean", "var", "count"), getattr(loop.collector.envs, name), strict=True)
        outputs |= {f"out/{name}/{part}": value for part, value in moments}
    probes = gradient_probes(variables, loop.learner.optimizer, first.gradients)
    return outputs | probes | start.deltas()


REPLAYS = {
    "distribution": replay_distribution,
    "policy": replay_policy,
    "checkpoint": replay_checkpoint,
    "ppo2": replay_ppo2,
}
