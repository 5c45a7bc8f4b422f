"""Each form of a PyTorch file is read, and a whole file of another form is named."""

import os
import tarfile
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest
import tensorflow as tf

from tests.old_files import TORCH_FORMS, Call, library, pickled, thing, write_torch
from tf_curiosity import UserError
from tf_curiosity.legacy.weights import read_npz, read_weights


def small_model(dtype="f4"):
    rng, names = np.random.default_rng(0), ("a_fc1.weight", "v_fc3.weight", "top", "a.b.bias")
    arrays = {name: rng.random((2, 3, 4)).astype(dtype) for name in names}
    return arrays | {f"obs_filter.{name}": rng.random(3) for name in ("count", "sum", "sum_sqr")}


@pytest.mark.parametrize("form", TORCH_FORMS)
@pytest.mark.parametrize("whole", [False, True])
def test_each_pytorchs_views_and_filters_come_back(form, whole, tmp_path):
    arrays = small_model()
    for around in lambda x: x, lambda x: [x, None], lambda x: {"epoch": 3, "model": x}:
        saved = read_weights(write_torch(tmp_path / "m", arrays, form, whole, around))
        np.testing.assert_equal(saved.arrays, arrays)
    assert saved.unread == "its entry 'epoch'"


def test_pytorchs_short_floats_come_back(tmp_path):
    arrays = small_model("f2")
    bfloat16 = {"top": np.uint16([0x3FC0, 0xC020])}
    saved = read_weights(write_torch(tmp_path / "m", arrays | bfloat16, "2.0"))
    np.testing.assert_equal(saved.arrays, arrays | {"top": [1.5, -2.5]})


def holding(contents):
    return lambda path: path.write_bytes(contents)


def zipped(*names):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for name in names:
                archive.writestr(name, "{}")

    return write


def tarred(path):
    with tarfile.open(path, "w") as archive:
        archive.add(__file__, "model")


def saved_by(save):
    def write(path):
        with path.open("wb") as file:
            save(file)

    return write


def torchs(arrays, **options):
    return lambda path: write_torch(path, arrays, **options)


OTHER_FORMS = {
    "is empty": holding(b""),
    "is a text file": holding(b"step,return\n1,2\n"),
    "is of an unknown format": holding(b"\xff\xd8\xff\xe0"),
    "is a Git LFS pointer": holding(b"version https://git-lfs.github.com/spec/v1\n"),
    "is a web page": holding(b"\n<!DOCTYPE html>"),
    "is an HDF5 file": holding(b"\x89HDF\r\n\x1a\n"),
    "is a safetensors file": holding(b'\x80\x02\0\0\0\0\0\0{"w":'),
    "is a TFLite model": holding(b"\x1c\0\0\0TFL3"),
    "is a tar archive": tarred,
    "is compressed": lambda path: joblib.dump({"w": np.ones(2)}, path, compress=3),
    "holds an array that is not of numbers": lambda path: joblib.dump({"w": np.array([{}])}, path),
    "is one NumPy array": saved_by(lambda file: np.save(file, np.ones(2))),
    "holds pickled objects": saved_by(lambda file: np.savez(file, w=np.array([{}]))),
    "is a zip archive of notes.txt": zipped("notes.txt"),
    "is a model of Stable-Baselines": zipped("data", "policy.pth", "_stable_baselines3_version"),
    "is a TorchScript archive": zipped("m/data.pkl", "m/constants.pkl"),
    "is a Keras model,": zipped("config.json", "model.weights.h5"),
    "is a pickled Policy": holding(pickled(thing("Policy"))),
    "is a pickled list": holding(pickled([np.ones(2)])),
    "is a plain pickle of PyTorch": holding(pickled({"w": Call(library._rebuild_tensor_v2)})),
    "is a snapshot in another layout": holding(
        pickled({"algo": thing("PPO", policy=thing("P", _default_parameters=3))})
    ),
    "is a PyTorch file that holds no actor-critic, but fc.bias": torchs({"fc.bias": np.ones(2)}),
    "holds tensors of a special type": torchs(small_model("i1")),
    "is a PyTorch actor-critic with a GRU": torchs(
        small_model() | {"base.gru.bias_ih": np.ones(2)}
    ),
    r"is a PyTorch actor-critic with layers .*ELU": torchs(
        small_model(), between={"actor.1": "ELU"}
    ),
}


@pytest.mark.parametrize("named", OTHER_FORMS)
def test_a_whole_file_of_another_form_is_named_and_not_called_damaged(named, tmp_path):
    OTHER_FORMS[named](tmp_path / "m")
    with pytest.raises(UserError, match=f"/m {named}") as refusal:
        read_weights(tmp_path / "m")
    assert "damaged" not in str(refusal.value)


def test_nor_are_other_checkpoints_and_statistics(tmp_path):
    prefix = Path(tf.train.Checkpoint(w=tf.Variable(1.0)).write(str(tmp_path / "m")))
    with pytest.raises(UserError, match="holds TensorFlow 2's objects"):
        read_weights(prefix)
    next(tmp_path.glob("m.data-*")).unlink()
    with pytest.raises(UserError, match=r"lacks its m\.data"):
        read_weights(prefix)
    (tmp_path / "m.pkl").write_bytes(pickled({}))
    with pytest.raises(UserError, match=r"is no \.npz"):
        read_npz(tmp_path / "m.pkl")


@pytest.mark.parametrize("form", ["1.0", "2.0"])
def test_a_pytorch_file_that_tries_to_run_code_is_inert(form, tmp_path):
    arrays, call = small_model(), Call(os.mkdir, str(tmp_path / "made"))
    saved = read_weights(write_torch(tmp_path / "m", arrays, form, around=lambda x: [x, call]))
    assert (saved.unread, (tmp_path / "made").exists()) == ("its entry 1", False)


def test_damage_inside_a_pytorch_archive_is_found(tmp_path):
    arrays = small_model()
    whole = write_torch(tmp_path / "m", arrays, "2.0").read_bytes()
    for broken in whole[:-30], whole.replace(arrays["top"].ravel("F")[:1].tobytes(), b"\0" * 4):
        (tmp_path / "m").write_bytes(broken)
        with pytest.raises(UserError, match="cut short or damaged"):
            read_weights(tmp_path / "m")
