"""A mistake gets one line that names its cause and its fix, and changes no file."""

import json
import shutil
import subprocess
import sys

import pytest

import tf_curiosity
from tests.helpers import files_under
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.formats import FORMAT_VERSION

PONG = "--env=PongNoFrameskip-v4"
NOISE = "--env=tests.tasks:Noise-v0"
HANGS = '--env_kwargs={"fault": "hangs at once"}'


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], ["command", "train"]),
        (["trian"], ["'trian'", "train"]),
        (["train"], ["algorithm", "rnd"]),
        (["train", "rdn"], ["'rdn'", "rnd"]),
        (["train", "rnd", "--env=Nope-v0"], ["--env", "module:Id"]),
        (["train", "rnd", "--env=PongNoFrameskip-v5"], ["--env", "mean PongNoFrameskip-v4"]),
        (["train", "rnd", "--env=Pendulum-v0"], ["--env", "Pendulum-v1"]),
        (["train", "rnd", "--env=cartpole-v1"], ["--env", "CartPole"]),
        (["train", "rnd", "--env=absent:Task-v0"], ["--env", "'absent'", "install"]),
        (["train", "rnd", "--env=Blackjack-v1", "--observation_keys=3"], ["'3'", "0, 1, 2"]),
        (["train", "dqn", NOISE, '--env_kwargs={"actions": "multi"}'], ["MultiDiscrete"]),
        (["train", "rnd", NOISE, '--env_kwargs={"actions": "empty"}'], ["actions in Box([0]"]),
        (["train", "rnd", "--env=tasks.py:Noise-v0"], ["--env", "no folder or .py"]),
        (["train", "rnd", NOISE, '--env_kwargs={"fault": "old gym"}'], ["--env", "five values"]),
        (["train", "rnd", NOISE, '--env_kwargs={"fault": "scaled", "dtype": "u1"}'], ["uint8"]),
        (["train", "dqn", NOISE, HANGS, "--env_timeout=0.2"], ["hangs", "--env_timeout=0.2"]),
        (["train", "rnd", NOISE, '--env_kwargs={"sahpe": 1}'], ["--env_kwargs", "sahpe"]),
        (["train", "rnd", NOISE, "--env_kwargs={'shape': [1]}"], ["--env_kwargs", "JSON"]),
        (["train", "rnd", NOISE, "--env_kwargs=" + "[" * 10**5], ["--env_kwargs", "JSON"]),
        (["train", "rnd", '--env_kwargs={"size": 1}'], ["--env_kwargs", "Atari"]),
        (["train", "curiosity", "--env_kind=mario"], ["--env_kind", "--env="]),
        (["train", "curiosity", "--env_kind", "robopong"], ["--env_kind", "--env="]),
        (["train", "curiosity", "--nsegs_per_env=2"], ["--nsegs_per_env", "--nsteps_per_seg"]),
        (["train", "curiosity", "--feat_learning=vaesph", "--layernorm", "1"], ["--layernorm"]),
        (["train", "curiosity", "--feat_learning=pix2pix", "--dyn_from_pixels"], ["pix2pix"]),
        (["train", "rnd", "--env=breakoutnoframeskip-v4"], ["mean BreakoutNoFrameskip-v4"]),
        (["train", "rnd", "--env=a\nb"], ["--env"]),
        (["train", "rnd", "--num_envs=8"], ["--num_envs", "mean --num_env?"]),
        (["train", "rnd", "--zzz", "3"], ["--zzz", "--help"]),
        (["train", "multi_head", "--num_agents=3"], ["--num_agents=3", "--num_env"]),
        (["train", "multi_head", "--kl"], ["--kl", "crashes"]),
        (["train", "multi_head", "--noindep_policy", "--noextrahid"], ["--extrahid"]),
        (["train", "action_balance", "--env=Pendulum-v1"], ["--env", "Discrete"]),
        (["gridworld", "--ends", "0", "7"], ["--ends='0 7'", "0 to 4"]),
        (["gridworld", "--log_run_index=100"], ["--log_run_index", "99"]),
        (["saliency", "nowhere", "--output=maps.txt"], ["--output", ".png"]),
        (["train", "rnd", "rnd_tiny"], ["'rnd_tiny'", "--config"]),
        (["train", "rnd", "--config=rnd_tiyn"], ["--config", "mean rnd_tiny"]),
        (["train", "rnd", "--config=other.cfg"], ["--config", "rnd_paper"]),
        (["train", "rnd", "--config"], ["--config"]),
        (["train", "rnd", "--gamma=1.5"], ["--gamma", "0 to 1"]),
        (["train", "rnd", "--lr=nan"], ["--lr", "finite"]),
        (["train", "rnd", "--int_coeff=inf"], ["--int_coeff", "finite"]),
        (["train", "rnd", "--seed", "-1"], ["--seed", "0 to"]),
        (["train", "rnd", "--seed"], ["--seed", "value"]),
        (["train", "rnd", "--nsteps=1.5"], ["--nsteps", "integer"]),
        (["train", "rnd", "--num_timesteps=1e999"], ["--num_timesteps", "integer"]),
        (["train", "rnd", "--use_news=maybe"], ["--use_news", "0 or 1"]),
        (["train", "rnd", "--policy=lstm"], ["--policy", "rnn or cnn"]),
        (["train", "rnd", "--num_env=6"], ["--num_env=6", "--nminibatches=4"]),
        (["train", "rnd", "--num_env=10000000"], ["--num_env", "1 to"]),
        (["train", "rnd", "--num_env=65536", "--nsteps=16384"], ["--num_env", "GB"]),
        (["train", "rnd", "--update_ob_stats_every_step=1"], ["every_step", "leave it at 0"]),
        (["train", "rnd", "--logdir=notes"], ["--logdir", "not empty"]),
        (["train", "rnd", "--logdir=notes/run.json"], ["--logdir", "choose"]),
        (["train", "ddpg", "--env=CartPole-v1"], ["--env", "Discrete(2)", "train dqn"]),
        (["train", "dqn", "--env=Pendulum-v1"], ["--env", "Box", "ddpg or td3"]),
        (["train", "td3", "--env=PongNoFrameskip-v4"], ["--env", "train dqn"]),
        (["train", "dqn", PONG, "--capacity_in_transitions=1e9"], ["--capacity_in_tr", "GB"]),
        (["train", "dqn", "--capacity_in_transitions=99"], ["--capacity", "--min_buffer_size"]),
        (["train", "dqn", PONG, "--normalize", "--normalize_obs"], ["--normalize_obs", "floats"]),
        (["train", "ddpg", "--normalize_obs"], ["--normalize_obs", "add --normalize"]),
        (["train", "ddpg", "--x0=1,2"], ["--x0", "give 1"]),
        (["train", "ddpg", "--qf.hidden_sizes=64,0"], ["--qf.hidden_sizes=64,0", "1 to"]),
        (["train", "ddpg", "--qf.hidden_sizes=64x64"], ["--qf.hidden_sizes", "commas"]),
        (["train", "ddpg", "--hidden_sizes=64"], ["--hidden_sizes", "mean --qf.hidden_sizes"]),
        (["train", "dqn", "--qf.strides=4,2"], ["--qf.filters", "--qf.strides"]),
        (["train", "dqn", "--config=dqn_tiny", "--env=NoisyTV-v0", "--qf.padding=valid"], ["SAME"]),
        (["train", "ddpg", "--env=InvertedDoublePendulum-v2"], ["InvertedDoublePendulum-v5"]),
        (["train", "ddpg", "--n_workers=2"], ["--n_workers", "--n_envs"]),
        (["train", "ppo", "--env=PointEnv-v0"], ["no time limit", "--max_episode_length"]),
        (["train", "ppo", "--max_episode_length=1e6"], ["--max_episode_length", "100,000"]),
        (["train", "ppo", "--max_episode_length=1e5", "--batch_size=1e7"], ["--batch_size", "GB"]),
        (["train", "ppo", "--entropy_method=max"], ["--center_adv=0 --stop_entropy_gradient"]),
        (["train", "vpg", "--policy_ent_coeff=1"], ["--policy_ent_coeff", "--entropy_method"]),
        (["train", "trpo", "--kl_constraint=firm"], ["--kl_constraint", "hard or soft"]),
        (["train", "trpo", "--optimizer.learning_rate=1"], ["learning_rate", "ConjugateGradient"]),
        (["train", "ppo", "--optimizer_args={}"], ["--optimizer_args", "--optimizer.NAME"]),
        (["train", "reps", "--optimizer=PenaltyLBFGSOptimizer"], ["--optimizer", "constraint"]),
        (["train", "ppo", "--baseline.hidden_sizes=8"], ["--baseline.hidden_sizes", "Linear"]),
        (["train", "ppo", "--policy.init_std=2"], ["--policy.init_std", "discrete"]),
        (["train", "ppo", "--policy.name==SUM(1)"], ["--policy.name", "letters"]),
        (["train", "ppo", PONG, "--max_episode_length=9"], ["--baseline=ContinuousMLP"]),
        (["train", "ppo", "--mode=vanilla"], ["--mode", "--tasks"]),
        (["train", "ppo", '--tasks={"goal": 1}'], ["--tasks", "JSON list"]),
        (["train", "ppo", '--tasks=[{}, {"env": "Pendulum-v1"}]'], ["--tasks", "other spaces"]),
        (["train", "ppo", '--tasks=[{"env": "os:Task-v0"}]'], ["--tasks", "module"]),
        (["train", "ppo", "--env=FrozenLake-v1", "--tasks=[{}]"], ["--mode", "vanilla"]),
        (["train", "ddpg", '--tasks=[{}, {"g": "x"}]'], ["task 1 of --tasks"]),
        (["train", "ppo", "--policy.name=a", "--baseline.name=a"], ["--baseline.name", "differ"]),
        (["train", "te_ppo", "--env=CartPole-v1"], ["--env", "Box"]),
        (["train", "te_ppo", "--inference_window=200"], ["--inference_window", "200 steps"]),
        (["resume", "notes", "--n_epochs=2", "--num_timesteps=9"], ["--n_epochs", "give one"]),
        (["train", "ppo2", "--config=ppo2_tiny", "--nminibatches=5"], ["--nminibatches", "64"]),
        (["train", "ppo2", "--config=ppo2_tiny", "--network=cnn"], ["--network", "give mlp"]),
        (["train", "ppo2", PONG, "--vec_normalize"], ["--vec_normalize", "vectors"]),
        (["train", "ppo2", PONG, "--num_hidden=8"], ["--num_hidden", "--network=mlp"]),
        (
            ["train", "ppo2", "--config=ppo2_tiny", "--eval_env=Acrobot-v1"],
            ["--eval_env", "spaces"],
        ),
        (["train", "actor_critic", "--policy=MLPPolicy"], ["--policy=CNNPolicy"]),
        (["train", "actor_critic", "--model"], ["--model", "MLPPolicySeparate"]),
        (["train", "actor_critic", "--config=actor_critic_latent", "--algo=a2c"], ["--algo=ppo"]),
        (
            ["train", "actor_critic", "--config=actor_critic_pixels", "--frame_size=40"],
            ["32 or 48"],
        ),
        (["train", "actor_critic", "--config=actor_critic_pixels", NOISE], ["--env", "render"]),
        (["train", "actor_critic", "--env=CartPole-v1", "--policy=CNNPolicy"], ["--frame_size"]),
        (["resume"], ["one folder"]),
        (["resume", "notes"], ["notes", "not a run folder"]),
        (["resume", "absent"], ["absent", "not a run folder"]),
        (["resume", "notes", "--lr=1"], ["--lr"]),
        (["export", "notes", "--output=out"], ["notes", "not a run folder"]),
        (["export", "notes"], ["--output"]),
        (["evaluate", "notes"], ["notes", "neither"]),
        (["evaluate", "notes", "--episodes=0"], ["--episodes", "1 to"]),
        (["evaluate", "notes", "--video=a.txt"], ["--video", ".mp4"]),
        (["evaluate", "notes", "--video=notes/run.json/a.mp4"], ["--video", "run.json"]),
    ],
)
def test_command_lines(arguments, words, refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "run.json").write_text("someone's own")
    before = files_under(tmp_path)
    line = refused(*arguments)
    assert all(word in line for word in words), line
    assert files_under(tmp_path) == before


def test_an_environment_that_never_starts(tmp_path):
    flags = {"env": "tests.tasks:Noise-v0", "env_kwargs": {"fault": "never starts"}}
    with pytest.raises(tf_curiosity.RunError, match="hangs"):
        tf_curiosity.train("dqn", env_timeout=0.2, logdir=tmp_path, **flags)
    assert not files_under(tmp_path)


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def damage_checkpoints(run):
    for path in (run / "checkpoints").iterdir():
        path.write_bytes(path.read_bytes()[:1000])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            lambda run: replace_in(run / "flags.cfg", "num_env=4", "num_env=8"),
            "trained with --num_env=4",
        ),
        (lambda run: replace_in(run / "run.json", f'": {FORMAT_VERSION},', '": 99,'), "upgrade"),
        (lambda run: (run / "run.json").write_text("[]"), "run.json is damaged"),
        (lambda run: replace_in(run / "progress.csv", ",", ";"), "commas"),
        (lambda run: shutil.rmtree(run / "checkpoints"), "lost its checkpoints"),
        (damage_checkpoints, "no older one is whole"),
    ],
)
def test_resuming_a_spoilt_run(spoil, words, run, refused):
    spoil(run)
    before = files_under(run)
    assert words in refused("resume", run, "--num_timesteps=1e4")
    assert files_under(run) == before


def test_mistakes_on_a_good_run(run, refused, monkeypatch):
    (run.parent / "empty").mkdir()
    monkeypatch.chdir(run.parent / "empty")
    before = files_under(run.parent)
    assert "tf-curiosity resume" in refused("train", "rnd", f"--logdir={run}")
    assert "--output" in refused("export", run, f"--output={run}")
    assert "--output" in refused("export", run, "--output=.")
    assert "--output" in refused("export", run, f"--output={run}/run.json/new")
    assert "--num_timesteps" in refused("resume", run, "--n_epochs=9")
    assert "Atari" in refused("evaluate", run, "--env=CartPole-v1")
    assert "Discrete(6)" in refused("evaluate", run, "--env=PongNoFrameskip-v4")
    assert "[320, 384]" in refused("export", run, f"--output={run}/new", "--step=5")
    with RunFolder(run).lock():
        assert "another process" in refused("resume", run, "--num_timesteps=1e4")
    assert files_under(run.parent) == before


def test_mistakes_on_an_export(run, refused, tmp_path):
    export = tf_curiosity.export(run, tmp_path / "é [export]")
    assert "--step" in refused("evaluate", export, "--step=384")
    (export / "saved_model.pb").write_bytes(b"not a graph")
    assert "damaged" in refused("evaluate", export)

    asset = export / "assets" / "tf_curiosity.json"
    description = json.loads(asset.read_text())
    asset.write_text(json.dumps(description | {"format_version": 99}))
    assert f"{asset.name} has format version 99" in refused("evaluate", export)
    description["environment"]["pipeline"] = "os.system"
    asset.write_text(json.dumps(description))
    assert asset.name in refused("evaluate", export)


def test_python_keywords_get_the_same_checks(tmp_path):
    with pytest.raises(tf_curiosity.UserError, match="--gamma=2"):
        tf_curiosity.train("rnd", gamma=2, logdir=tmp_path / "run")
    with pytest.raises(tf_curiosity.UserError, match="mean --seed"):
        tf_curiosity.train("rnd", sede=2, logdir=tmp_path / "run")
    assert not files_under(tmp_path)


def test_help_and_mistakes_come_before_tensorflow():
    script = """
import sys
from tf_curiosity.bin.main import main
assert main(["train", "rnd", "--help"]) == 0
assert main(["train", "rnd", "--env=Nope"]) == main(["resume", "absent"]) == 2
assert "tensorflow" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "--proportion_of_exp_used_for_predictor_update" in result.stdout
    assert "rnd_tiny" in result.stdout
