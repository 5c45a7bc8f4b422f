"""The readers of model files: what they give, and that no file makes them run code."""

import contextlib
import os
import pickle
import sys
import zipfile

import joblib
import numpy as np
import pytest

from tests.old_files import CASES, Call, pickled, thing
from tf_curiosity import UserError
from tf_curiosity.envs.registry import successor
from tf_curiosity.legacy.weights import read_weights

WRITERS = {
    **{
        f"pickle {n}": lambda path, value, n=n: path.write_bytes(pickle.dumps(value, n))
        for n in range(6)
    },
    **{
        f"joblib {n}": lambda path, value, n=n: joblib.dump(value, path, protocol=n) for n in (2, 5)
    },
}


@pytest.mark.parametrize("writer", WRITERS)
def test_any_array_of_numbers_comes_back(writer, tmp_path):
    rng, arrays = np.random.default_rng(0), {"scalar": np.float32(0.9)}
    for number in range(40):
        shape, dtype = rng.integers(1, 5, rng.integers(4)), rng.choice(["<f4", ">f8", "<i8", "u1"])
        arrays[f"x{number}"] = np.array(rng.random(shape) * 99, dtype, order=rng.choice(["C", "F"]))
    arrays["again"] = arrays["x0"]
    WRITERS[writer](tmp_path / "model", arrays)
    np.testing.assert_equal(read_weights(tmp_path / "model").arrays, arrays)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_that_tries_to_run_code_is_inert(writer, tmp_path):
    made, path = tmp_path / "made", tmp_path / "model"
    call = Call(os.mkdir, str(made))
    for contents in {"w": call}, {"algo": call}, call, {"w": np.array([call])}:
        WRITERS[writer](path, contents)
        with contextlib.suppress(UserError):
            assert all(array.dtype == object for array in read_weights(path).arrays.values())
        assert not made.exists()
    joblib.load(path)  # The file is no dud.
    assert made.exists()


def test_nor_does_an_npz_or_a_name_import_anything(tmp_path):
    np.savez(tmp_path / "m.npz", w=np.array([Call(os.mkdir, str(tmp_path / "made"))]))
    with pytest.raises(UserError, match="pickled objects"):
        read_weights(tmp_path / "m.npz")
    assert not (tmp_path / "made").exists()
    (tmp_path / "m").write_bytes(b"(dVw\ncthis\ns\ns.")
    assert list(read_weights(tmp_path / "m").arrays) == ["w"]
    assert "this" not in sys.modules
    env = thing("GymEnv", spec=thing("EnvSpec", id="this:CartPole-v1"))
    (tmp_path / "m").write_bytes(pickled({"algo": thing("PPO"), "env": env}))
    assert read_weights(tmp_path / "m").flags["env"] == "CartPole-v1"


@pytest.mark.parametrize(
    "name",
    [
        "garage/snapshots/trpo_cartpole.pkl",
        "actor_critic/snapshots/mlp_pendulum.pt",
        "baselines_policy/ppo2_cartpole.joblib",
    ],
)
def test_a_cut_is_always_refused_and_other_damage_never_crashes(name, tmp_path):
    whole, path, rng = (CASES / name).read_bytes(), tmp_path / "model", np.random.default_rng(0)
    for place in rng.integers(1, len(whole), size=30):
        path.write_bytes(whole[:place])
        with pytest.raises(UserError, match="cut short"):
            read_weights(path)
        path.write_bytes(whole[: place % 3000] + rng.bytes(1) + whole[place % 3000 + 1 :])
        with contextlib.suppress(UserError):
            read_weights(path)


@pytest.mark.parametrize(("mean", "found"), [(0.0, []), (0.5, ["obs_mean", "obs_var"])])
def test_only_statistics_that_were_ever_updated_count(mean, found, tmp_path):
    env = thing(
        "NormalizedEnv", _normalize_obs=True, _obs_mean=np.full(2, mean), _obs_var=np.ones(2)
    )
    algo = thing("PPO", _sampler=thing("Sampler", _envs=[env]))
    (tmp_path / "m").write_bytes(pickled({"algo": algo, "env": env}))
    assert list(read_weights(tmp_path / "m").arrays) == found


def test_huge_declared_arrays_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.npz", "w") as archive, archive.open("w.npy", "w") as entry:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(entry, header)
    (tmp_path / "m.pkl").write_bytes(b"\x80\x05\x96" + (10**10).to_bytes(8, "little"))
    for name in "m.npz", "m.pkl":
        with pytest.raises(UserError, match="cut short"):
            read_weights(tmp_path / name)


@pytest.mark.parametrize(
    ("old", "today"),
    [("Pendulum-v0", "Pendulum-v1"), ("Hopper-v2", "Hopper-v4"), ("CartPole-v0",) * 2, ("x",) * 2],
)
def test_a_retired_id_gives_way_to_the_next(old, today):
    assert successor(old) == today
