"""`import`, on files with the variables that the originals have in the reference cases."""

import json
import re
import shutil

import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Box, Discrete

import tf_curiosity
from tests import old_files
from tests.helpers import imported_agent, read_rows, slow
from tests.old_files import CASES, adam_slots, library, thing, variables_of
from tests.old_files import write_checkpoint as checkpoint
from tests.old_files import write_joblib as joblib
from tests.old_files import write_npz as npz
from tests.old_files import write_torch as torch
from tf_curiosity.commands.agents import read_settings
from tf_curiosity.runs.folder import RunFolder

STORED = CASES.parents[1] / "stored" / "format_1"
TRPO = CASES / "garage/snapshots/trpo_cartpole.pkl"
PPO2 = CASES / "baselines_policy/ppo2_cartpole.joblib"
ATARI = {"env": "MontezumaRevengeNoFrameskip-v4", "num_env": 4, "nsteps": 4, "warmup_steps": 128}
CURIOUS = {"envs_per_process": 2, "nsteps_per_seg": 4, "nminibatches": 1, "warmup_steps": 20}
PONG = {"env": "PongNoFrameskip-v4"}
SHORT = {"batch_size": 30}
CYCLE = {"steps_per_epoch": 1, "min_buffer_size": 1, "capacity_in_transitions": 200}


def sized(*shape, actions, box=False, **flags):
    kwargs = {"shape": shape, "actions": actions, "box": box}
    return {"env": "tests.tasks:Sized-v0", "env_kwargs": kwargs, **flags}


def settings_of(run):
    return read_settings(RunFolder(run)).by_flag()


def contents(array):
    return np.sort(np.float32(array), axis=None).tobytes()


def assert_holds(run, arrays):
    """Wherever they belong, and in whatever layout."""
    state = tf.nest.flatten(RunFolder(run).checkpoints.load(0))
    held = {contents(each) for each in state if isinstance(each, np.ndarray)}
    assert [name for name, array in arrays.items() if contents(array) not in held] == []


def oldest_torch(path, arrays):
    return torch(path, arrays, "0.1")


def with_adam(path, arrays):
    return checkpoint(path, arrays | adam_slots(arrays, steps=3))


OTHER = {"True": False, "False": True, "rnn": "cnn", "cnn": "mlp", "CNNPolicy": "MLPPolicy"}
MODELS = [
    (
        "ddpg",
        "garage/ddpg_decay_clip",
        checkpoint,
        sized(4, actions=1, box=True, **CYCLE),
        {"qf.action_merge_layer": 0},
    ),
    (
        "actor_critic",
        "actor_critic/a2c_discrete",
        oldest_torch,
        sized(8, actions=3),
        {"num_stack": 2},
    ),
    *slow(
        ("rnd", "rnd/forward_rnn", checkpoint, ATARI, {"policy": "rnn"}),
        ("rnd", "rnd/loss_cnn_dynamics", npz, ATARI | PONG, {"dynamics_bonus": True}),
        ("rnd", "rnd_variants/meta_rl_batch_cnn", checkpoint, ATARI, {"meta_rl": True}),
        ("rnd", "rnd_variants/step_batch_gru", checkpoint, ATARI, {"step_network": "untrained"}),
        ("bottleneck", "bottleneck/loss_rnn", with_adam, ATARI, {"use_sched": True}),
        ("action_balance", "action_balance/loss_channel", joblib, ATARI, {"array_action": True}),
        (
            "action_balance",
            "action_balance/loss_no_channel",
            joblib,
            ATARI | PONG,
            {"array_action": False},
        ),
        (
            "multi_head",
            "multi_head/batch_cnn_shared",
            checkpoint,
            ATARI | {"num_env": 12},
            {"num_agents": 3},
        ),
        ("multi_head", "multi_head/batch_cnn_indep_cls", checkpoint, ATARI, {"div_type": "cls"}),
        ("multi_head", "multi_head/iteration_gru_dynamics", checkpoint, ATARI, {"policy": "rnn"}),
        (
            "curiosity",
            "curiosity/update_idf_extrinsic",
            npz,
            CURIOUS | PONG,
            {"feat_learning": "idf"},
        ),
        ("curiosity", "curiosity/update_vaesph", npz, CURIOUS, {"feat_learning": "vaesph"}),
        (
            "curiosity",
            "curiosity/update_shared_ragged",
            npz,
            CURIOUS,
            {"features_shared_with_policy": True},
        ),
        (
            "curiosity",
            "curiosity/update_pix2pix_unnormalised",
            npz,
            CURIOUS,
            {"feat_learning": "pix2pix"},
        ),
        ("td3", "garage/td3_default", npz, sized(3, actions=2, box=True, **CYCLE), {}),
        ("dqn", "garage/dqn_dueling_clip", npz, sized(5, actions=4, **CYCLE), {"qf.dueling": True}),
        (
            "dqn",
            "garage/dqn_cnn",
            checkpoint,
            sized(20, 20, 4, actions=4, **CYCLE),
            {"qf.hidden_sizes": (16,)},
        ),
        (
            "ppo",
            "garage/ppo_max_entropy",
            npz,
            sized(3, actions=2, box=True, **SHORT),
            {"policy.std_share_network": True},
        ),
        (
            "vpg",
            "garage/ppo_categorical_regularized",
            checkpoint,
            sized(3, actions=3, **SHORT),
            {"policy.hidden_sizes": (8, 6)},
        ),
        (
            "trpo",
            "garage/trpo_gaussian",
            npz,
            sized(3, actions=2, box=True, **SHORT),
            {"policy.std_hidden_sizes": (4,)},
        ),
        ("reps", "garage/ppo_gaussian", npz, sized(3, actions=2, box=True, **SHORT), {}),
        (
            "te_ppo",
            "garage/teppo_launcher_style",
            npz,
            sized(3, actions=2, box=True, tasks=[{}] * 3, mode="vanilla", **SHORT),
            {"inference_window": 3},
        ),
        (
            "ppo2",
            "baselines_policy/policy_mlp_gaussian",
            joblib,
            sized(6, actions=3, box=True),
            {"num_hidden": 16},
        ),
        (
            "ppo2",
            "baselines_policy/policy_cnn",
            joblib,
            PONG | {"nsteps": 8},
            {"network": "cnn"},
        ),
        ("actor_critic", "actor_critic/model_mlp_ff_box", torch, sized(6, actions=2, box=True), {}),
        (
            "actor_critic",
            "actor_critic/fork_ppo_latent",
            torch,
            sized(5, actions=2, box=True),
            {"policy": "MLPPolicySeparate"},
        ),
        (
            "actor_critic",
            "actor_critic/acktr_cnn_policy",
            torch,
            {"env": "BreakoutNoFrameskip-v4"},
            {"policy": "CNNPolicy"},
        ),
        (
            "actor_critic",
            "actor_critic/fork_ppo_cnn_32",
            torch,
            sized(32, 32, 3, actions=2, box=True, frame_size=0, num_stack=1),
            {"policy": "CNNContinuousPolicySeparate"},
        ),
    ),
]


@pytest.mark.parametrize(
    ("algorithm", "case", "write", "flags", "inferred"),
    MODELS,
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_model_imports_whole_and_trains_on(algorithm, case, write, flags, inferred, tmp_path):
    arrays, run = variables_of(case), tmp_path / "run"
    # A preset says otherwise, so that no default can pass for what the file tells.
    contrary = (f"--{k}={OTHER[str(v)]}\n" for k, v in inferred.items() if str(v) in OTHER)
    (tmp_path / "other.cfg").write_text("".join(contrary))
    weights, preset = write(tmp_path / "model", arrays), tmp_path / "other.cfg"
    tf_curiosity.import_weights(algorithm, weights, logdir=run, config=preset, **flags)
    assert inferred.items() <= settings_of(run).items()
    assert_holds(run, arrays)
    assert RunFolder(run).snapshots.steps() == [0]
    if "num_env" not in flags:  # RND and its forks take long to trace, and train on below.
        tf_curiosity.resume(run, num_timesteps=1)
        assert read_rows(run / "progress.csv")


def test_rnd_gets_adams_state_and_new_statistics(tmp_path, capsys):
    arrays = variables_of("rnd/forward_cnn")
    trained = {k: v for k, v in arrays.items() if "/pol/" in k or "_pred" in k}
    slots = adam_slots(trained, steps=32, scope="ppo/")
    checkpoint(tmp_path / "é [1]" / "model-9", {"old": 0.0})
    checkpoint(tmp_path / "é [1]" / "model-10", arrays | slots)
    run = tf_curiosity.import_weights("rnd", tmp_path / "é [1]", logdir=tmp_path / "run", **ATARI)
    assert "the observation statistics. They are estimated again" in capsys.readouterr().out

    state = RunFolder(run).checkpoints.load(0)
    adam = state["loop"]["learner"]["optimizer"]
    assert adam["steps"] == 32
    np.testing.assert_equal(adam["m"]["policy/pd/kernel"], slots["ppo/ppo/pol/pd/w/Adam"])
    np.testing.assert_equal(adam["v"]["policy/pd/kernel"], slots["ppo/ppo/pol/pd/w/Adam_1"])
    assert state["weights"]["bonus/normaliser/count"] == pytest.approx(4 * 128)


@pytest.mark.slow
def test_a_policy_alone_is_evaluated_and_exported(tmp_path, capsys):
    policy = {k: v for k, v in variables_of("rnd/forward_rnn").items() if "/pol/" in k}
    weights = f"{checkpoint(tmp_path / 'model', policy)}.data-00000-of-00001"
    flags = ATARI | {"max_episode_steps": 9, "logdir": tmp_path / "run"}
    run = tf_curiosity.import_weights("rnd", weights, **flags)
    assert "Not in the file: the bonus." in capsys.readouterr().out
    assert tf_curiosity.evaluate(
        tf_curiosity.export(run, tmp_path / "out"), episodes=1
    ).lengths == [9]


@pytest.mark.slow
def test_multi_heads_pickles_give_each_agent_its_statistics(tmp_path):
    prefix = checkpoint(tmp_path / "models_100", variables_of("multi_head/batch_cnn_indep_cls"))
    for agent in range(2):
        frame, number = np.full((84, 84, 1), agent + 2.0), np.float64(agent + 5)
        for what, value in {
            "ob_rms": thing("RunningMeanStd", mean=frame, var=2 * frame, count=90.5),
            "rff_rms": thing("RunningMeanStd", mean=number, var=3 * number, count=7.5),
            "rff_int": thing("RewardForwardFilter", rewems=np.float32([number, 1, 9]), gamma=0.99),
        }.items():
            (tmp_path / f"{prefix.name}_agent_{agent}_{what}").write_bytes(old_files.pickled(value))
    flags = {k: v for k, v in ATARI.items() if k != "warmup_steps"}
    run = tf_curiosity.import_weights("multi_head", tmp_path, logdir=tmp_path / "run", **flags)

    second = imported_agent(run).bonus.main.statistics.normalisers[1]
    assert [float(np.max(each)) for each in (second.mean, second.var, second.count)] == [3, 6, 90.5]
    scale = RunFolder(run).checkpoints.load(0)["loop"]["learner"]["advantages"]["scalers"][1]
    np.testing.assert_equal(scale["discounted_sum"], [6, 1])
    assert scale["moments"]["var"] == 18
    tf_curiosity.resume(run, num_timesteps=1)


def test_vec_normalize_holds_the_variance_as_std(tmp_path):
    arrays = variables_of("baselines_policy/ppo2_gaussian_normalized")
    size = len(arrays["ppo2_model/pi/mlp_fc0/w"])
    statistics = {
        "mean": np.arange(size, dtype=float),
        "std": np.full(size, 4.0),
        "count": np.array(1e6),
    }
    arrays |= {f"ob_rms/{name}": value for name, value in statistics.items()}
    arrays |= {f"ret_rms/{name}": np.array(9.0) for name in statistics}
    flags = sized(size, actions=2, box=True, logdir=tmp_path / "run")
    run = tf_curiosity.import_weights("ppo2", joblib(tmp_path / "00001", arrays), **flags)
    np.testing.assert_allclose(
        imported_agent(run).wrapper.observations(statistics["mean"][None] + 6), 3
    )
    envs = RunFolder(run).checkpoints.load(0)["loop"]["collector"]["envs"]
    assert envs["ret_rms"] == [9, 9, 9]
    np.testing.assert_allclose(envs["ob_rms"][1], 4, rtol=1e-3)


@pytest.mark.slow
def test_a_snapshot_tells_its_tasks_networks_and_optimizers(tmp_path):
    arrays = variables_of("garage/teppo_launcher_style")
    arrays |= variables_of("garage/baseline_gaussian_default_iterations")
    scalers = {"x_mean": 3, "x_std_var": 3, "y_mean_var": 1, "y_std_var": 1}
    for number, (name, size) in enumerate(scalers.items(), start=2):
        arrays[f"GaussianMLPBaseline/normalized_vars/{name}"] = np.full((1, size), number, "f4")

    def network(kind, name, **attributes):
        own = {f"{k}:0": array for k, array in arrays.items() if k.startswith(f"{name}/")}
        return thing(kind, _name=name, _default_parameters=own, **attributes)

    def encoder(name):
        return thing(
            "Encoder", _name=name, model=network("Model", name, _max_std=2.0, _min_std=None)
        )

    points = [thing("PointEnv", _goal=np.float32([n, 1]), _max_episode_length=9) for n in range(3)]
    strategy = library.round_robin_strategy
    env = thing("MultiEnvWrapper", _task_envs=points, _mode="vanilla", _sample_strategy=strategy)
    algo = thing(
        "TEPPO",
        policy=network(
            "Policy", "policy", _hidden_nonlinearity=library.relu, _encoder=encoder("embedding")
        ),
        _inference=encoder("inference"),
        _baseline=network("GaussianMLPBaseline", "GaussianMLPBaseline", _output_nonlinearity=None),
        _optimizer=thing(
            "FirstOrderOptimizer", _learning_rate={"learning_rate": 0.005}, _batch_size=None
        ),
        inference_optimizer=thing(
            "FirstOrderOptimizer", _learning_rate={"learning_rate": thing("_Default")}
        ),
        _discount=np.float32(0.5),
        max_episode_length=9,
    )
    (tmp_path / "params.pkl").write_bytes(old_files.pickled({"algo": algo, "env": env}))
    run = tf_curiosity.import_weights("te_ppo", tmp_path, logdir=tmp_path / "run", **SHORT)

    assert_holds(run, arrays)
    found = settings_of(run)
    assert [task["goal"] for task in json.loads(found["tasks"])] == [[0, 1], [1, 1], [2, 1]]
    expected = {"env": "PointEnv-v0", "sample_strategy": "round_robin", "discount": 0.5}
    expected |= {"encoder.max_std": 2, "inference.min_std": 0, "policy.hidden_nonlinearity": "relu"}
    expected |= {"optimizer.learning_rate": 0.005, "optimizer.batch_size": 0}
    assert {name: found[name] for name in expected} == expected
    tf_curiosity.resume(run, n_epochs=1)


def test_a_preset_yields_to_the_file_and_the_file_to_a_flag(tmp_path):
    flags = {"config": "trpo_tiny", "discount": 0.5, "max_episode_length": 7}
    found = settings_of(tf_curiosity.import_weights("trpo", TRPO, logdir=tmp_path, **flags))
    assert (found["policy.hidden_sizes"], found["discount"]) == ((32, 32), 0.5)
    assert (found["max_episode_steps"], found["env"]) == (7, "CartPole-v1")


def changed(change):
    def write(path):
        arrays = variables_of("baselines_policy/ppo2_cartpole")
        return npz(path, {k: v for k, v in (arrays | change).items() if v is not None})

    return write


def cut(source):
    def write(path):
        path.write_bytes(source.read_bytes()[:-99])
        return path

    return write


def cut_checkpoint(path):
    data = checkpoint(path, variables_of("garage/ppo_gaussian")).with_suffix(".data-00000-of-00001")
    return cut(data)(data)


@pytest.mark.parametrize(
    ("algorithm", "weights", "flags", "named"),
    [
        ("ppo2", cut(PPO2), [], "cut short"),
        ("trpo", cut(TRPO), [], "cut short"),
        ("ppo", cut_checkpoint, [], "cut short"),
        ("actor_critic", cut(CASES / "actor_critic/snapshots/mlp_pendulum.pt"), [], "cut short"),
        ("ppo2", CASES / "baselines_policy/ppo2_cartpole.json", [], "is a text file"),
        ("ppo2", CASES / "none", [], "is no file"),
        ("ppo2", CASES / "garage/snapshots", [], "holds no model"),
        ("ppo2", CASES / "garage", [], "several models"),
        ("ddpg", TRPO, [], "is a model of trpo"),
        *(
            (name, PPO2, [], "no model of this algorithm")
            for name in ("rnd", "curiosity", "multi_head", "td3", "dqn", "te_ppo", "actor_critic")
        ),
        ("ppo2", PPO2, ["--env=tests.tasks:Noise-v0", '--env_kwargs={"shape":[4]}'], "pi/w in"),
        ("trpo", TRPO, ["--env=Pendulum-v1"], "lacks policy/dist_params"),
        ("ppo2", changed({"ppo2_model/pi/b": None}), [], "lacks ppo2_model/pi/b"),
        ("ppo2", changed({"ppo2_model/vf/b": np.zeros(2)}), [], "vf/b in"),
        ("ppo2", changed({"ppo2_model/vf/b": [np.nan]}), [], "not all finite"),
        ("ppo2", changed({"ppo2_model/vf/b/Adam": [0.0]}), [], "lacks ppo2_model/pi/w/Adam"),
        ("ppo2", changed({"global_step": 5}), [], "also holds global_step"),
        ("ppo2", PPO2, [f"--statistics={PPO2.with_suffix('.npz')}"], "lacks some of ob_mean"),
        ("ppo2", PPO2, ["--wieghts=x"], "no flag --wieghts"),
    ],
)
def test_a_file_that_does_not_fit_leaves_no_run(
    algorithm, weights, flags, named, refused, tmp_path
):
    weights = weights(tmp_path / "model") if callable(weights) else weights
    before = set(tmp_path.iterdir())
    arguments = f"--weights={weights}", f"--logdir={tmp_path}/new/run", "--env=CartPole-v1"
    assert named in refused("import", algorithm, *arguments, *flags)
    assert set(tmp_path.iterdir()) == before


def test_a_default_environment_that_does_not_fit_asks_for_the_right_one(refused, tmp_path):
    weights = npz(tmp_path / "model", variables_of("garage/ppo_gaussian"))
    assert "names no environment" in refused(
        "import", "ppo", f"--weights={weights}", f"--logdir={tmp_path}/run"
    )


def test_a_dropped_variable_is_named_and_a_run_is_never_replaced(tmp_path, capsys):
    flags = {"env": "CartPole-v1", "ignore": "global_*", "logdir": tmp_path / "run"}
    weights = changed({"global_step": 5})(tmp_path / "model")
    tf_curiosity.import_weights("ppo2", weights, **flags)
    assert "Left out: global_step" in capsys.readouterr().out
    with pytest.raises(tf_curiosity.UserError, match="already holds a run"):
        tf_curiosity.import_weights("ppo2", weights, **flags)


@pytest.mark.parametrize(
    ("algorithm", "weights", "named"),
    [
        ("rnd", "td3/run", "holds a run of tf-curiosity itself.*`tf-curiosity resume .*td3/run`"),
        ("td3", "td3/run/checkpoints", "holds a run.*resume .*td3/run`"),
        ("td3", "td3/run/checkpoints/step_000000000640.npz", "is a checkpoint.*resume .*td3/run`"),
        ("ppo2", "td3/export", "holds an export.*`tf-curiosity evaluate .*td3/export`"),
        ("dqn", "td3/export/variables/variables.index", "an export.*evaluate .*td3/export`"),
        ("ppo", "td3/export/saved_model.pb", "an export.*evaluate .*td3/export`"),
        ("curiosity", "CuriosityBonus.keras", "is a Keras model of tf-curiosity.*load_model"),
    ],
)
def test_our_own_files_are_named_with_their_use(algorithm, weights, named, refused, tmp_path):
    line = refused("import", algorithm, f"--weights={STORED / weights}", f"--logdir={tmp_path}")
    assert re.search(named, line)


def test_so_are_a_saved_bonus_and_a_checkpoint_without_its_run(refused, tmp_path):
    bonus = tf_curiosity.RndBonus(Box(0, 1, (2,)), Discrete(2))
    tf_curiosity.BonusTrainer(bonus).save(tmp_path / "bonus.npz")
    shutil.copy(next(STORED.glob("td3/run/checkpoints/*.npz")), tmp_path / "lone.npz")
    for name, named in ("bonus", "BonusTrainer.restore"), ("lone", "put it back in its run"):
        assert named in refused("import", "rnd", f"--weights={tmp_path}/{name}.npz")
