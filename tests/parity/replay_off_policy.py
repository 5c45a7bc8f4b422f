"""garage's DDPG, TD3 and DQN. A case's settings become flags, and the assemblies do the rest."""

import contextlib
import itertools
import json
import types

import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tests.parity import formula
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.algorithms.garage.off_policy.assembly import build_exploration, build_replay
from tf_curiosity.algorithms.garage.variable_names import original_names
from tf_curiosity.config.flags import Flags, from_keywords
from tf_curiosity.envs.copies import Copies
from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.networks.target import Target

EXPLORATIONS = {
    "AddOrnsteinUhlenbeckNoise": "ou",
    "AddGaussianNoise": "gaussian",
    "EpsilonGreedyPolicy": "epsilon_greedy",
}


def parse(name, **flags):
    algorithm = ALGORITHMS[name.lower()]
    return algorithm.assembly(), Flags(algorithm.settings_class).parse(
        from_keywords({"legacy": True} | flags)
    )


def arguments(part, prefix=""):
    return {prefix + name: value for name, value in part.items() if name != "class"}


def spaces_of(observation_space, action_space):
    return types.SimpleNamespace(observation_space=observation_space, action_space=action_space)


class Training:
    """A case's networks, targets and replay at their starting values."""

    def __init__(self, case, spaces, scopes, **flags):
        algo = case.settings["algo"]
        assembly, self.settings = parse(
            algo.get("class", "DQN"),
            capacity_in_transitions=len(case["rewards"]) + 8,
            min_buffer_size=0,
            **{k: v for k, v in arguments(algo).items() if k != "min_buffer_size"},
            **flags,
        )
        self.agent = assembly.build_agent(self.settings, spaces)
        self.learner = learner = assembly.build_learner(self.settings, self.agent)
        trained = [learner.actor, *learner.critics] if "policy" in scopes else [learner]

        self.variables, self._optimizers = {}, {}
        for (role, network), part in zip(self.agent.networks.items(), trained, strict=True):
            targets = part.target.variables.values()
            lagging = dict(zip(map(id, network.trainable_variables), targets, strict=True))
            for name, variable in original_names(network, scopes[role]).items():
                self.variables[name] = variable
                self._optimizers[name] = part.optimizer
            for name, variable in original_names(network, f"target_{role}").items():
                self.variables[name] = lagging[id(variable)]
        case.assign(self.variables)
        self._start = {name: variable.numpy() for name, variable in self.variables.items()}

        self.replay = build_replay(self.settings, self.agent)
        columns = {name: case[name] for name in Transitions._fields}
        for name in "rewards", "terminals":
            columns[name] = columns[name].ravel()
        self.replay.add(Transitions(**columns))

    def gradients(self):
        """After its first step, Adam's first moment is a tenth of the gradient."""
        outputs = {}
        for name, optimizer in self._optimizers.items():
            index = list(map(id, optimizer.variables)).index(id(self.variables[name].value))
            moment = list(optimizer.get_state()["m"].values())[index]
            outputs[f"grad/{name}"] = formula.probe(moment / (1 - np.float32(0.9)))
        return outputs

    def deltas(self):
        return {
            f"delta/{name}": formula.probe(variable.numpy() - self._start[name])
            for name, variable in self.variables.items()
        }


def runs_of_steps(labels):
    """The first step alone, for its gradients, and then each run of one label as one loop."""
    for _, steps in itertools.groupby(range(len(labels)), lambda k: (k == 0, labels[k])):
        yield list(steps)


def stacked(reports):
    return {f"out/{k}": np.concatenate([each[k] for each in reports]) for k in reports[0]}


def replay_ddpg(case):
    settings = case.settings
    spaces = spaces_of(
        Box(-np.inf, np.inf, (settings["obs_dim"],)), Box(-1, 1, (settings["action_dim"],))
    )
    scopes = {
        "policy": "ContinuousMLPPolicy",
        "qf": "ContinuousMLPQFunction",
        "qf2": "ContinuousMLPQFunction2",
    }
    flags = arguments(settings["policy"], "policy.") | arguments(settings["qf"], "qf.")
    training = Training(case, spaces, scopes, **flags)
    learner, networks = training.learner, training.agent.networks
    observations, actions = (tf.constant(case[k], tf.float32) for k in ("observations", "actions"))
    outputs = {
        "out/policy": networks["policy"](observations),
        "out/qf": networks["qf"]([observations, actions])[:, 0],
    }

    reports, cycles = [], settings.get("itr", [0] * settings["steps"])
    for steps in runs_of_steps(cycles):
        rows = case["indices"][steps].astype(np.int32)
        rng = types.SimpleNamespace(
            standard_normal=lambda shape, dtype, k=steps: case["noise"][k].astype(dtype)
        )
        draws = learner.draw(rng, cycles[steps[0]], rows.shape)
        reports.append(learner.train(training.replay, rows, draws))
        if steps == [0]:
            outputs |= training.gradients()
    return outputs | stacked(reports) | training.deltas()


def replay_dqn(case):
    settings, qf = case.settings, case.settings["qf"]
    shape = tuple(settings["obs_shape"])
    seen = Box(0, 255, shape, np.uint8) if settings.get("is_image") else Box(-np.inf, np.inf, shape)
    flags = {"qf.filters": "", "qf.dueling": "Dueling" in qf["class"]} | arguments(qf, "qf.")
    spaces = spaces_of(seen, Discrete(settings["n_actions"]))
    training = Training(
        case, spaces, {"qf": qf["class"]}, loss=settings["target"], legacy=False, **flags
    )
    learner = training.learner
    outputs = {"out/q": learner.qf(case["observations"].astype(seen.dtype))}

    reports, copy_after = [], settings["copy_target_after_step"]
    for steps in runs_of_steps([k <= copy_after for k in range(settings["steps"])]):
        reports.append(learner.train(training.replay, case["indices"][steps].astype(np.int32), {}))
        if steps == [0]:
            outputs |= training.gradients()
        if steps[-1] == copy_after:
            learner.finish_cycle(cycle=0)
    return outputs | stacked(reports) | training.deltas()


def replay_exploration(case):
    settings, size = case.settings, case.settings["action_dim"]
    kind = EXPLORATIONS[settings["exploration"]["class"]]
    flags = {"exploration": kind, "n_envs": settings["n_envs"]} | arguments(settings["exploration"])
    if kind == "epsilon_greedy":
        exploration = build_exploration(parse("dqn", **flags)[1], Discrete(size))
    else:
        space = Box(-settings["action_bound"], settings["action_bound"], (size,))
        exploration = build_exploration(parse("ddpg", **flags)[1], space)

    actions = []
    for k in range(settings["steps"]):
        if k in settings["reset_before_steps"]:
            exploration.end_episodes([0])
        rng = types.SimpleNamespace(
            standard_normal=case["draws"][k].reshape,
            random=case["draws"][k].reshape,
            integers=lambda high, size, k=k: case["random_actions"][k],
        )
        actions.append(exploration.explore(case["policy_actions"][k].copy, settings["n_envs"], rng))
    return {"out/actions": actions}


def replay_point_env(case):
    options = case.settings.get("normalize")
    _, settings = parse(
        "ddpg",
        env="PointEnv-v0",
        env_kwargs=json.dumps(case.settings["env"]),
        normalize=options is not None,
        **options or {},
    )
    with contextlib.closing(settings.environment().make(seed=0)) as env:
        copies = Copies([env], settings.normalization(env))
        copies.reset()
        first = copies.observations[0]
        outcomes = [copies.step(action[None]) for action in case["actions"]]
    return {
        "out/first_observation": first,
        "out/observations": [each.transitions.next_observations[0] for each in outcomes],
        "out/rewards": [each.transitions.rewards[0] for each in outcomes],
        "out/terminal": [each.transitions.terminals[0] for each in outcomes],
        "out/timeout": [bool(e.ended) and not e.transitions.terminals[0] for e in outcomes],
        "out/success": [each.steps[0].success for each in outcomes],
    }


def count_updates(target: Target):
    count, follow = tf.Variable(0, dtype=tf.int64), target.follow
    target.follow = lambda tau: (count.assign_add(1), follow(tau))
    return count


def replay_schedule(case):
    algo = case.settings["algo"]
    sizes = {name: case.settings[name] for name in ("n_envs", "batch_size", "n_epochs")}
    flags = sizes | arguments(algo) | arguments(case.settings["exploration"])
    if algo["class"] != "DQN":
        flags["exploration"] = "gaussian"
    assembly, settings = parse(algo["class"], evaluation_episodes=2, max_episode_length=5, **flags)
    agent = assembly.build_agent(settings, settings.environment().spaces())

    epochs, rows = [], []
    with assembly.open_loop(settings, agent) as loop:
        learner = loop.learner
        critics = getattr(learner, "critics", [learner])
        target_updates = count_updates(critics[0].target)
        list(loop.warm_up())
        while loop.sampler.env_steps < settings.total_steps:
            logged = [loop.iterate().row for _ in range(settings.steps_per_epoch)]
            assert not any(logged[:-1])
            rows += filter(None, logged)
            totals = {
                "env_steps": loop.sampler.env_steps,
                "logged": logged[-1] is not None,
                "critic_steps": critics[0].optimizer.get_state()["steps"] / len(critics),
                "target_updates": int(target_updates),
            }
            if hasattr(learner, "actor"):
                totals["actor_steps"] = learner.actor.optimizer.get_state()["steps"]
            epochs.append(totals)
    outputs = {f"out/{name}": [totals[name] for totals in epochs] for name in epochs[0]}
    return outputs | {f"out/log/{name}": [row[name] for row in rows] for name in rows[0]}


REPLAYS = {
    "garage_ddpg": replay_ddpg,
    "garage_dqn": replay_dqn,
    "garage_exploration": replay_exploration,
    "garage_point_env": replay_point_env,
    "garage_schedule": replay_schedule,
}
