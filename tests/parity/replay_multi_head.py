"""Replays of multi-head's cases."""

import numpy as np
import tensorflow as tf

from tests.parity import forks
from tests.parity.formula import probe
from tf_curiosity.algorithms.multi_head import assembly
from tf_curiosity.algorithms.multi_head.advantages import diversity
from tf_curiosity.algorithms.multi_head.columns import ZERO_UNLESS_REPORTED
from tf_curiosity.algorithms.multi_head.settings import MultiHeadSettings
from tf_curiosity.algorithms.multi_head.trackers import TeamSteps
from tf_curiosity.algorithms.multi_head.variable_names import original_variables
from tf_curiosity.networks.tensors import by_step, merge_axes


def team_of(case, **own):
    settings = forks.settings_of(case, MultiHeadSettings, **own)
    team = assembly.build_agent(settings, forks.spaces_of(case))
    if not settings.counts_visits:
        for agent, normaliser in enumerate(team.bonus.main.statistics.normalisers):
            forks.set_statistics(case, normaliser, agent)
    return settings, team


def assign(case, settings, team):
    """Gives our variables, and the original's that we leave out because nothing uses them."""
    variables = original_variables(team, settings.policy == "cnn" and not settings.indep_rnd)
    of_rnd = [k for k in case.variable_shapes() if not k.startswith(("ppo/pol/", "ppo/div/"))]
    unused = of_rnd if settings.counts_visits else []
    case.assign(variables, unused)
    return variables, unused


def multi_head_batch(case):
    count, steps = case.settings["num_agents"], case.settings["nsteps"]
    agents = np.repeat(case["agent_idx"].astype(np.int32)[:, None], steps, axis=1)
    own = np.eye(count, dtype=np.float32)[agents]
    mask = case.get("rnd_mask", own).astype(np.float32)
    mask_type = "shared" if (mask > own).any() else "indep"
    settings, team = team_of(case, num_env=count, rnd_mask_type=mask_type)
    variables, _ = assign(case, settings, team)

    zeros = np.zeros(agents.shape, np.float32)
    tracked = TeamSteps(head_mask=mask, visits=zeros)
    if settings.discriminates:
        gate, frames = case["gate"].astype(np.float32), case["last_rew_ob"][..., -1:]
        tracked = tracked._replace(gate=gate, rewarded_frames=frames)
    draws = [case.get("predictor_uniform", zeros)]
    batch = forks.one_minibatch(case, team, draws, inputs={"agent": agents}, tracked=tracked)
    learner = assembly.build_learner(settings, team)
    outputs = {f"out/{name}": 0.0 for name in ZERO_UNLESS_REPORTED} | forks.forward(team, batch)
    outputs |= forks.backward(case, learner, variables, batch, "out/")

    if settings.discriminates:
        rows = batch.observations[:, 1:], batch.tracked.rewarded_frames, batch.actions
        logits = team.bonus.auxiliary.logits(*map(merge_axes, rows))
        everywhere = batch._replace(tracked=batch.tracked._replace(gate=tf.ones_like(zeros)))
        log_q = team.bonus.auxiliary.prepare(everywhere)["log_q"]
        outputs["out/all_div_prob"] = by_step(tf.nn.softmax(logits), steps)
        outputs["out/div_rew"] = diversity(everywhere, log_q, count)
    return outputs


def loop_of(case, settings, team, actions, *of_steps):
    shape = *actions.shape, settings.num_agents
    draws = 1.0 - case.get("rnd_mask", np.ones(shape))  # which give that very mask
    actions, draws = forks.by_rollout(case, actions), forks.by_rollout(case, draws)
    rng = forks.scripted_generator(case, actions, [draws], *of_steps)
    envs = forks.scripted_envs(case, case["position"][..., [0, 1, 2, 4]].swapaxes(0, 1))
    return assembly.build_loop(settings, team, envs, rng), rng


def team_outputs(settings, team, loop, estimates, rollouts):
    rows = [
        forks.describe(own, rollout)
        | {
            "int_weight": np.broadcast_to(own.weight, rollout.rewards.shape),
            "gate": rollout.tracked.gate,
            "rnd_mask": rollout.tracked.head_mask,
        }
        for own, rollout in zip(estimates, rollouts, strict=True)
    ]
    outputs = forks.joined(rows) | {"out/agent_idx": rollouts[0].inputs["agent"][:, 0]}
    if not settings.counts_visits:
        normalisers, scalers = (
            team.bonus.main.statistics.normalisers,
            loop.learner.advantages.scalers,
        )
        by_agent = list(map(forks.final_statistics, normalisers, scalers))
        outputs |= {name: [each[name] for each in by_agent] for name in by_agent[0]}
    return outputs


def multi_head_iteration(case):
    settings, team = team_of(case)
    variables, unused = assign(case, settings, team)
    rows = settings.num_env // settings.nminibatches
    shape = (
        case.settings["iterations"],
        settings.nepochs * settings.nminibatches,
        rows,
        settings.nsteps,
    )
    draws = [] if settings.counts_visits else [case.get("predictor_uniform", np.zeros(shape))]
    loop, _ = loop_of(case, settings, team, case["actions"], *draws)
    training = forks.Training(loop, variables, case.settings["iterations"])
    return (
        {f"out/{name}": np.zeros(shape[:2]) for name in ZERO_UNLESS_REPORTED}
        | {f"delta/{name}": probe(np.zeros(1)) for name in unused}
        | training.side_by_side()
        | team_outputs(settings, team, loop, training.estimates, training.rollouts)
    )


def multi_head_rewards(case):
    """The loop's own parts, with the case's answers in place of the networks'."""
    settings, team = team_of(case, policy_size="small", indep_policy=False)
    loop, rng = loop_of(case, settings, team, np.zeros(case["rewards"].shape, int))
    values = np.stack([case["vpred_int"], case["vpred_ext"]], axis=-1)
    list(loop.warm_up())
    estimates, rollouts = [], []
    for start in range(0, case["rewards"].shape[1], settings.nsteps):
        end = start + settings.nsteps
        rollout = loop.collector.collect(rng).rollout._replace(values=values[:, start : end + 1])
        log_q = ()
        if settings.discriminates:
            log_q = tf.nn.log_softmax(case["disc_logits"][:, start:end]).numpy()
            log_q = np.take_along_axis(log_q, rollout.inputs["agent"][..., None], axis=-1)[..., 0]
        if settings.counts_visits:
            raw_bonus = team.bonus.rewards(rollout).numpy()
        else:
            raw_bonus = case["int_rew"][:, start:end]
        estimates.append(loop.learner.advantages.estimate(rollout, raw_bonus, log_q))
        team.bonus.observe_rollout(rollout)
        rollouts.append(rollout)

    stored = np.concatenate([rollout.tracked.rewarded_frames for rollout in rollouts], axis=1)
    newest = case["obs"][..., -1:]
    pictures = np.concatenate([np.full_like(newest[:, :1], 128), newest], axis=1)
    matches = (stored[:, :, None] == pictures[:, None]).all(axis=(3, 4, 5))
    assert matches.any(axis=-1).all()
    indices = {"out/last_rew_index": matches.argmax(axis=-1) - 1}
    return team_outputs(settings, team, loop, estimates, rollouts) | indices


REPLAYS = {
    "multi_head_batch": multi_head_batch,
    "multi_head_iteration": multi_head_iteration,
    "multi_head_rewards": multi_head_rewards,
}
