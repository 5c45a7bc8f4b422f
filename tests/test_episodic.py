"""What the reference cases leave open in garage's on-policy algorithms."""

import math

import numpy as np
import pytest
import tensorflow as tf

import tf_curiosity
from tests.helpers import assert_same_run, read_rows, tiny_loop, tiny_settings, warnings_of, weights
from tf_curiosity import UserError, garage
from tf_curiosity.learners.padding import Minibatch, cells_of, discounted, table
from tf_curiosity.maths.discounting import discounted_sums
from tf_curiosity.runs.folder import RunFolder

seeds = pytest.mark.parametrize("seed", range(3))
GOALS = [{"goal": [0, 1]}, {"goal": [0, 2]}, {"goal": [0, 3]}]
POINTS = {"env": "PointEnv-v0", "tasks": GOALS, "sample_strategy": "round_robin"}


def random_paths(rng, horizon):
    return [{"rewards": rng.normal(size=n)} for n in rng.integers(1, horizon + 1, size=6)]


@seeds
def test_tables_and_cells_stand_for_the_padded_batch(seed):
    rng = np.random.default_rng(seed)
    paths, chosen = random_paths(rng, 7), rng.permutation(6)[:4]
    padded = np.array([np.pad(p["rewards"], (0, 7 - len(p["rewards"]))) for p in paths])[chosen]
    rewards = table(np.concatenate([path["rewards"] for path in paths])).astype("f")
    batch = Minibatch(tf.constant(cells_of(paths, 7)[chosen]), {"x": rewards})

    rows = batch.tables["x"]
    assert len(rows) == 1 + np.count_nonzero(padded)
    np.testing.assert_allclose(batch.spread(rows), padded, rtol=1e-6)
    np.testing.assert_equal(batch.real(batch.spread(rows)).numpy(), rows[1:].numpy())
    assert float(batch.mean_of_cells(tf.exp(rows))) == pytest.approx(np.exp(padded).mean())


@seeds
@pytest.mark.parametrize("discount", [0, 0.9, 1])
def test_discounting_and_its_gradient_are_those_of_the_matrix(seed, discount):
    values, upstream = np.random.default_rng(seed).normal(size=(2, 3, 9))
    matrix = np.tril(discount ** np.abs(np.subtract.outer(range(9), range(9))))
    np.testing.assert_allclose(discounted_sums(values, discount), values @ matrix, atol=1e-12)
    with tf.GradientTape() as tape:
        tape.watch(grid := tf.constant(values))
        total = tf.reduce_sum(upstream * discounted(grid, discount))
    np.testing.assert_allclose(tape.gradient(total, grid), upstream @ matrix.T, atol=1e-12)


def test_a_batch_ends_with_the_episode_that_fills_it_and_wastes_no_step():
    with tiny_loop("vpg", n_envs=4, batch_size=100) as (_, loop):
        for seed in range(20):
            before, batch = loop.sampler.env_steps, loop.sampler.sample(np.random.default_rng(seed))
            lengths = [len(path["rewards"]) for path in batch.paths]
            assert sum(lengths[:-1]) < 100 <= sum(lengths) == loop.sampler.env_steps - before
            assert sorted(lengths) == sorted(episode.length for _, episode in batch.episodes)
            assert [each.terminal for each in batch.performances] == [n < 25 for n in lengths]


def test_a_path_pairs_each_observation_with_its_action_and_reward():
    flags = {"env": "tests.tasks:Counting-v0", "max_episode_length": 0, "batch_size": 12}
    flags["env_kwargs"] = {"max_episode_length": 3}
    with tiny_loop("vpg", n_envs=2, normalize=1, scale_reward=2, **flags) as (_, loop):
        paths = loop.sampler.sample(np.random.default_rng(0)).paths
    for episode, path in zip([1, 1, 2, 2], paths, strict=True):
        np.testing.assert_equal(path["observations"], [[episode, step] for step in range(3)])
        expected = 100 * episode + np.arange(1, 4) + path["actions"] / 2
        np.testing.assert_equal(path["rewards"], 2 * expected)


@pytest.mark.parametrize(("form", "labels"), [("own", "0120120"), ("previous", "0012012")])
def test_the_forms_of_the_task_label(form, labels):
    with tiny_loop("te_ppo", **POINTS, task_label=form, batch_size=175) as (_, loop):
        paths = loop.sampler.sample(np.random.default_rng(0)).paths
    for task, label, path in zip([0, 1, 2, 0, 1, 2, 0], labels, paths, strict=False):
        np.testing.assert_equal(path["observations"][0], [0, 0, task + 1, *np.eye(3)[task]])
        assert (path["tasks"] == np.eye(3)[int(label)]).all()
        assert not np.ptp(path["latents"], axis=0).any()
    assert len({tuple(path["latents"][0]) for path in paths}) == len(paths) >= 7


@pytest.mark.parametrize(("form", "is_likely"), [("drawn", True), ("mean", False)])
def test_a_narrow_policy_finds_its_own_actions_likely_only_at_the_drawn_latent(form, is_likely):
    flags = {"policy.init_std": 0.01, "policy_latent": form, "batch_size": 400}
    with tiny_loop("te_ppo", **POINTS, **flags) as (_, loop):
        paths = loop.sampler.sample(np.random.default_rng(0)).paths
        _, tables = loop.learner.pad(paths)
    entropy = 2 * math.log(0.01 * math.sqrt(2 * math.pi * math.e))  # of the two actions
    assert (-np.mean(tables["old_log_prob"][1:]) == pytest.approx(entropy, abs=0.2)) == is_likely


def test_tasks_are_drawn_uniformly_by_default():
    env = tiny_settings("te_ppo", tasks=GOALS, mode="vanilla").environment().make(0)
    distances = [env.reset()[2] for _ in range(600)]
    assert np.unique(distances, return_counts=True)[1] == pytest.approx([200] * 3, abs=40)
    assert np.mean(np.diff(distances) == 0) == pytest.approx(1 / 3, abs=0.07)


@pytest.mark.parametrize("parameterization", ["exp", "softplus"])
@pytest.mark.parametrize("mode", [{}, {"adaptive_std": True}, {"std_share_network": True}])
def test_every_spread_starts_at_init_std_within_its_limits(mode, parameterization):
    spec = garage.PointEnv().spec
    for limits, expected in ({}, 0.3), ({"max_std": 0.2}, 0.2), ({"min_std": 0.4}, 0.4):
        options = {"init_std": 0.3, "std_parameterization": parameterization} | mode | limits
        std = garage.GaussianMLPPolicy(spec, hidden_sizes=(), **options)(tf.zeros((1, 3))).stddev()
        np.testing.assert_allclose(std, [[expected] * 2], rtol=1e-5)


POLICY = ["LossBefore", "LossAfter", "dLoss", "KLBefore", "KL"]
EVALUATION = ["Iteration", "NumEpisodes", "AverageReturn", "AverageDiscountedReturn", "StdReturn"]
EVALUATION += ["MaxReturn", "MinReturn", "TerminationRate"]
OF_TASKS = [f"{name}/t={k}" for name in ("EpisodeLength", "TerminationRate") for k in range(3)]
COLUMNS = {
    "ppo": {
        "CategoricalMLPPolicy/": [*POLICY, "Entropy", "Perplexity"],
        "": ["Extras/EpisodeRewardMean", "LinearFeatureBaseline/ExplainedVariance"],
    },
    "reps": {
        "CategoricalMLPPolicy/": POLICY,
        "": ["Extras/EpisodeRewardMean", "EtaBefore", "EtaAfter", "DualBefore", "DualAfter"],
    },
    "te_ppo": {
        "GaussianMLPTaskEmbeddingPolicy/": [*POLICY, "Entropy", "EntRewards", "EntReturns"],
        "GaussianMLPTaskEmbeddingPolicy/Encoder/": ["KLBefore", "KL", "Entropy"],
        "Inference/": ["Loss", "dLoss", "CrossEntropy", "RMSE", "RRSE"],
        "Tasks/": OF_TASKS,
        "": ["Evaluation/SuccessRate", "LinearFeatureBaseline/ExplainedVariance"],
    },
}


@pytest.mark.parametrize("variant", COLUMNS)
def test_the_log_has_garages_columns(variant, unbroken):
    groups = COLUMNS[variant] | {"Evaluation/": EVALUATION}
    own = {prefix + name for prefix, names in groups.items() for name in names}
    rows = read_rows(unbroken(variant) / "progress.csv")
    assert set(rows[0]) == {
        "env_steps",
        "episode_return",
        "steps_per_second",
        "TotalEnvSteps",
        *own,
    }
    assert all(math.isfinite(float(rows[-1][name])) for name in own if "Tasks/" not in name)
    assert [int(row["Evaluation/Iteration"]) for row in rows] == list(range(len(rows)))


def test_checkpoints_hold_the_dual_variables_and_the_penalty(unbroken):
    def learner(variant):
        return RunFolder(unbroken(variant)).snapshot(None)["loop"]["learner"]

    eta = float(read_rows(unbroken("reps") / "progress.csv")[-1]["EtaAfter"])
    assert learner("reps")["dual_variables"][0] == eta != 15
    assert learner("trpo_soft")["optimizer"]["penalty"] != 1


def test_settings_without_effect_are_named():
    assert "--gae_lambda has no effect" in warnings_of("reps", gae_lambda=0.5)
    assert "padding" in warnings_of("reps", max_episode_length=501)
    assert not warnings_of("te_ppo")


def test_evaluate_refuses_arguments_that_the_tasks_would_override(unbroken, refused):
    assert "'goal'" in refused("evaluate", unbroken("te_ppo"), '--env_kwargs={"goal": [4, 4]}')


def test_a_script_opens_a_run_of_the_command_line(unbroken, tmp_path):
    env = garage.GymEnv("CartPole-v1")
    assert env.spec.max_episode_length == 500
    policy = garage.CategoricalMLPPolicy(env.spec, hidden_sizes=(8,), layer_normalization=False)
    baseline, trainer = garage.LinearFeatureBaseline(env.spec), garage.Trainer(unbroken("vpg"))
    trainer.setup(garage.VPG(env.spec, policy, baseline, n_envs=3, max_episode_length=25), env)
    trainer.export(tmp_path / "export")
    np.testing.assert_equal(
        policy.get_weights()[-1], weights(unbroken("vpg"))["policy/mlp/output/bias"]
    )


def npo(activation="relu"):
    env = garage.GymEnv("CartPole-v1", max_episode_length=15)
    policy = garage.CategoricalMLPPolicy(
        env.spec, name="pi", hidden_sizes=[4], hidden_nonlinearity=activation
    )
    arguments = {"batch_size": None, "max_optimization_epochs": 2}
    baseline = garage.ContinuousMLPBaseline(
        env.spec, hidden_sizes=(), optimizer=garage.FirstOrderOptimizer, optimizer_args=arguments
    )
    return garage.NPO(env.spec, policy, baseline, optimizer_args=arguments), env


def tenpo():
    points = [garage.PointEnv(**goal, max_episode_length=6) for goal in GOALS]
    env = garage.MultiEnvWrapper(points, "round_robin", mode="vanilla")
    spec = garage.TENPO.get_encoder_spec(env.task_space, 2)
    encoder = garage.GaussianMLPEncoder(spec, name="embedding", hidden_sizes=(4,), min_std=None)
    inference = garage.GaussianMLPEncoder(garage.TENPO.get_infer_spec(env.spec, 2, 3))
    policy = garage.GaussianMLPTaskEmbeddingPolicy(env.spec, encoder, name="pi")
    baseline = garage.LinearMultiFeatureBaseline(env.spec, ["observations", "tasks", "latents"])
    options = {"optimizer_args": {"max_opt_itr": 2}, "stop_ce_gradient": True}
    return garage.TENPO(env.spec, policy, baseline, inference=inference, **options), env


def trainer_of(build, logdir, *arguments):
    garage.set_seed(1)
    trainer = garage.Trainer(logdir)
    trainer.setup(*build(*arguments))
    return trainer


@pytest.mark.parametrize("build", [npo, pytest.param(tenpo, marks=pytest.mark.slow)])
def test_a_scripts_run_goes_on_from_the_command_line(build, tmp_path):
    whole = trainer_of(build, tmp_path / "whole").train(n_epochs=3, batch_size=30)
    assert len(rows := read_rows(whole / "progress.csv")) == 3
    assert float(rows[-1]["pi/KL"]) > 0
    run = trainer_of(build, tmp_path / "run").train(n_epochs=1, batch_size=30)
    assert_same_run(tf_curiosity.resume(run, n_epochs=3), whole)


@pytest.mark.slow
def test_a_policy_that_no_flags_describe_goes_on_from_its_script(tmp_path, refused):
    whole = trainer_of(npo, tmp_path / "whole", tf.sin).train(n_epochs=2, batch_size=30)
    run = trainer_of(npo, tmp_path / "run", tf.sin).train(n_epochs=1, batch_size=30)
    assert "Trainer" in refused("resume", run, "--n_epochs=2")
    assert_same_run(trainer_of(npo, run, tf.sin).resume(n_epochs=2), whole)


def test_mistakes_in_a_script_are_named(tmp_path):
    cart, point = garage.GymEnv("CartPole-v1"), garage.PointEnv(max_episode_length=5)
    policy, baseline = (
        garage.GaussianMLPPolicy(point.spec),
        garage.LinearFeatureBaseline(point.spec),
    )

    def train(algo, env):
        trainer = garage.Trainer(tmp_path / "run")
        trainer.setup(algo, env)
        trainer.train(1, 10)

    for words, mistake in {
        "use CategoricalMLPPolicy": lambda: garage.GaussianMLPPolicy(cart.spec),
        "give a Baseline": lambda: garage.PPO(point.spec, policy, None),
        "environment's spec": lambda: train(garage.PPO(cart.spec, policy, baseline), cart),
        "no option of": lambda: train(
            garage.TRPO(point.spec, policy, baseline, optimizer_args={"batch_size": 4}), point
        ),
        "one `normalize`": lambda: garage.MultiEnvWrapper([point, garage.normalize(point)]),
    }.items():
        with pytest.raises(UserError, match=words):
            mistake()
    assert not (tmp_path / "run").exists()
