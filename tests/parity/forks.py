"""What the replays of RND's forks share. Their cases come in two layouts.

Those of the bottleneck and action balance store statistics, and stack results by rollout. The
others generate statistics, and put rollouts side by side.
"""

import dataclasses

import numpy as np
import tensorflow as tf

from tests.parity.formula import probe
from tests.parity.scripted import (
    ScriptedEnvs,
    ScriptedGenerator,
    Spaces,
    draws_that_pick,
    gradient_probes,
    record_steps,
    watch,
)
from tf_curiosity.experience.rollout import Rollout


def settings_of(case, settings_class, **own):
    names = {field.name for field in dataclasses.fields(settings_class)}
    given = {name: value for name, value in case.settings.items() if name in names}
    fixed = {"nminibatches": 1, "warmup_steps": 0, "legacy": True}
    return settings_class(**{"num_env": case.settings.get("nenvs")} | fixed | given | own)


def spaces_of(case):
    shape = case.settings.get("ob_shape") or case["obs"].shape[2:]
    return Spaces(shape, case.settings["n_actions"])


def set_statistics(case, normaliser, agent=...):
    if "ob_mean" in case:
        mean, var, count = case["ob_mean"], case["ob_var"], case.get("ob_count", 1.0)
    else:
        mean = 64 + 128 * case["ob_mean_u"][agent].astype(np.float64)
        var = (15 + 50 * case["ob_std_u"][agent].astype(np.float64)) ** 2
        count = case.settings.get("ob_count", 1.0)
    normaliser.mean.assign(mean.astype(np.float64))
    normaliser.var.assign(var.astype(np.float64))
    normaliser.count.assign(np.float64(count))


def read_statistics(normaliser):
    mean, var = probe(normaliser.mean.numpy()), probe(normaliser.var.numpy())
    return {"ob_mean": mean, "ob_var": var, "ob_count": normaliser.count.numpy()}


def one_minibatch(case, agent, draws, /, **fields):
    """As an optimiser step gets it."""
    shape = case["actions"].shape
    zeros = np.zeros(shape, np.float32)
    returns = np.stack([case["ret_int"], case["ret_ext"]], axis=-1)
    rollout = Rollout(
        observations=case["obs"],
        news=np.pad(case.get("news", zeros), [(0, 0), (0, 1)]).astype(np.float32),
        actions=case["actions"].astype(np.int32),
        rewards=zeros,
        neglogp=case["old_neglogp"],
        values=zeros,
        initial_state=case.get("state", np.zeros((shape[0], agent.policy.state_size), np.float32)),
        advantages=case["adv"],
        returns=returns,
        extras=agent.bonus.draw(ScriptedGenerator(draws), shape),
        **fields,
    )
    rollout = tf.nest.map_structure(tf.constant, rollout)
    return rollout.with_extras(agent.bonus.prepare(rollout))


def forward(agent, batch):
    policy = agent.policy
    distribution, values, state, _ = policy.on_rollout(batch)
    outputs = {
        "out/logits": distribution.logits_parameter(),
        "out/neglogp": -distribution.log_prob(batch.actions),
        "out/vpred_int": values[..., 0],
        "out/vpred_ext": values[..., 1],
        "out/state": state,
        "out/int_rew": agent.bonus.rewards(batch),
    }
    if policy.recurrent:
        inputs = {name: batch.inputs[name][:, 0] for name in policy.input_specs()}
        first = batch.observations[:, 0], batch.news[:, 0], batch.initial_state, inputs
        outputs["out/state_after_one_step"] = policy.one_step(*first).state
    return outputs


def backward(case, learner, variables, batch, prefix):
    gradients, terms = tf.function(learner.gradients, autograph=False)(batch)
    probes = gradient_probes(variables, learner.optimizer, gradients)
    assert all(map(case.expects, probes)), "we train a variable that the original does not"
    return {
        prefix + name: term for name, term in (terms | learner.diagnostics(batch)).items()
    } | probes


def scripted_envs(case, positions=None):
    news = np.pad(case["dones"], [(0, 0), (1, 0)], constant_values=1)
    script = [each.swapaxes(0, 1) for each in (case["obs"], case["rewards"], news)]
    return ScriptedEnvs([script], case.settings["n_actions"], positions)


def scripted_generator(case, actions, of_rollouts, *of_steps):
    """`actions` are [rollout, env, time]. `of_steps` are each [rollout, optimiser step, ...]."""

    def draws():
        for i, taken in enumerate(actions):
            yield draws_that_pick(taken.T, case.settings["n_actions"])
            yield from (each[i] for each in of_rollouts)
            for of_one_step in zip(*(each[i] for each in of_steps), strict=True):
                yield from of_one_step

    return ScriptedGenerator(draws())


def by_rollout(case, side_by_side):
    return np.split(side_by_side, case.settings["iterations"], axis=1)


def describe(estimates, rollout):
    return {
        "neglogp": rollout.neglogp,
        "vpred_int": estimates.intrinsic.values,
        "vpred_ext": estimates.extrinsic.values,
        "int_rew": estimates.raw_bonus,
        "rews_int": estimates.raw_bonus,
        "rews_int_norm": estimates.intrinsic.rewards,
        "rews_ext": estimates.extrinsic.rewards,
        "adv_int": estimates.intrinsic.advantages,
        "adv_ext": estimates.extrinsic.advantages,
        "adv": estimates.advantages,
        "ret_int": estimates.intrinsic.returns,
        "ret_ext": estimates.extrinsic.returns,
    }


class Training:
    """Runs a loop, and keeps what each rollout and each optimiser step gave."""

    def __init__(self, loop, variables, iterations, after_iteration=dict):
        before = {name: variable.numpy() for name, variable in variables.items()}
        self.estimates, self.rollouts, self.rows, self.afterwards = [], [], [], []
        watch(loop.learner.advantages, "estimate", self._note)
        steps = record_steps(loop.learner)
        list(loop.warm_up())
        for _ in range(iterations):
            self.rows.append(loop.iterate().row)
            self.afterwards.append(after_iteration())
        self.terms = {
            k: np.reshape([step[k] for step in steps], (iterations, -1)) for k in steps[0]
        }
        self.deltas = {f"delta/{k}": probe(v.numpy() - before[k]) for k, v in variables.items()}

    def _note(self, estimates, rollout, *_):
        self.estimates.append(estimates)
        self.rollouts.append(rollout)

    def of_rollouts(self, read):
        return np.array(list(map(read, self.rollouts)))

    def stacked(self):
        rows = map(describe, self.estimates, self.rollouts)
        rows = [row | later for row, later in zip(rows, self.afterwards, strict=True)]
        outputs = {f"out/{name}": [row[name] for row in rows] for name in rows[0]}
        return outputs | {f"out/loss/{k}": term for k, term in self.terms.items()} | self.deltas

    def side_by_side(self):
        outputs = joined(list(map(describe, self.estimates, self.rollouts)))
        return outputs | {f"out/{k}": term for k, term in self.terms.items()} | self.deltas


def joined(rows):
    return {f"out/{name}": np.concatenate([row[name] for row in rows], axis=1) for name in rows[0]}


def final_statistics(normaliser, scaler):
    statistics = read_statistics(normaliser)
    return {
        "out/ob_mean_probe": statistics["ob_mean"],
        "out/ob_var_probe": statistics["ob_var"],
        "out/ob_count": statistics["ob_count"],
        "out/return_var": scaler.moments.var,
    }
