"""The PyTorch actor-critics. A case's settings become flags; its layouts are PyTorch's."""

import numpy as np
import tensorflow as tf

from tests.parity.formula import probe
from tests.parity.replay_baselines import spaces_for, take_scripted_actions
from tests.parity.replay_off_policy import parse
from tests.parity.scripted import ScriptedGenerator, scripted_tasks, watch
from tf_curiosity.algorithms.actor_critic.variable_names import from_torch, original_names
from tf_curiosity.envs.local import LocalEnvs
from tf_curiosity.envs.stacked_task import Stacked
from tf_curiosity.networks.normaliser import ObsNorm

NO_FLAGS = "model", "obs_shape", "action_space", "action_size", "updates", "kfac", "model_flag"


def to_torch(name, array):
    return np.moveaxis(array, (-1, -2), (0, 1)) if name.endswith("weight") else array


def filter_outputs(norm):
    mean, std = norm.mean_and_std()
    return {"mean": mean[None], "std": std[None], "count": [norm.count.numpy()]}


def replay_obs_norm(case):
    options = {name: case.settings[name] for name in ("demean", "destd", "clip")}
    norm, rows = ObsNorm(tuple(case.settings["shape"][1:]), "filter", **options), []
    before = norm(case["x"])
    for index in range(case.settings["updates"]):
        norm.update(case[f"update_{index}"])
        rows.append(filter_outputs(norm) | {"normalized": norm(case["x"])})
    return {f"out/{k}": [row[k] for row in rows] for k in rows[0]} | {
        "out/normalized_before": before
    }


class Model:
    """A case's agent at its starting values. Frames come with their channels last."""

    def __init__(self, case, **flags):
        settings, self.frames = case.settings, case["obs"]
        shape = settings["obs_shape"]
        if len(shape) == 3:
            self.frames, shape = np.moveaxis(self.frames, -3, -1), [*shape[1:], shape[0]]
        self.assembly, self.settings = parse(
            "actor_critic",
            env="CartPole-v1",
            policy=settings["model"].removesuffix("FF"),
            model=settings.get("model_flag"),
            **{f"kfac.{name.lower()}": value for name, value in settings.get("kfac", {}).items()},
            **{name: value for name, value in settings.items() if name not in NO_FLAGS} | flags,
        )
        spaces = spaces_for(self.frames, shape, settings)
        if "rewards" in case:
            tasks = scripted_tasks(spaces, self.frames, case["rewards"], case["dones"])
            spaces = self.envs = LocalEnvs([Stacked(t, self.settings.num_stack) for t in tasks])
        self.agent = self.assembly.build_agent(self.settings, spaces)
        self.policy = self.agent.policy
        self.variables = original_names(self.policy, settings["model"])
        self.init_norms = {k: np.linalg.norm(v.numpy()) for k, v in self.variables.items()}
        case.assign(self.variables, layout=from_torch)
        self._start = {name: variable.numpy() for name, variable in self.variables.items()}

    def probes(self, prefix, arrays):
        return {f"{prefix}/{k}": probe(to_torch(k, np.asarray(x))) for k, x in arrays.items()}

    def ending(self):
        outputs = self.probes(
            "delta", {k: v.numpy() - self._start[k] for k, v in self.variables.items()}
        )
        for norm in filter(None, (self.policy.obs_filter, self.policy.enc_filter)):
            outputs |= {f"out/{norm.name}/{k}": x for k, x in filter_outputs(norm).items()}
        return outputs


def replay_model(case):
    model = Model(case, algo="ppo")
    policy, obs, head = model.policy, tf.constant(model.frames), model.policy.head
    learner = model.assembly.build_learner(model.settings, policy)
    latent, is_box = policy.filters_every_pass, "noise" in case

    def forward():
        if latent:
            policy.obs_filter.update(obs)
        return policy.forward(obs)

    if "warm" in case:
        policy.obs_filter.update(case["warm"])
    first = forward()
    if policy.enc_filter:
        learner.observe_rollout({"encodings": first.encoding})
    outputs = {"value": first.values[:, None], "enc": first.encoding}
    outputs["action_mean" if is_box else "logits"] = head.outputs(first.distribution)
    greedy = forward()
    outputs |= {"mode_value": greedy.values[:, None], "mode_action": greedy.distribution.mode()}
    if is_box:
        acting = forward()
        action = head.sample(acting.distribution, case["noise"])
        outputs |= {"act_value": acting.values[:, None], "act_action": action}
        outputs |= {
            "act_enc": acting.encoding,
            "action_logstd": np.log(first.distribution.stddev()),
        }
        if latent:
            outputs["act_mpred"], outputs["act_rpred"] = policy.predict_next(
                action, acting.encoding
            )

    actions = tf.constant(case["actions"] if is_box else case["actions"][:, 0])
    with tf.GradientTape() as tape:
        last = forward()
        log_prob = last.distribution.log_prob(actions)
        entropy = tf.reduce_mean(learner.entropy(last, log_prob))
        squared = [last.values, *(policy.predict_next(actions, last.encoding) if latent else ())]
        total = tf.reduce_sum(case["coef"][:, 0] * log_prob) + entropy
        total += sum(tf.reduce_mean(tf.square(each)) for each in squared)
    gradients = tape.gradient(total, {name: each.value for name, each in model.variables.items()})
    outputs |= dict(zip(("eval_mpred", "eval_rpred"), squared[1:], strict=False))
    outputs |= {"eval_value": last.values[:, None], "action_log_probs": log_prob[:, None]}
    outputs |= {"dist_entropy": entropy} | (
        {"encode": policy.encode(obs)} if policy.enc_filter else {}
    )
    outputs |= {f"init_norm/{name}": norm for name, norm in model.init_norms.items()}
    named = {f"out/{name}": value for name, value in outputs.items()}
    return named | model.probes("grad", gradients) | model.ending()


def keep_first_gradients(optimizer):
    """Gives variables that hold them once the compiled step has run."""
    kept = [tf.Variable(tf.zeros_like(variable)) for variable in optimizer.variables]
    is_first, apply = tf.Variable(True), optimizer.apply

    def apply_and_keep(gradients, *rest):
        for variable, gradient in zip(kept, gradients, strict=True):
            variable.assign(tf.where(is_first, gradient, variable))
        is_first.assign(False)
        return apply(gradients, *rest)

    optimizer.apply = apply_and_keep
    return dict(zip(map(id, optimizer.variables), kept, strict=True))


def factor_probes(model, kfac):
    outputs, names = {}, dict(zip(map(id, kfac.variables), kfac._momenta, strict=True))
    for name, variable in model.variables.items():
        own = names[id(variable.value)]
        a = kfac.a[own].moment.numpy() if own in kfac.a else np.ones((1, 1))
        if own in kfac.a:
            order = to_torch(name, np.arange(len(a)).reshape(*variable.shape[:-1], 1)).ravel()
            a = a[order][:, order]
        outputs |= {f"out/m_aa/{name}": probe(a), f"out/m_gg/{name}": probe(kfac.g[own].moment)}
    return outputs


def replay_training(case):
    model = Model(case, algo=case.kind.removeprefix("fork_"))
    settings, updates = model.settings, case.settings["updates"]
    if "actions" in case:
        take_scripted_actions(model.policy.head, case["actions"][..., 0])
    by_update = [np.split(case[name], updates) for name in ("noise", "value_noise") if name in case]
    draws = [draw for own in zip(*by_update, strict=True) for draw in own]
    rng = ScriptedGenerator(draws, [order for own in case.get("order", []) for order in own])
    loop = model.assembly.build_loop(settings, model.agent, model.envs, rng)
    gradients, records = keep_first_gradients(loop.learner.optimizer), []

    def record(terms, batch, rng):
        steps = settings.num_steps, settings.num_processes
        own = {name: batch[name].reshape(steps) for name in ("returns", "values")}
        own |= {name: each.ravel() for name, each in terms.items()}
        records.append(own | {"actions": batch["actions"].reshape(*steps, -1)})

    watch(loop.learner, "optimise", record)
    list(loop.warm_up())
    for _ in range(updates):
        loop.iterate()

    outputs = {f"out/{name}": np.array([each[name] for each in records]) for name in records[0]}
    outputs |= {
        "out/value_preds": outputs["out/values"],
        "out/action_loss": outputs["out/policy_loss"],
        "out/dist_entropy": -outputs["out/pol_entropy"],
        "out/actions": np.concatenate(outputs["out/actions"]),
    }
    if settings.algo == "acktr":
        outputs |= {"out/nu": outputs["out/nu"][:, 0]} | factor_probes(
            model, loop.learner.optimizer
        )
    by_name = {name: gradients[id(variable.value)] for name, variable in model.variables.items()}
    return outputs | model.probes("grad", by_name) | model.ending()


REPLAYS = {"obs_norm": replay_obs_norm, "model": replay_model} | dict.fromkeys(
    ("a2c", "acktr", "ppo", "fork_ppo"), replay_training
)
