"""Replays of RND's cases, on parts that are built the way that training builds them."""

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
    uneventful,
    watch,
)
from tf_curiosity.algorithms.rnd import assembly, parts
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.algorithms.rnd.variable_names import original_variables
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.training.on_policy import pooled_terms

EMPTY = Rollout(*[None] * 7)


def settings_of(case):
    names = {field.name for field in dataclasses.fields(RndSettings)}
    given = {name: value for name, value in case.settings.items() if name in names}
    return RndSettings(
        **{"num_env": case.settings["nenvs"], "nminibatches": 1} | given, legacy=True
    )


def agent_of(case):
    spaces = Spaces(case.settings["ob_shape"], case.settings["n_actions"])
    agent = assembly.build_agent(settings_of(case), spaces)
    case.assign(original_variables(agent))
    return agent


def one_minibatch(case, agent):
    """The batch of a case with given observation statistics, as the optimiser's step gets it."""
    agent.bonus.normaliser.mean.assign(96 + 64 * case["mean_u"].astype(np.float64))
    agent.bonus.normaliser.var.assign((10 + 50 * case["std_u"].astype(np.float64)) ** 2)
    shape = case["acs"].shape
    no_state = np.zeros((shape[0], agent.policy.state_size), np.float32)
    rollout = Rollout(
        observations=case["obs"],
        news=np.pad(case["news"], [(0, 0), (0, 1)]),
        actions=case["acs"].astype(np.int32),
        rewards=np.zeros(shape, np.float32),
        neglogp=np.zeros(shape, np.float32),
        values=np.zeros(shape, np.float32),
        initial_state=case["istate"] if agent.policy.recurrent else no_state,
        extras=agent.bonus.draw(ScriptedGenerator([case["mask_u"]]), shape),
    )
    rollout = tf.nest.map_structure(tf.constant, rollout)
    return rollout.with_extras(agent.bonus.prepare(rollout))


def rnd_forward(case):
    agent = agent_of(case)
    batch = one_minibatch(case, agent)
    distribution, values, state, _ = agent.policy.on_rollout(batch)
    diagnostics = agent.bonus.diagnostics(batch)
    return {
        "out/logits": distribution.logits_parameter(),
        "out/vpred_int": values[..., 0],
        "out/vpred_ext": values[..., 1],
        "out/neglogp": -distribution.log_prob(batch.actions),
        "out/entropy": distribution.entropy(),
        "out/state": state,
        "out/int_rew": agent.bonus.rewards(batch),
        "out/aux_loss": agent.bonus.training_loss(batch),
        "out/feat_var": diagnostics["featvar"],
        "out/max_feat": diagnostics["maxfeat"],
    }


def rnd_loss(case):
    agent = agent_of(case)
    learner = parts.build_learner(settings_of(case), agent)
    returns = np.stack([case["ret_int"], case["ret_ext"]], axis=-1)
    batch = one_minibatch(case, agent)._replace(neglogp=case["oldnlp"])
    batch = batch._replace(advantages=case["adv"], returns=returns)
    gradients, terms = tf.function(learner.gradients, autograph=False)(batch)
    terms |= learner.diagnostics(batch)
    probes = gradient_probes(original_variables(agent), learner.optimizer, gradients)
    return {f"out/{name}": term for name, term in terms.items()} | probes


def describe_estimates(estimates, scaler):
    return {
        "rews_int_norm": estimates.intrinsic.rewards,
        "adv_int": estimates.intrinsic.advantages,
        "adv_ext": estimates.extrinsic.advantages,
        "adv": estimates.advantages,
        "ret_int": estimates.intrinsic.returns,
        "ret_ext": estimates.extrinsic.returns,
        "filter_state": scaler.discounted_sum,
        "filter_mean": scaler.moments.mean,
        "filter_var": scaler.moments.var,
        "filter_count": scaler.moments.size,
    }


def rnd_returns(case):
    advantages = parts.build_advantages(settings_of(case))
    rows = []
    for i in range(case.settings["iterations"]):
        values = np.stack([case["vpred_int"][i], case["vpred_ext"][i]], axis=-1)
        rollout = EMPTY._replace(news=case["news"][i], rewards=case["rews_ext"][i], values=values)
        estimates = advantages.estimate(rollout, case["rews_int"][i])
        log = {f"log/{column}": value for column, value in estimates.summary().items()}
        rows.append(describe_estimates(estimates, advantages.scaler) | log)
    return {f"out/{name}": [row[name] for row in rows] for name in rows[0]}


def rnd_warmup(case):
    observations = case["obs"]
    observations[:, :, 0], observations[:, :, 1] = 0, 200
    observations[128:, :, 2] //= 4
    # Each pixel has its own statistics, so a border that fits the convolutions changes none.
    height, width = observations.shape[2:4]
    observations = np.pad(observations, [(0, 0), (0, 0), (0, 44), (0, 44), (0, 0)])

    settings = RndSettings(warmup_steps=case.settings["num_timesteps"], policy_size="small")
    envs = ScriptedEnvs([uneventful(observations)] * 2, num_actions=2)
    agent = assembly.build_agent(settings, envs)
    list(assembly.build_loop(settings, agent, envs, ScriptedGenerator([])).warm_up())
    normaliser = agent.bonus.normaliser
    return {
        "out/mean": normaliser.mean.numpy()[:height, :width],
        "out/var": normaliser.var.numpy()[:height, :width],
        "out/count": normaliser.count.numpy(),
    }


def scripted_loop(case, agent):
    """The training loop, in the original's environment and with the original's draws."""
    settings, num_actions = settings_of(case), case.settings["n_actions"]
    newest = case["warmup"] // 4 + 96
    older = np.zeros((*newest.shape[:-1], case.settings["ob_shape"][-1] - 1), np.uint8)
    scripts = [uneventful(np.concatenate([older, newest], axis=-1))] * bool(settings.warmup_steps)
    scripts.append([case[name].swapaxes(0, 1) for name in ("obs", "rews_ext", "news")])

    acting = draws_that_pick(case["acs"].T, num_actions)
    iterations = zip(np.split(acting, case.settings["iterations"]), case["mask_u"], strict=True)
    rng = ScriptedGenerator(draw for actions, masks in iterations for draw in (actions, *masks))
    return assembly.build_loop(settings, agent, ScriptedEnvs(scripts, num_actions), rng)


def rnd_iteration(case):
    agent = agent_of(case)
    before = {name: variable.numpy() for name, variable in original_variables(agent).items()}
    loop = scripted_loop(case, agent)
    rollouts, steps = [], record_steps(loop.learner)

    def note_rollout(estimates, rollout, raw_bonus):
        normaliser = agent.bonus.normaliser
        tensors = tf.nest.map_structure(tf.constant, rollout)
        rollouts.append(
            describe_estimates(estimates, loop.learner.advantages.scaler)
            | {
                "neglogp": rollout.neglogp,
                "entropy": agent.policy.on_rollout(tensors).distribution.entropy(),
                "rews_int": raw_bonus,
                "vpred_int": rollout.values[..., 0],
                "vpred_ext": rollout.values[..., 1],
                "state": loop.collector.policy_state,
                "ob_mean": probe(normaliser.mean.numpy()),
                "ob_var": probe(normaliser.var.numpy()),
                "ob_count": normaliser.count.numpy(),
            }
        )

    watch(loop.learner.advantages, "estimate", note_rollout)

    outputs = {}
    list(loop.warm_up())
    for i in range(case.settings["iterations"]):
        steps.clear()
        row = loop.iterate().row
        outputs |= {f"out/{i}/rollout/{name}": value for name, value in rollouts[i].items()}
        terms = [
            pooled_terms({f"opt_{k}": np.asarray(x) for k, x in step.items()}) for step in steps
        ]
        outputs |= {f"out/{i}/opt/{name[4:]}": [step[name] for step in terms] for name in terms[0]}
        assert terms[-1].items() <= row.items()
    for name, variable in original_variables(agent).items():
        outputs[f"delta/{name}"] = probe(variable.numpy() - before[name])
    return outputs


REPLAYS = {
    "rnd_forward": rnd_forward,
    "rnd_loss": rnd_loss,
    "rnd_returns": rnd_returns,
    "rnd_warmup": rnd_warmup,
    "rnd_iteration": rnd_iteration,
}
