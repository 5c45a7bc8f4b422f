"""What curiosity's reference cases leave out: initial weights, statistics and Montezuma's rooms."""

import itertools
import math

import gymnasium
import numpy as np
import pytest

from tests.helpers import read_rows
from tests.parity.scripted import ScriptedIntegers, Spaces
from tf_curiosity.algorithms.curiosity import assembly
from tf_curiosity.algorithms.curiosity.columns import CuriosityColumns
from tf_curiosity.algorithms.curiosity.settings import CuriositySettings
from tf_curiosity.algorithms.curiosity.variable_names import original_variables
from tf_curiosity.envs.emulator import Emulator
from tf_curiosity.envs.environment import Episode
from tf_curiosity.features.options import FEATURE_SPACES
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.normaliser import FixedNormaliser
from tf_curiosity.training.collector import Collected
from tf_curiosity.training.on_policy import Seconds

ORIGINAL_COLUMNS = """
advmean advstd best_ext_ret epcount eplen eprew eprew_recent ev n_updates opt_approxkl opt_aux
opt_clipfrac opt_dyn_loss opt_ent opt_feat_var opt_pg opt_tot opt_vf rank recent_best_ext_ret
retmean retstd rew_mean tcount total_secs tps ups vpredmean vpredstd
"""


def is_normc(name):
    scope, layer = name.split("/")[0], name.split("/")[-2]
    if layer.startswith("conv") or scope == "dynamics_loss":
        return False
    return scope != "pixel_dynamics_loss" or layer in ("dense", "dense_9")


@pytest.mark.parametrize("feat_learning", FEATURE_SPACES)
def test_initial_weights(feat_learning):
    settings = CuriositySettings(feat_learning=feat_learning, hidsize=64, feat_dim=64)
    agent = assembly.build_agent(settings, Spaces((84, 84, 4), 4))
    kernels = []
    for name, variable in original_variables(agent, feat_learning).items():
        array = variable.numpy()
        if not name.endswith("kernel"):
            assert (array == name.endswith("scale")).all(), name
            continue
        kernels.append(array.ravel())
        if is_normc(name):
            np.testing.assert_allclose(np.linalg.norm(array, axis=0), 1, rtol=1e-5, err_msg=name)
            assert np.abs(array).max() > 1.9 * array.std(), name  # normal, and not uniform
        else:
            limit = math.sqrt(6 / (math.prod(array.shape[:-2]) * sum(array.shape[-2:])))
            assert 0.99 * limit < np.abs(array).max() <= 1.0001 * limit, name
    for one, other in itertools.combinations(kernels, 2):
        assert one.size != other.size or abs(np.corrcoef(one, other)[0, 1]) < 0.25


def test_the_log_has_the_originals_columns(unbroken):
    ours = set(read_rows(unbroken("curiosity_ragged_lake") / "progress.csv")[0])
    assert ours == {*ORIGINAL_COLUMNS.split(), "env_steps", "episode_return", "steps_per_second"}


@pytest.mark.parametrize("seed", range(3))
def test_a_vectors_elements_are_standardised_apart_by_the_first_observations_only(seed):
    samples = np.random.default_rng(seed).normal([5, -300, 0.1], [0.01, 40, 0], size=(500, 3))
    normaliser = FixedNormaliser(ObservationFormat(gymnasium.spaces.Box(-999, 999, (3,))), 300)
    for part in np.split(samples, [7, 290, 400]):
        normaliser.update(part)
    normalised = normaliser(samples[:300]).numpy()
    np.testing.assert_allclose(normalised.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(normalised.std(axis=0), [1, 1, 0], atol=1e-3)


def test_montezumas_episodes_report_their_rooms_and_positions():
    settings = CuriositySettings(env="MontezumaRevengeNoFrameskip-v4", max_episode_steps=60)
    env, emulator = settings.environment().make(seed=0), Emulator(settings.env, seed=0)
    env.noop_draws = ScriptedIntegers([3, 3])
    for actions in np.random.default_rng(0).integers(18, size=(2, 61)):
        env.reset()
        emulator.reset()
        places = set()
        for t, action in enumerate([0] * 3 + list(np.repeat(actions, 4))):
            emulator.act(action)
            if t > 3 and t % 4 == 2:
                places.add(tuple(emulator.ram()[[3, 42, 43]]))
        *unfinished, last = (env.step(action).episode for action in actions)
        assert not any(unfinished)
        assert last == (0, 61, [1], len(places))


def test_the_columns_about_rooms_are_of_the_latest_iteration_with_episodes():
    columns, seconds = CuriosityColumns(num_envs=1, nsteps=8, has_rooms=True), Seconds(1, 1, 1)
    later = [(9, Episode(0.0, 8, [1], 10)), (10, Episode(0.0, 1, [0, 2], 20))]
    for episodes in [(1, Episode(0.0, 1, [5], 50))], later, []:
        row = columns.row({}, Collected(None, episodes, 0), seconds)
    assert (row["visited_rooms"], row["pos_count"]) == ("[0;1;2]", 15)
