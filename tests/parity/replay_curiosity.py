"""Replays of curiosity's cases, on parts that are built the way that training builds them."""

import dataclasses

import numpy as np
import tensorflow as tf

from tests.parity.formula import probe
from tests.parity.scripted import (
    InProcessEnvs,
    ScriptedGenerator,
    ScriptedIntegers,
    Spaces,
    gradient_probes,
    watch,
)
from tf_curiosity.algorithms.curiosity import assembly
from tf_curiosity.algorithms.curiosity.settings import CuriositySettings
from tf_curiosity.algorithms.curiosity.variable_names import original_variables
from tf_curiosity.bonuses.bonus import Bonus, transitions
from tf_curiosity.envs.environment import Episode, Step
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.training.policy_agent import PolicyAgent


def settings_of(case, **more):
    names = {field.name for field in dataclasses.fields(CuriositySettings)}
    aliases = CuriositySettings.aliases | {"nenvs": "envs_per_process"}
    given = {aliases.get(name, name): value for name, value in case.settings.items()}
    return CuriositySettings(**{k: v for k, v in given.items() if k in names} | more)


def agent_of(case, only=""):
    """An agent after its warm-up, and its variables under the original's names."""
    settings = settings_of(case)
    agent = assembly.build_agent(
        settings, Spaces(case["ob_mean"].shape, case.settings["n_actions"])
    )
    for normaliser in agent.policy.normaliser, agent.bonus.normaliser:
        normaliser.offset.assign(case["ob_mean"].astype(np.float32))
        normaliser.std.assign(case.settings["ob_std"])
        normaliser.count.assign(normaliser.limit)
    variables = original_variables(agent, settings.feat_learning)
    variables = {name: variable for name, variable in variables.items() if name.startswith(only)}
    case.assign(variables)
    return agent, variables


def rollout_of(observations, last_ob, actions, **given):
    """With zeros for whatever is not given."""
    envs, steps = actions.shape
    rollout = Rollout(
        observations=np.concatenate([observations, last_ob], axis=1),
        news=np.zeros((envs, steps + 1), np.float32),
        actions=actions.astype(np.int32),
        rewards=np.zeros((envs, steps), np.float32),
        neglogp=np.zeros((envs, steps), np.float32),
        values=np.zeros((envs, steps + 1, 1), np.float32),
        initial_state=np.zeros((envs, 0), np.float32),
    )
    return rollout._replace(**{name: array.astype(np.float32) for name, array in given.items()})


def curiosity_atari(case):
    def make(noops):
        env = settings_of(case).environment().make(seed=0)
        env.noop_draws = ScriptedIntegers(noops)
        return env

    envs = InProcessEnvs([make(case["noops"])])
    first = envs.reset()
    steps = [envs.step(action[None]) for action in case["acs"]]
    observations = np.concatenate([first, *(step.observations for step in steps)])
    episodes = [(e.total_reward, e.length) for step in steps for e in step.episodes]

    settings = settings_of(case, warmup_steps=len(case["stats_acs"]), hidsize=8, feat_dim=8)
    agent = assembly.build_agent(settings, envs)
    warm_up = assembly.build_warm_up(settings, agent, lambda: make(case["stats_noops"]))
    list(warm_up.run(ScriptedIntegers(case["stats_acs"])))
    normaliser = agent.policy.normaliser
    np.testing.assert_equal(agent.bonus.normaliser.get_weights(), normaliser.get_weights())
    return {
        "out/obs_sum": observations.sum(axis=(1, 2)),
        "out/last_ob": observations[-1],
        "out/rews": np.concatenate([step.rewards for step in steps]),
        "out/dones": np.concatenate([step.dones for step in steps]),
        "out/episodes": np.reshape(episodes, (-1, 2)),
        "out/ob_mean": normaliser.offset.numpy(),
        "out/ob_std": normaliser.std.numpy(),
    }


class NoBonus(Bonus):
    def call(self, observation, action, next_observation):
        return tf.zeros(tf.shape(action)[0])


def curiosity_policy(case):
    whole, variables = agent_of(case, only="pol/")
    policy, bonus = whole.policy, whole.bonus
    agent = PolicyAgent(bonus, policy, NoBonus(bonus.observation_space, bonus.action_space))
    learner = assembly.build_learner(settings_of(case), agent)
    batch = rollout_of(case["obs"], case["obs"][:, :1], case["acs"], neglogp=case["oldnlp"])
    targets = {"advantages": case["adv"], "returns": case["ret"][..., None]}
    batch = tf.nest.map_structure(tf.constant, batch._replace(**targets))
    gradients, terms = tf.function(learner.gradients, autograph=False)(batch)

    distribution, values, *_ = policy.on_rollout(batch)
    sampled = policy.head.sample(distribution, case["sample_uniform"])
    return {
        "out/logits": distribution.logits_parameter(),
        "out/vpred": values[..., 0],
        "out/entropy": distribution.entropy(),
        "out/neglogp": -distribution.log_prob(batch.actions),
        "out/a_samp": sampled,
        "out/nlp_samp": -distribution.log_prob(sampled),
        **{f"out/{name}": term for name, term in terms.items()},
        **gradient_probes(variables, learner.optimizer, gradients),
    }


def vae_noise(case, rows):
    """The draws of one step, in the order in which a VAE asks for them."""
    if not case.settings["feat_learning"].startswith("vae"):
        return []
    return [case[name][rows] for name in ("posterior_noise", "pixel_noise")]


def curiosity_dynamics(case):
    agent, variables = agent_of(case)
    bonus = agent.bonus
    batch = rollout_of(case["obs"], case["last_ob"], case["acs"])
    draws = bonus.draw(ScriptedGenerator(vae_noise(case, ...)), case["acs"].shape)
    # With no advantages, and no weight on entropy or values, PPO adds nothing to the gradients.
    targets = {"advantages": batch.rewards, "returns": batch.values[:, 1:]}
    batch = tf.nest.map_structure(tf.constant, batch._replace(extras=draws, **targets))
    batch = batch.with_extras(bonus.prepare(batch))
    learner = assembly.build_learner(settings_of(case, ent_coeff=0.0), agent)
    learner._vf_coef = 0.0
    gradients, _ = tf.function(learner.gradients, autograph=False)(batch)

    probes = gradient_probes(variables, learner.optimizer, gradients)
    assert not any(np.any(values) for name, values in probes.items() if not case.expects(name))
    encoded, per_step = bonus.encode(batch), bonus.terms(batch)
    exported = bonus(*transitions(batch))
    np.testing.assert_allclose(exported, np.ravel(per_step["dyn_loss"]), rtol=1e-4)
    return {
        "out/features": probe(bonus.space.features(encoded.code)),
        "out/next_features": probe(bonus.space.features(encoded.next_code)),
        "out/aux_per_step": per_step["aux"],
        "out/dyn_per_step": bonus.rewards(batch),
        **{f"out/{name}": value for name, value in bonus.diagnostics(batch).items()},
        **probes,
    }


class ScriptedGame(Spaces):
    """Shows its next frame at every reset and step, and pays by the step's number and action."""

    def __init__(self, frames, rewards, dones):
        super().__init__(frames.shape[1:], rewards.shape[-1])
        self._frames, self._outcomes = iter(frames), zip(rewards, dones, strict=True)

    def reset(self):
        self._paid = []
        return next(self._frames)

    def step(self, action):
        rewards, done = next(self._outcomes)
        self._paid.append(float(rewards[action]))
        episode = Episode(sum(self._paid), len(self._paid), []) if done else None
        return Step(next(self._frames), self._paid[-1], episode)


def curiosity_rollout(case):
    agent, _ = agent_of(case)
    iterations = case.settings["iterations"]
    envs = InProcessEnvs(list(map(ScriptedGame, case["frames"], case["reward"], case["done"])))
    rng = ScriptedGenerator(np.split(case["sample_uniform"], iterations))
    loop = assembly.build_loop(settings_of(case, lr=0.0, nepochs=1), agent, envs, rng)
    buffers = []

    def note(estimates, rollout, raw_bonus):
        sums = np.asarray(rollout.observations).sum(axis=(2, 3, 4))
        buffers.append(
            {
                "obs_sum": sums[:, :-1],
                "last_ob_sum": sums[:, -1],
                "acs": rollout.actions,
                "news": rollout.news[:, :-1],
                "new_last": rollout.news[:, -1],
                "ext_rews": rollout.rewards,
                "vpreds": rollout.values[:, :-1, 0],
                "vpred_last": rollout.values[:, -1, 0],
                "nlps": rollout.neglogp,
                "rews": estimates.rewards,
            }
        )

    watch(loop.learner.advantages, "estimate", note)
    loop.collector.start_episodes()
    outputs = {}
    for i in range(iterations):
        row = loop.iterate().row
        for name in "eprew", "eplen", "eprew_recent", "best_ext_ret", "recent_best_ext_ret":
            assert (row[name] is not None) == case.expects(f"out/it{i}/{name}"), name
        outputs |= {f"out/it{i}/{name}": value for name, value in (row | buffers[i]).items()}
    return outputs


def curiosity_update(case):
    agent, variables = agent_of(case)
    before = {name: variable.numpy() for name, variable in variables.items()}
    settings = settings_of(case)
    learner = assembly.build_learner(settings, agent)
    estimated = []
    watch(learner.advantages, "estimate", lambda estimates, *_: estimated.append(estimates))

    outputs = {}
    size = max(settings.envs_per_process // settings.nminibatches, 1)
    for i in range(case.settings["iterations"]):
        rollout = rollout_of(
            case["obs"][i],
            case["last_ob"][i],
            case["acs"][i],
            news=np.column_stack([case["news"][i], case["new_last"][i]]),
            rewards=case["ext_rews"][i],
            neglogp=case["nlps"][i],
            values=np.column_stack([case["vpreds"][i], case["vpred_last"][i]])[..., None],
        )
        noise = [
            draw
            for epoch, order in enumerate(case["order"][i])
            for start in range(0, len(order), size)
            for draw in vae_noise(case, (i, epoch, order[start : start + size]))
        ]
        row = learner.update(rollout, ScriptedGenerator(noise, orders=case["order"][i]))
        scaler = learner.advantages.scaler
        row |= {
            "rews": estimated[i].rewards,
            "advs": estimated[i].for_loss,
            "rets": estimated[i].returns,
            "rewems": scaler.discounted_sum,
            "rff_rms_mean": scaler.moments.mean,
            "rff_rms_var": scaler.moments.var,
            "rff_rms_count": scaler.moments.size,
            "n_updates": learner.optimizer.get_state()["steps"] / learner.steps_per_update,
        }
        outputs |= {f"out/it{i}/{name}": value for name, value in row.items()}
    for name, variable in variables.items():
        outputs[f"delta/{name}"] = probe(variable.numpy() - before[name])
    return outputs


REPLAYS = {
    "curiosity_atari": curiosity_atari,
    "curiosity_policy": curiosity_policy,
    "curiosity_dynamics": curiosity_dynamics,
    "curiosity_rollout": curiosity_rollout,
    "curiosity_update": curiosity_update,
}
