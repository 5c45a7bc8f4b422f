"""Replays of the cases of `--meta_rl` and `--step_prediction`."""

import numpy as np

from tests.parity import forks
from tests.parity.replay_rnd import EMPTY
from tests.parity.scripted import watch
from tf_curiosity.algorithms.rnd import assembly, parts
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.algorithms.rnd.step_prediction import Counted
from tf_curiosity.algorithms.rnd.variable_names import original_variables

AS_IN_THE_FORK = {"step_prediction": True, "step_network": "untrained"}


def agent_of(case, **own):
    settings = forks.settings_of(case, RndSettings, **own)
    agent = assembly.build_agent(settings, forks.spaces_of(case))
    case.assign(original_variables(agent))
    normaliser = getattr(agent.bonus, "main", agent.bonus).normaliser
    forks.set_statistics(case, normaliser)
    return settings, agent, normaliser


def batch_outputs(case, settings, agent, batch):
    learner = parts.build_learner(settings, agent)
    losses = forks.backward(case, learner, original_variables(agent), batch, "out/")
    return losses | forks.forward(agent, batch)


def meta_rl_batch(case):
    settings, agent, _ = agent_of(case)
    previous = {}
    if "extra_actions" in case:
        previous["previous_action"] = case["extra_actions"].astype(np.int32)
        previous["previous_reward"] = case["extra_rewards"].astype(np.float32)
    batch = forks.one_minibatch(case, agent, [case["predictor_uniform"]], inputs=previous)
    return batch_outputs(case, settings, agent, batch)


def step_batch(case):
    settings, agent, _ = agent_of(case, **AS_IN_THE_FORK)
    draws = case["predictor_uniform"], case["step_uniform"]
    batch = forks.one_minibatch(case, agent, draws, tracked=Counted(case["step_counts"]))
    estimates = agent.bonus.auxiliary.estimates(batch)
    return batch_outputs(case, settings, agent, batch) | {"out/int_step_rew": estimates}


def loop_of(case, settings, agent, *draws):
    rng = forks.scripted_generator(case, forks.by_rollout(case, case["actions"]), [], *draws)
    return assembly.build_loop(settings, agent, forks.scripted_envs(case), rng)


def train(case, agent, normaliser, loop):
    training = forks.Training(loop, original_variables(agent), case.settings["iterations"])
    statistics = forks.final_statistics(normaliser, loop.learner.advantages.scaler)
    return training, training.side_by_side() | statistics


def meta_rl_iteration(case):
    settings, agent, normaliser = agent_of(case)
    loop, acting = loop_of(case, settings, agent, case["predictor_uniform"]), []
    for tracker in loop.collector.trackers:
        watch(tracker, "inputs", lambda inputs, *_: acting.append(inputs))
    training, outputs = train(case, agent, normaliser, loop)
    for name in ("action", "reward") if acting else ():
        given = np.concatenate([inputs[f"previous_{name}"] for inputs in acting])
        shape = case.settings["iterations"], settings.nsteps + 1, settings.num_env
        outputs[f"out/acting_extra_{name}s"] = given.reshape(shape).swapaxes(1, 2)
        in_updates = [rollout.inputs[f"previous_{name}"] for rollout in training.rollouts]
        outputs[f"out/update_extra_{name}s"] = np.array(in_updates)
    return outputs


def step_iteration(case):
    settings, agent, normaliser = agent_of(case, **AS_IN_THE_FORK)
    draws = case["predictor_uniform"]  # The step network's draws reach no result.
    training, outputs = train(case, agent, normaliser, loop_of(case, settings, agent, draws, draws))
    return outputs | {
        "out/step_counts": np.concatenate(
            training.of_rollouts(lambda x: x.tracked.step_counts), axis=1
        )
    }


def step_counter(case):
    settings = forks.settings_of(case, RndSettings, step_prediction=True)
    (tracker,) = assembly.build_trackers(settings, forks.spaces_of(case))
    news, steps = np.pad(case["dones"], [(0, 0), (1, 0)], constant_values=1), settings.nsteps
    counts, carries = [], []
    for start in range(0, case.settings["iterations"] * steps, steps):
        own = news[:, start : start + steps + 1]
        rollout = tracker.finish(EMPTY._replace(news=own, rewards=own[:, 1:]), None)
        counts.append(rollout.tracked._asdict())
        carries.append(tracker.carried["count"])
    return forks.joined(counts) | {"out/carry": carries}


REPLAYS = {
    "meta_rl_batch": meta_rl_batch,
    "meta_rl_iteration": meta_rl_iteration,
    "step_batch": step_batch,
    "step_counter": step_counter,
    "step_iteration": step_iteration,
}
