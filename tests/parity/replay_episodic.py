"""garage's on-policy algorithms. A case's settings become flags, and its episodes a batch."""

import itertools
import json
import types

import numpy as np
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

from tests.parity import formula
from tests.parity.replay_off_policy import arguments, parse, spaces_of
from tests.parity.replay_optimizers import Shuffles, Start, read_paths
from tf_curiosity import garage
from tf_curiosity.algorithms.garage.variable_names import original_names
from tf_curiosity.garage.episodic import _optimizer_flags
from tf_curiosity.training.episodic.loop import EpisodicLoop
from tf_curiosity.training.episodic.sampler import Batch
from tf_curiosity.training.performance import Performance


def network_flags(settings, role):
    flags = arguments(settings[role], f"{role}.")
    return {k: 0 if k.endswith("min_std") and v is None else v for k, v in flags.items()}


class Training:
    """A case's agent and learner at their starting values."""

    def __init__(self, case, **flags):
        settings, self._case = case.settings, case
        algo = getattr(garage, settings["algo"].get("class", "REPS"))
        flags |= {"max_episode_length": settings["max_episode_length"], "policy.name": "policy"}
        flags |= network_flags(settings, "policy") | _optimizer_flags(arguments(settings["algo"]))
        assembly, self.settings = parse(algo._name, **{**algo._defaults, **flags})

        bound, size = settings.get("obs_bound", np.inf), settings["action_dim"]
        discrete = "Categorical" in settings["policy"].get("class", "")
        actions = Discrete(size) if discrete else Box(-1, 1, (size,))
        spaces = spaces_of(Box(-bound, bound, (settings["obs_dim"],)), actions)
        agent = assembly.build_agent(self.settings, spaces)
        self.learner = assembly.build_learner(self.settings, agent)

        self._networks = dict(agent.networks)
        if "inference" in self._networks:
            self._networks["embedding"] = agent.policy.encoder
        self.start = Start(case, self._variables(*self._networks))

    def _variables(self, *scopes):
        return {k: v for s in scopes for k, v in original_names(self._networks[s], s).items()}

    def paths(self, k):
        paths = read_paths(self._case, k, "observations", "actions", "rewards")
        for n, path in enumerate(paths):
            if path["actions"].dtype.kind == "i":
                path["actions"] = path["actions"].astype(np.int32)
            if f"{k}/tasks" in self._case:
                task = np.eye(self._case.settings["n_tasks"], dtype="f")[
                    self._case[f"{k}/tasks"][n]
                ]
                for name, value in ("tasks", task), ("latents", self._case[f"{k}/latents"][n]):
                    path[name] = np.tile(value, (len(path["rewards"]), 1))
        return paths

    def gradients(self, loss, episodes, tables, *scopes):
        variables = {k: v.value for k, v in self._variables(*scopes).items() if v.trainable}
        with tf.GradientTape() as tape:
            value = loss(*tf.nest.map_structure(tf.convert_to_tensor, (episodes, tables)))
        gradients = tape.gradient(value, variables, unconnected_gradients="zero")
        return {f"grad/{name}": formula.probe(each) for name, each in gradients.items()}

    def run(self, before=lambda k, paths: {}, after=dict):
        """Each iteration through the loop. `before` and `after` give further outputs of one."""
        outputs, horizon = [], self.learner.horizon
        sampler = types.SimpleNamespace(env_steps=0, batch_size=1)
        loop = EpisodicLoop(sampler, self.learner, self.settings.discount, rng=None)
        for k in range(self._case.settings["iterations"]):
            paths = self.paths(k)
            played = [Performance(list(p["rewards"]), len(p["rewards"]) < horizon) for p in paths]
            sampler.sample = lambda rng, p=paths, played=played: Batch(p, played, [])
            loop._rng = Draws(self._case, k)
            own = before(k, paths)
            row = {f"log/{name}": value for name, value in loop.iterate().row.items()}
            loop._rng.assert_used_up()
            outputs.append(own | row | after())
        stacked = {f"out/{name}": [each[name] for each in outputs] for name in outputs[0]}
        return stacked | self.start.deltas()


class Draws(Shuffles):
    def __init__(self, case, k):
        orders = (case.get(f"{k}/{name}", []) for name in ("orders", "inference_orders"))
        super().__init__(itertools.chain(*orders))
        self._noise = case.get("ce_noise", None)

    def standard_normal(self, shape, dtype):
        return np.broadcast_to(self._noise, shape).astype(dtype)


def spy(owner, name):
    """The latest arguments and result of a method."""
    seen, method = types.SimpleNamespace(), getattr(owner, name)

    def call(*arguments):
        seen.arguments, seen.result = arguments, method(*arguments)
        return seen.result

    setattr(owner, name, call)
    return seen


def replay_npo(case):
    training, outputs = Training(case), {}
    learner = training.learner
    returns = spy(learner, "returns")

    def before(k, paths):
        cells, tables = learner.pad(paths)
        estimates = learner.estimate(paths, cells)
        episodes = {"cells": cells, "advantages": estimates.advantages}
        advantages = spy(learner, "advantages")
        gradients = training.gradients(learner.loss, episodes, tables, "policy")
        del learner.advantages
        outputs.update(gradients | outputs)
        return {"baselines": estimates.baselines, "advantages": advantages.result}

    return training.run(before, lambda: {"returns": returns.result}) | outputs


def replay_reps(case):
    training = Training(case)
    learner = training.learner
    learner.dual_variables[1:] = case["param_v"]
    steps, (cells, tables) = learner.steps(training.paths(0)), learner.pad(training.paths(0))
    episodes = learner.episodes(cells, steps)
    outputs = training.gradients(learner.loss, episodes, tables, "policy") | {
        "out/feat_diff": steps[1],
        "out/dual_grad": learner.dual(steps)[1],
        "out/start_loss": learner.optimizer.loss([episodes], [tables]),
    }
    return outputs | training.run(after=lambda: {"param_v": learner.dual_variables[1:]})


def replay_task_embedding(case):
    settings, outputs = case.settings, {}
    training = Training(
        case,
        tasks=json.dumps([{}] * settings["n_tasks"]),
        policy_latent="mean",
        baseline="LinearMultiFeatureBaseline",
        **{"baseline.features": settings["features"]},
        **{name: settings[name] for name in ("latent_length", "inference_window")},
        **network_flags(settings, "encoder") | network_flags(settings, "inference"),
    )
    learner = training.learner

    def before(k, paths):
        cells, tables = learner.pad(paths)
        estimates = learner.estimate(paths, cells)
        noise = Draws(case, k).standard_normal((*cells.shape, settings["latent_length"]), "f")
        episodes = {"cells": cells, "advantages": estimates.advantages, "noise": noise}
        advantages = spy(learner, "advantages")
        gradients = training.gradients(learner.loss, episodes, tables, "policy", "embedding")
        del learner.advantages
        gradients |= training.gradients(learner.inference_loss, episodes, tables, "inference")
        outputs.update(gradients | outputs)
        return {
            "baselines": estimates.baselines,
            "windows": tables["windows"][cells[:, learner.window_starts]],
            "augmented_rewards": estimates.rewards + advantages.arguments[1].numpy(),
            "advantages": advantages.result,
        }

    return training.run(before) | outputs


REPLAYS = {"garage_npo": replay_npo, "garage_reps": replay_reps, "garage_te": replay_task_embedding}
