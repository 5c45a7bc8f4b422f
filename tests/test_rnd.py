"""What RND's reference cases leave out: initial weights, and the columns about episodes."""

import functools
import itertools
import math

import numpy as np
import pytest

from tests.helpers import read_rows, slow, tiny_loop
from tests.parity.scripted import Spaces
from tf_curiosity.algorithms.rnd import assembly
from tf_curiosity.algorithms.rnd.columns import RndColumns
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.algorithms.rnd.variable_names import original_variables
from tf_curiosity.envs.emulator import Emulator
from tf_curiosity.envs.environment import Episode
from tf_curiosity.envs.rnd_atari import legacy_gym_generator
from tf_curiosity.training.collector import Collected
from tf_curiosity.training.on_policy import Seconds

GAINS = {
    "fc2val": 0.1,
    "fc2act": 0.1,
    "pd": 0.01,
    "vf_int": 0.01,
    "vf_ext": 0.01,
    "mr": 1,
    "htil": 1,
}
ORIGINAL_COLUMNS = """
advmean advstd best_ret epcount eprew ev_ext ev_int mem_available n_rooms n_updates opt_approxkl
opt_auxloss opt_clipfrac opt_ent opt_featvar opt_gradnorm opt_maxfeat opt_maxkl opt_pg opt_tot
opt_vf reset_counter retextmean retextstd retintmean retintstd rewintmax_norm rewintmax_unnorm
rewintmean_norm rewintmean_unnorm rewintstd_unnorm rooms tcount time_elapsed tps vpredextmean
vpredextstd vpredintmean vpredintstd wait_policy_inference wait_step wait_update eplen eprooms
rewtotal
"""


@functools.cache
def initial_weights(policy, seed=0):
    settings = RndSettings(policy=policy, seed=seed, rec_gate_init=0.5)
    agent = assembly.build_agent(settings, Spaces((84, 84, 4), 18))
    return {name: variable.numpy() for name, variable in original_variables(agent).items()}


@pytest.mark.parametrize("policy", ["cnn", "rnn"])
def test_kernels_start_orthogonal_with_their_gains(policy):
    for name, array in initial_weights(policy).items():
        *_, layer, kind = name.split("/")
        if kind == "b":
            assert (array == (0.5 if layer == "mr" else 0)).all(), name
        else:
            matrix = array.reshape(-1, array.shape[-1])
            singular_values = np.linalg.svd(matrix, compute_uv=False)
            np.testing.assert_allclose(singular_values, GAINS.get(layer, math.sqrt(2)), rtol=1e-4)


def test_no_two_kernels_start_alike_within_or_across_seeds():
    kernels = [
        (name, array.ravel())
        for seed in (0, 1)
        for name, array in initial_weights("cnn", seed).items()
        if name.endswith("/w")
    ]
    for (name, one), (other_name, other) in itertools.combinations(kernels, 2):
        if one.size == other.size:
            assert abs(np.corrcoef(one, other)[0, 1]) < 0.25, (name, other_name)


@pytest.mark.parametrize(("policy", "size"), [("cnn", 1_223_156), ("rnn", 1_227_444)])
def test_the_originals_numbers_of_parameters(policy, size):
    sizes = {name: array.size for name, array in initial_weights(policy).items()}
    assert sum(n for name, n in sizes.items() if "/pol/" in name) == size
    assert sum(n for name, n in sizes.items() if "_pred/" in name) == 2_203_296
    assert sum(sizes.values()) == size + 2_203_296 + 1_677_984


def test_the_log_has_the_originals_columns(unbroken):
    ours = set(read_rows(unbroken("rnd") / "progress.csv")[0])
    assert ours == {*ORIGINAL_COLUMNS.split(), "env_steps", "episode_return", "steps_per_second"}


def tally(settings, env, actions):
    """An environment's episodes, counted on a bare emulator: (last step, return, length, rooms)."""
    seed = 10_000 * settings.seed + env
    emulator, draws = Emulator(settings.env, seed), legacy_gym_generator(seed)
    emulator.reset()
    score, frames, length, rooms, executed = 0, 0, 0, set(), 0
    for t, action in enumerate(actions):
        for _ in range(4):
            executed = executed if draws.uniform() < 0.25 else action
            score, frames = score + emulator.act(executed), frames + 1
            if done := emulator.game_over() or frames == 4 * settings.max_episode_steps:
                break
        length += 1
        rooms.add(int(emulator.ram()[1]) if "Pitfall" in settings.env else 0)
        if done:
            yield t, score, length, rooms
            emulator.reset()
            score, frames, length, rooms, executed = 0, 0, 0, set(), 0


class Replay:
    """In place of a learner: keeps the actions, and learns nothing."""

    def __init__(self):
        self.actions = []

    def update(self, rollout, rng):
        self.actions.append(rollout.actions)
        return {}


# Pitfall has rooms and large penalties; Breakout's games end before and at the time limit. Both
# limits first fall in a rollout's last two steps.
@pytest.mark.parametrize(
    ("game", "limit"), [("Pitfall", 319), pytest.param("Breakout", 160, marks=pytest.mark.slow)]
)
def test_episode_columns_match_an_independent_tally(game, limit):
    settings = RndSettings(
        env=f"{game}NoFrameskip-v4",
        seed=2,
        max_episode_steps=limit,
        num_env=4,
        nsteps=80,
        policy="cnn",
        policy_size="small",
        warmup_steps=0,
    )
    agent = assembly.build_agent(settings, settings.environment().make(0))
    with assembly.open_loop(settings, agent) as loop:
        loop.learner = Replay()
        list(loop.warm_up())
        iterations = [loop.iterate() for _ in range(10)]
    actions = np.concatenate(loop.learner.actions, axis=1)
    episodes = [each for env in range(4) for each in tally(settings, env, actions[env])]
    episodes.sort(key=lambda episode: episode[0])

    assert [each for iteration in iterations for each in iteration.episodes] == [
        (4 * (t + 1), Episode(score, length, sorted(rooms))) for t, score, length, rooms in episodes
    ]
    _, scores, lengths, visited = zip(*episodes, strict=True)
    assert any(scores)
    assert limit in lengths
    assert max(map(len, visited)) > 1 if game == "Pitfall" else min(lengths) < limit

    for i, (_, row, _) in enumerate(iterations, start=1):
        counted = [episode for episode in episodes if episode[0] < 80 * i - 2]
        assert row["epcount"] == len(counted)
        if not counted:
            assert math.isnan(row["eprew"])
            assert (row["best_ret"], row["rooms"], row["eplen"]) == (-math.inf, "[]", None)
            continue
        _, scores, lengths, visited = zip(*counted, strict=True)
        rooms = sorted(set().union(*visited))
        assert row["eprew"] == pytest.approx(np.mean(scores))
        assert row["eplen"] == pytest.approx(np.mean(lengths))
        assert row["eprooms"] == pytest.approx(np.mean([len(each) for each in visited]))
        assert (row["tcount"], row["rewtotal"]) == (sum(lengths), sum(scores))
        assert (row["best_ret"], row["n_rooms"]) == (max(scores), len(rooms))
        assert row["rooms"] == str(rooms).replace(", ", ";")


def test_means_cover_the_last_hundred_episodes():
    episodes = [(1, Episode(float(score), 1, [0])) for score in range(150)]
    row = RndColumns(num_envs=1, nsteps=8).row({}, Collected(None, episodes, 0), Seconds(1, 1, 1))
    assert (row["eprew"], row["epcount"], row["rewtotal"]) == (99.5, 150, 149 * 75)


def advantages_trained_on(algorithm, **flags):
    """Those of the first rollout, as the optimiser's steps get them, and its row of the log."""
    seen = []

    def step(minibatch):
        seen.append(minibatch.advantages)
        return {}

    with tiny_loop(algorithm, policy="cnn", nepochs=1, warmup_steps=0, **flags) as (_, loop):
        loop.learner.step, loop.learner.diagnostics = step, lambda _: {}
        row = loop.iterate().row
    return np.concatenate(seen), row


@pytest.mark.parametrize("algorithm", ["rnd", *slow("multi_head", "bottleneck", "action_balance")])
def test_norm_adv_standardises_the_whole_rollout_but_not_the_log(algorithm):
    plain, _ = advantages_trained_on(algorithm)
    found, row = advantages_trained_on(algorithm, norm_adv=1)
    np.testing.assert_allclose(found, (plain - plain.mean()) / plain.std(), atol=1e-5)
    np.testing.assert_allclose([row["advmean"], row["advstd"]], [plain.mean(), plain.std()], 1e-5)
    assert abs(plain.mean()) > 0.1


@pytest.mark.parametrize(
    ("algorithm", "flags", "fitted"),
    [
        ("rnd", {"int_coeff": 0, "norm_adv": 1}, False),
        ("rnd", {"int_coeff": 0}, True),  # the paper's baseline
        *slow(
            ("rnd", {"norm_adv": 1}, True), ("multi_head", {"int_coeff": 0, "norm_adv": 1}, True)
        ),
    ],
)
def test_only_a_fair_control_leaves_the_bonuss_value_unlearnt(algorithm, flags, fitted):
    with tiny_loop(algorithm, policy="cnn", warmup_steps=0, **flags) as (agent, loop):
        loop.iterate()
    policy = getattr(agent.policy, "agents", [agent.policy])[0]
    # Biases start at 0.
    assert policy.value_ext.bias.numpy().any()
    assert policy.value_int.bias.numpy().any() == fitted
