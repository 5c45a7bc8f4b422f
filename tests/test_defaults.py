"""Defaults give right results, and a flag that is given either acts or is named."""

import json
import re

import numpy as np
import pytest

import tf_curiosity
from tests.helpers import NOISE, read_rows, results, slow, tiny, tiny_settings, warnings_of, weights
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.config import flagfiles
from tf_curiosity.config.flags import Flags
from tf_curiosity.runs.folder import RunFolder

BONUS = "examples.your_own_bonus:Autoencoder"
CARTPOLE, BREAKOUT = {"env": "CartPole-v1"}, "BreakoutNoFrameskip-v4"


def parse(algorithm, *arguments):
    flags = Flags(ALGORITHMS[algorithm].settings_class)
    return flags.parse(flagfiles.expand(flags.split(arguments)[1]))


def train(variant, **flags):
    algorithm, flags = tiny(variant, **flags)
    return tf_curiosity.train(algorithm, **flags)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_form_is_corrected_by_default_and_the_originals_under_legacy(algorithm):
    default, legacy = parse(algorithm), parse(algorithm, "--legacy")
    ignored_there = {"max_grad_norm", "reward_scale", "ext_coeff", "noise_type", "value_loss_coef"}
    ignored_there |= {"policy_weight_decay", "qf_weight_decay", "clip_return", "clip_pos_returns"}
    for name, form in default.original_forms.items():
        assert getattr(legacy, name) == form
        assert getattr(default, name) != form or name in ignored_there, name


@pytest.mark.parametrize("preset", flagfiles.preset_names())
def test_no_preset_gives_a_warning(preset):
    algorithm = max(
        (name for name in ALGORITHMS if preset.startswith(f"{name}_")), key=len, default=""
    )
    if not algorithm:
        assert preset.startswith("gridworld")
        return
    settings = parse(algorithm, f"--config={preset}")
    if settings.env.endswith("-v5"):  # MuJoCo need not be installed.
        settings = parse(
            algorithm, f"--config={preset}", "--env=Pendulum-v1", "--max_episode_steps=99"
        )
    spaces = settings.environment().spaces()
    assert settings.flags_without_effect(spaces) + settings.warnings(spaces) == []


@pytest.mark.parametrize(
    ("algorithm", "arguments", "name", "corrected", "original"),
    [
        ("action_balance", [], "action_balance_coef", 1, None),
        ("action_balance", ["--abc=2"], "action_balance_coef", 2, 2),
        ("action_balance", ["--abc=none"], "action_balance_coef", None, None),
        ("multi_head", ["--div_type=cls"], "num_agents", 2, 1),
        ("multi_head", ["--div_type=cls"], "gate_score", 8.5, 8.5),
        ("multi_head", ["--div_type=cls", f"--env={BREAKOUT}"], "gate_score", -1e30, 8.5),
        ("reps", [], "epsilon", 0.05, 0.5),
        (
            "trpo",
            ["--optimizer.hvp_approach=FiniteDifferenceHVP"],
            "optimizer.base_eps",
            0.01,
            1e-8,
        ),
    ],
)
def test_defaults_under_which_a_method_works(
    algorithm, arguments, name, corrected, original, tmp_path
):
    for legacy, expected in ([], corrected), (["--legacy"], original):
        settings = parse(algorithm, *arguments, *legacy)
        assert settings.by_flag()[name] == expected
        (tmp_path / "flags.cfg").write_text(flagfiles.dumps(settings))
        assert parse(algorithm, f"--config={tmp_path / 'flags.cfg'}") == settings


@pytest.mark.slow
def test_diversity_keeps_a_tasks_rewards_and_its_discriminator_learns_from_the_start(tmp_path):
    flags = {"config": "rnd_tiny", "env": "MountainCar-v0", "div_type": "cls"}
    run = tf_curiosity.train("multi_head", **flags, logdir=tmp_path / "negative")
    assert all(float(row["opt_div_cls_loss"]) > 0 for row in results(run)[0])
    run = tf_curiosity.train("multi_head", **flags | CARTPOLE, logdir=tmp_path / "positive")
    assert float(results(run)[0][0]["retextmean"]) > 3


@pytest.mark.parametrize("flags", [{"batch_size": 1}, *slow({"optimizer.batch_size": 1})])
def test_a_minibatch_of_one_episode_teaches(flags, tmp_path):
    for form, learns in ("centred", True), ("zeroed", False):
        run = train(
            "ppo", **flags, lone_episode=form, n_epochs=2, snapshot_every=1, logdir=tmp_path / form
        )
        first, last = (weights(run, step) for step in RunFolder(run).snapshots.steps())
        assert any((first[name] != last[name]).any() for name in first) == learns


@pytest.mark.parametrize(
    ("algorithm", "flags"),
    [
        ("rnd", CARTPOLE | {"policy": "cnn", "memsize": 64}),
        ("rnd", CARTPOLE | {"policy": "cnn", "rec_gate_init": 1}),
        ("rnd", CARTPOLE | {"bonus": BONUS, "dynamics_bonus": 1}),
        ("rnd", CARTPOLE | {"bonus": BONUS, "proportion_of_exp_used_for_predictor_update": 0.1}),
        ("rnd", {"update_ob_stats_from_random_agent": 0, "warmup_steps": 256}),
        ("rnd", {"legacy": 1, "max_grad_norm": 0.5}),
        ("bottleneck", {"bonus": BONUS, "beta": 0.1}),
        ("curiosity", {"bonus": BONUS, "feat_learning": "idf"}),
        ("curiosity", CARTPOLE | {"noop_max": 3}),
        ("action_balance", {"action_balance_coef": "none", "trained_actions": "all"}),
        ("multi_head", {"debug": 1, "nsteps": 7}),
        ("multi_head", {"only_train_r": 1, "lr": 0.1}),
        ("dqn", {"normalize": 1, "obs_alpha": 0.1}),
        ("dqn", {"normalize": 1, "reward_alpha": 0.1}),
        ("dqn", {"normalize": 1, "expected_action_scale": 2}),
        ("dqn", {"legacy": 1, "loss": "per_sample"}),
        ("dqn", {"exploration": "none", "min_epsilon": 0.5}),
        ("dqn", {"qf.padding": "VALID"}),
        ("dqn", {"env": BREAKOUT, "qf.pool_shapes": "3,3"}),
        ("dqn", {"num_timesteps": 64, "n_epochs": 3}),
        ("ddpg", {"evaluation_episodes": 0, "max_episode_length_eval": 5}),
        ("ddpg", {"total_timesteps": 5}),
        ("vpg", {"lr_clip_range": 0.2}),
        ("ppo", {"max_kl_step": 0.2}),
        ("ppo", {"env": "Pendulum-v1", "policy.std_hidden_sizes": 4}),
        ("trpo", {"optimizer.symmetric": 0}),
        ("reps", {"baseline.reg_coeff": 1}),
        ("te_ppo", {"encoder.std_share_network": 1, "encoder.learn_std": 0}),
        ("ppo2", {"schedule_timesteps": 10**6}),
        ("ppo2", {"snapshot_every": 5, "save_interval": 2}),
        ("actor_critic", {"orthogonal": "square"}),
    ],
)
def test_a_flag_that_does_not_act_is_named(algorithm, flags):
    *others, last = flags
    assert f"--{last} has no effect" in warnings_of(algorithm, **flags)
    if "proportion" not in last and "steps" not in last:  # The tiny presets give those.
        assert f"--{last} " not in warnings_of(algorithm, **{name: flags[name] for name in others})


@pytest.mark.parametrize(
    ("variant", "flags"),
    [
        ("dqn", {"reward_scale": 3}),
        *slow(
            ("rnd_cartpole", {"max_grad_norm": 1e-9}),
            ("multi_head_cartpole", {"ext_coeff": 0.1}),
            ("td3", {"qf_weight_decay": 0.1}),
            ("td3", {"policy_weight_decay": 0.1}),
            ("td3", {"clip_return": 0.1}),
            ("actor_critic_ppo", {"max_grad_norm": 1e-6}),
            ("actor_critic_ppo", {"value_loss_coef": 1e-6}),
        ),
    ],
)
def test_a_flag_that_an_original_ignores_acts(variant, flags, unbroken, tmp_path, capsys):
    run, plain = train(variant, **flags, logdir=tmp_path), weights(unbroken(variant))
    assert any((weights(run)[name] != plain[name]).any() for name in plain)
    assert "no effect" not in capsys.readouterr().err


def test_the_later_of_two_lengths_counts():
    assert parse("vpg", "--config=vpg_tiny", "--n_epochs=2").iterations_left(0, 0, 60) == 2
    assert parse("dqn", "--config=dqn_tiny", "--num_timesteps=64").total_steps == 64
    assert not warnings_of("dqn", num_timesteps=64)


@pytest.mark.parametrize(
    ("algorithm", "flags", "name", "expected"),
    [
        ("ppo2", {}, "max_grad_norm", 0),
        ("ppo2", {"config": "ppo2_mujoco"}, "value_network", "shared"),
        ("ppo", {}, "optimizer.batch_size", 0),
        ("te_ppo", {"config": "te_ppo_point"}, "policy.max_std", None),
        ("action_balance", {}, "action_balance_coef", None),
        ("ppo2", {}, "seed", 0),
    ],
)
def test_none_means_what_it_does_in_the_original(algorithm, flags, name, expected, monkeypatch):
    monkeypatch.setattr("tf_curiosity.commands.train.train", lambda _, settings, **__: settings)
    monkeypatch.setattr("tf_curiosity.api.Run.of", lambda given, _: given)
    assert tf_curiosity.train(algorithm, **flags, **{name: None}).by_flag()[name] == expected


def test_a_layer_as_wide_as_the_head_is_not_the_head():
    for legacy in 0, 1:
        settings = tiny_settings("ppo2", num_hidden=2, legacy=legacy)
        agent = ALGORITHMS["ppo2"].assembly().build_agent(settings, settings.environment().spaces())
        assert (agent.policy.action is None) == legacy


def test_names_that_differ_only_in_case_have_columns_of_their_own(tmp_path, refused):
    flags = {"baseline": "ContinuousMLPBaseline", "n_epochs": 1, "policy.name": "net"}
    (row,) = results(train("vpg", **flags, **{"baseline.name": "Net"}, logdir=tmp_path / "a"))[0]
    (apart,) = results(train("vpg", **flags, **{"baseline.name": "b"}, logdir=tmp_path / "b"))[0]
    assert row["Net/LossBefore"] == apart["b/LossBefore"] != row["net/LossBefore"]
    assert "--policy.name" in refused("train", "vpg", "--policy.name=LinearFeatureBaseline")


@pytest.mark.parametrize(
    ("algorithm", "arguments", "flag"),
    [
        ("ppo2", ["--env=CartPole-v1", "--num_hidden=8192", "--num_layers=16"], "--num_hidden"),
        ("td3", ["--qf.hidden_sizes=8192,8192,8192"], "--qf.hidden_sizes"),
        ("trpo", [f"--policy.hidden_sizes={'8192,' * 9}"], "--policy.hidden_sizes"),
        (
            "dqn",
            [f"--env={BREAKOUT}", "--qf.strides=1,1,1", "--qf.hidden_sizes=8192"],
            "--qf.hidden",
        ),
        (
            "multi_head",
            ["--num_agents=64", "--hidsize=2048", "--policy_size=large"],
            "--num_agents",
        ),
        (
            "rnd",
            [f"--env={NOISE}", '--env_kwargs={"shape": [300000]}', "--num_env=4", "--hidsize=2048"],
            "--hidsize",
        ),
    ],
)
def test_networks_beyond_the_limit_are_refused_at_once(
    algorithm, arguments, flag, refused, tmp_path
):
    line = refused("train", algorithm, *arguments, f"--logdir={tmp_path}/run")
    assert re.search(f"million weights.*lower {flag}", line)


def play(spec, actions):
    env = spec.make(seed=3)
    env.reset()
    return env, [env.step(action).observation for action in actions]


@pytest.mark.parametrize("algorithm", ["rnd", "curiosity", "dqn", "ppo2", "actor_critic"])
def test_any_atari_id_gets_the_pipeline_with_its_own_stickiness(algorithm):
    def frames(env, **kwargs):
        flags = {"env": env, "env_kwargs": kwargs, "max_episode_steps": 99}
        return np.array(play(tiny_settings(algorithm, **flags).environment(), actions)[1])

    actions = np.random.default_rng(0).integers(4, size=40).tolist()
    plain = frames(BREAKOUT, repeat_action_probability=0)
    assert plain.shape == (40, 84, 84, 4)
    np.testing.assert_equal(frames("ALE/Breakout-v5", repeat_action_probability=0), plain)
    np.testing.assert_equal(frames("ale_py:Breakout-v4"), plain)  # four frames a step, once
    sticky = frames("ALE/Breakout-v5")
    np.testing.assert_equal(frames(BREAKOUT, repeat_action_probability=0.25), sticky)
    assert (sticky != plain).any()
    for option in {"mode": 12}, {"difficulty": 1}:
        assert (frames("ALE/Breakout-v5", **option) != sticky).any()


def test_a_sticky_game_resumes_exactly_and_bad_options_are_named(refused):
    spec = tiny_settings("ppo2", env="ALE/Pong-v5", env_kwargs={"mode": 1}).environment()
    actions = np.random.default_rng(0).integers(6, size=60).tolist()
    (env, _), restored = play(spec, actions[:30]), spec.make(seed=4)
    restored.set_state(env.get_state())
    for action in actions[30:]:
        np.testing.assert_equal(restored.step(action), env.step(action))
    for kwargs, words in ({"mode": 77}, "mode=77"), ({"frameskip": 3}, "frameskip"):
        assert words in refused(
            "train", "rnd", "--env=ALE/Pong-v5", f"--env_kwargs={json.dumps(kwargs)}"
        )
    ram = tiny_settings("ppo2", env="ALE/Pong-v5", env_kwargs={"obs_type": "ram"})
    assert ram.environment().spaces().observation_space.shape == (128,)


@pytest.mark.parametrize("form", ["games", "lives"])
def test_garages_atari_is_scored_by_whole_games(form):
    def first_episode(spec):
        env, resets = spec.make(seed=0), 1
        env.reset()
        while not (step := env.step(1)).episode:
            if step.done:
                env.reset()
                resets += 1
        return resets, env._emulator.game_over()

    spec = tiny_settings(
        "dqn", env=BREAKOUT, atari_episodes=form, max_episode_steps=500
    ).environment()
    assert first_episode(spec) == ((5, True) if form == "games" else (1, False))
    assert first_episode(spec.with_options(max_episode_steps=10).for_play()) == (5, True)


@pytest.mark.slow
def test_evaluate_plays_an_atari_dqn_through_all_its_lives(unbroken):
    assert (
        max(int(row["length"]) for row in read_rows(unbroken("dqn_breakout") / "episodes.csv"))
        <= 10
    )
    assert tf_curiosity.evaluate(unbroken("dqn_breakout"), episodes=1).lengths[0] > 100


def test_naming_an_exports_module_keeps_the_arguments_of_training(tmp_path):
    flags = {"env": "tests.tasks:Counting-v0", "env_kwargs": {"terminate_at": 3}}
    run = train("ppo2", **flags, num_timesteps=1, logdir=tmp_path / "run")
    export = tf_curiosity.export(run, tmp_path / "export")
    for source in run, export:
        for env in flags["env"], "Counting-v0", "tests.helpers:Counting-v0":
            assert tf_curiosity.evaluate(source, episodes=1, env=env).lengths == [3]
