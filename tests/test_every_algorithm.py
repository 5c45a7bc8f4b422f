"""What every algorithm owes its users. A new entry in ALGORITHMS inherits these tests."""

import functools
import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import (
    VARIANTS,
    assert_same_run,
    kill,
    read_rows,
    results,
    start_training,
    wait_until,
    weights,
)
from tests.serve_exports import random_input
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.algorithms.multi_head.bonuses import CountBonus
from tf_curiosity.bonuses.bonus import FlatTransitions
from tf_curiosity.config import flagfiles
from tf_curiosity.config.flags import Flags
from tf_curiosity.envs.normalize import Normalizer
from tf_curiosity.networks.inputs import clip_action
from tf_curiosity.runs.folder import RunFolder

ONE_FOR_EACH_LOOP = ["rnd_cartpole", "td3", "trpo_soft"]
# For each algorithm, a form that takes little time to compile and to save.
QUICK = [
    *("rnd", "curiosity_ragged_lake"),
    *("bottleneck_cartpole", "action_balance_cartpole", "multi_head_cartpole"),
    *("ddpg_normalised_point", "td3", "dqn"),
    *("reps", "vpg", "ppo", "trpo_soft", "te_ppo"),
    *("ppo2_normalised_pendulum", "actor_critic_acktr"),
]


# With those, a form for each learner and fork.
METHODS = [*QUICK, "rnd_cartpole", "rnd_meta_rl", "rnd_step_prediction"]
METHODS += ["actor_critic", "actor_critic_ppo"]


def every_variant_but_slow_except(quick, among=VARIANTS):
    variants = [pytest.param(v, marks=[] if v in quick else pytest.mark.slow) for v in among]
    return pytest.mark.parametrize("variant", variants)


every_variant = every_variant_but_slow_except(QUICK)


def test_every_algorithm_has_a_quick_form():
    assert {VARIANTS[variant][0] for variant in QUICK} == set(ALGORITHMS)


def settings_of(variant, run):
    algorithm = ALGORITHMS[VARIANTS[variant][0]]
    return Flags(algorithm.settings_class).parse(flagfiles.read(run / "flags.cfg"))


def build_agent(variant, settings):
    assembly = ALGORITHMS[VARIANTS[variant][0]].assembly()
    return assembly, assembly.build_agent(settings, settings.environment().spaces())


@every_variant
def test_a_run_folder_has_its_files_and_columns(variant, unbroken):
    run = unbroken(variant)
    record = json.loads((run / "run.json").read_text())
    assert record["versions"]["keras"]
    assert record["device"]
    assert record["command"]
    assert list(run.glob("events.out.tfevents.*"))
    assert len(list((run / "checkpoints").iterdir())) == 2

    rows, episodes = read_rows(run / "progress.csv"), read_rows(run / "episodes.csv")
    assert len(rows) >= 4
    assert int(rows[-2]["env_steps"]) < settings_of(variant, run).total_steps
    assert int(rows[-1]["env_steps"]) >= settings_of(variant, run).total_steps
    assert float(rows[-1]["steps_per_second"]) > 0
    assert list(episodes[0]) == ["step", "return", "length", "rooms"]
    recent = [float(episode["return"]) for episode in episodes[-100:]]
    assert float(rows[-1]["episode_return"]) == pytest.approx(np.mean(recent))


@every_variant
def test_its_flags_repeat_a_run_and_stopping_changes_nothing(variant, unbroken, tmp_path):
    whole = unbroken(variant)
    steps = [int(row["env_steps"]) for row in results(whole)[0]]
    run = tf_curiosity.train(
        VARIANTS[variant][0], config=whole / "flags.cfg", logdir=tmp_path, num_timesteps=steps[2]
    )
    assert results(run)[0] == results(whole)[0][:3]
    assert any((weights(run)[name] != array).any() for name, array in weights(whole).items())

    tf_curiosity.resume(run, num_timesteps=steps[-1])
    assert_same_run(run, whole)


@every_variant_but_slow_except(ONE_FOR_EACH_LOOP, among=METHODS)
def test_another_seed_gives_another_run(variant, unbroken, tmp_path):
    """From the run's own flags: a shorter run with a schedule of its own would differ anyway."""
    whole = unbroken(variant)
    first_row = results(whole)[0][0]
    flags = {"config": whole / "flags.cfg", "num_timesteps": first_row["env_steps"]}
    for seed in settings_of(variant, whole).seed, 77:
        run = tf_curiosity.train(
            VARIANTS[variant][0], **flags, seed=seed, logdir=tmp_path / str(seed)
        )
        assert (results(run)[0][0] == first_row) == (seed != 77)


@every_variant_but_slow_except(ONE_FOR_EACH_LOOP, among=METHODS)
def test_a_run_killed_while_it_saves_resumes_exactly(variant, unbroken, tmp_path):
    process = start_training(variant, logdir=tmp_path)
    wait_until(lambda: len(read_rows(tmp_path / "progress.csv")) >= 3)
    wait_until(lambda: any(tmp_path.glob("checkpoints/*.partial")))
    assert kill(process)

    tf_curiosity.resume(tmp_path)
    assert_same_run(tmp_path, unbroken(variant))
    assert not list(tmp_path.rglob("*.partial"))


@every_variant_but_slow_except(ONE_FOR_EACH_LOOP)
def test_nothing_is_traced_after_the_first_iteration(variant, unbroken, monkeypatch):
    settings = settings_of(variant, unbroken(variant))
    assembly, agent = build_agent(variant, settings)
    with assembly.open_loop(settings, agent) as loop:
        list(loop.warm_up())
        loop.iterate()
        # Every trace makes a new graph.
        monkeypatch.setattr(tf.Graph, "__init__", lambda *_: pytest.fail("traced again"))
        rows = [loop.iterate().row for _ in range(3)]
    assert any(rows)


@every_variant_but_slow_except(ONE_FOR_EACH_LOOP)
def test_a_run_and_its_export_evaluate_alike(variant, unbroken, exports):
    of_run = tf_curiosity.evaluate(unbroken(variant), episodes=2, seed=3)
    flags = VARIANTS[variant][1]  # An export imports no module unless it is asked to.
    task = {k: flags[k] for k in ("env", "env_kwargs") if ":" in flags.get("env", "")}
    assert tf_curiosity.evaluate(exports(variant), episodes=2, seed=3, **task) == of_run
    assert len(of_run.returns) == len(of_run.lengths) == 2 * (len(of_run.agents) or 1)
    assert math.isfinite(of_run.mean_return)


@pytest.fixture(scope="module")
def exports(unbroken, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    return functools.cache(lambda name: tf_curiosity.export(unbroken(name), folder / name))


@pytest.fixture(scope="module")
def served(exports, tmp_path_factory):
    """What an export answers to random inputs, in a process that has TensorFlow alone."""
    folder = tmp_path_factory.mktemp("served")
    script = Path(__file__).with_name("serve_exports.py")

    def answers(variant, batch):
        path = folder / f"{variant}_{batch}.npz"
        if not path.exists():
            together = map(exports, QUICK if variant in QUICK else [variant])
            subprocess.run([sys.executable, "-I", script, folder, *together], check=True)
        return path

    return answers


@every_variant_but_slow_except(
    ["dqn"], among=[*METHODS, "rnd_cnn_dynamics", "ppo2_breakout", "ppo2_float64"]
)
def test_a_greedy_signature_runs_in_tflite_on_built_in_ops(variant, exports):
    converter = tf.lite.TFLiteConverter.from_saved_model(
        str(exports(variant)), signature_keys=["serving_default"]
    )
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    lite = tf.lite.Interpreter(model_content=converter.convert()).get_signature_runner()
    model, rng = tf.saved_model.load(exports(variant)), np.random.default_rng(0)
    greedy = model.signatures["serving_default"]
    specs = greedy.structured_input_signature[1]
    for batch in 1, 7:
        inputs = {name: random_input(name, spec, batch, rng) for name, spec in specs.items()}
        np.testing.assert_allclose(lite(**inputs)["action"], greedy(**inputs)["action"], atol=1e-5)


def outputs_of_policy(agent, given, batch):
    policy, head = agent.policy, agent.policy.head
    assert ("state" in given, "new" in given) == (policy.recurrent, policy.reads_news())
    new = given.get("new", tf.zeros(batch))
    state = given.get("state", tf.zeros((batch, policy.state_size)))
    inputs = {name: given[name] for name in policy.input_specs()}
    seen = tf.constant(as_in_training(agent, given))
    distribution, values, state, _ = policy.one_step(seen, new, state, inputs)
    outputs = head.outputs(distribution)
    if head.output_name == "logits":
        greedy, noise = distribution.mode(), tf.random.stateless_uniform
    else:
        greedy, noise = head.executed(outputs), tf.random.stateless_normal
    expected = {
        "serving_default/action": greedy,
        f"serving_default/{head.output_name}": outputs,
        **{f"serving_default/{name}": values[:, i] for i, name in enumerate(policy.value_names)},
        "sample/action": head.executed(
            head.sample(distribution, noise(outputs.shape, given["seed"]))
        ),
    }
    if policy.recurrent:
        expected |= {"serving_default/state": state, "sample/state": state}
    return expected


def transition_of(given):
    return FlatTransitions(*(given[name] for name in FlatTransitions._fields))


def outputs_of_bonus_agent(agent, given, batch):
    reward = {"intrinsic_reward/intrinsic_reward": agent.bonus(*transition_of(given))}
    return outputs_of_policy(agent, given, batch) | reward


def outputs_of_team(team, given, batch):
    expected = outputs_of_policy(team, given, batch)
    if not isinstance(team.bonus.main, CountBonus):
        reward = team.bonus.main.reward_of(given["agent"], transition_of(given))
        expected["intrinsic_reward/intrinsic_reward"] = reward
    return expected


def as_in_training(agent, given):
    saved, seen = agent.get_weights(), given["observation"].numpy()
    if "normalize/mean" in saved:
        return (seen - saved["normalize/mean"]) / np.sqrt(saved["normalize/var"])
    if "ob_rms/mean" in saved:
        return np.clip((seen - saved["ob_rms/mean"]) / np.sqrt(saved["ob_rms/var"]), -10, 10)
    return seen


def in_task_units(agent):
    """As on the way to the task in training."""
    normalizer = Normalizer(agent.normalization, 1, agent.spaces)
    return lambda actions: agent.spaces.action_map.to_task(normalizer.actions(actions))


def outputs_of_actor(agent, given, batch):
    seen, space = tf.constant(as_in_training(agent, given)), agent.spaces.action_map.task_space
    own = agent.policy(seen)
    mean = in_task_units(agent)(own.numpy())
    action = np.clip(mean, space.low, space.high)
    return {
        "serving_default/action": action,
        "serving_default/mean": mean,
        "serving_default/value": agent.networks["qf"]([seen, own])[:, 0],
        "sample/action": action,
    }


def outputs_of_q_agent(agent, given, batch):
    seen = as_in_training(agent, given)
    return {
        "serving_default/action": agent.policy(seen),
        "serving_default/q_values": agent.networks["qf"](seen),
        "serving_default/value": np.max(agent.networks["qf"](seen), axis=1),
        "sample/action": agent.policy(seen),
    }


def outputs_of_stochastic(agent, given, batch, latents=((), ())):
    seen, head = tf.constant(as_in_training(agent, given)), agent.policy.head
    greedy, sampled = (agent.policy(seen, *own) for own in latents)
    mapped, space = in_task_units(agent), agent.spaces.action_map.task_space
    clip = functools.partial(clip_action, space) if head.output_name == "mean" else np.asarray
    noise = head.draw_in_graph(given["seed"], batch)
    return {
        "serving_default/action": clip(mapped(greedy.mode())),
        f"serving_default/{head.output_name}": mapped(head.outputs(greedy)),
        "sample/action": clip(mapped(head.sample(sampled, noise))),
    }


def outputs_of_task_agent(agent, given, batch):
    encoder = agent.policy.encoder
    embedding = encoder(tf.one_hot(given["task"], encoder.input_size))
    noise = tf.random.stateless_normal((batch, encoder.latent_length), [given["seed"][0], -1])
    latents = [embedding.mean()], [embedding.mean() + embedding.stddev() * noise]
    return outputs_of_stochastic(agent, given, batch, latents)


def outputs_of_actor_critic(agent, given, batch):
    expected = outputs_of_policy(agent, given, batch)
    if agent.policy.enc_filter:
        expected["encode/encoding"] = agent.policy.encode(given["observation"])
    return expected


LIVE_OUTPUTS = {
    **dict.fromkeys(("rnd", "curiosity", "bottleneck", "action_balance"), outputs_of_bonus_agent),
    **dict.fromkeys(("vpg", "ppo", "trpo", "reps"), outputs_of_stochastic),
    **dict.fromkeys(("ddpg", "td3"), outputs_of_actor),
    "ppo2": outputs_of_policy,
    "actor_critic": outputs_of_actor_critic,
    "te_ppo": outputs_of_task_agent,
    "multi_head": outputs_of_team,
    "dqn": outputs_of_q_agent,
}


@every_variant
@pytest.mark.parametrize("batch", [1, 7])
def test_an_export_alone_gives_the_live_agents_outputs(variant, batch, unbroken, served):
    _, agent = build_agent(variant, settings_of(variant, unbroken(variant)))
    agent.set_weights(RunFolder(unbroken(variant)).snapshot(None)["weights"])
    with np.load(served(variant, batch)) as archive:
        given = {k.removeprefix("in/"): tf.constant(v) for k, v in archive.items() if "in/" in k}
        answers = {k: v for k, v in archive.items() if "in/" not in k}

    expected = LIVE_OUTPUTS[RunFolder(unbroken(variant)).algorithm()](agent, given, batch)
    assert answers.keys() == expected.keys()
    for name, answer in answers.items():
        assert answer.shape == expected[name].shape, name
        # A sum that nearly cancels is rounded as coarsely as its larger neighbours.
        atol = 1e-6 * np.max(np.abs(answer), where=np.isfinite(answer), initial=1)
        np.testing.assert_allclose(answer, expected[name], rtol=1e-4, atol=atol, err_msg=name)
