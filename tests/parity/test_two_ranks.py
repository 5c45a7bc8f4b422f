"""The cases that the original ran on two MPI ranks, on two processes that open no port."""

import functools

import numpy as np
import psutil
import pytest

from tests.parity.case import Case, case_paths
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.process.ranks import ranks
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.training.distributed.launching import on_ranks

POOLED = "filter_mean", "filter_var", "filter_count", "ob_mean", "ob_var", "ob_count"


def rows_by_rank(case):
    """The case's minibatch m is rank 0's slice m, and then rank 1's."""
    rows = np.arange(case.settings["nenvs"]).reshape(case.settings["nminibatches"], 2, -1)
    return rows.swapaxes(0, 1).reshape(2, -1)


class OneRank(Case):
    def __init__(self, path):
        super().__init__(path)
        self._rows = rows_by_rank(self)[ranks().index]
        self.settings = self.settings | {"nenvs": len(self._rows)}

    def __getitem__(self, name):
        whole = super().__getitem__(name)
        if name == "mask_u":
            return whole.reshape(*whole.shape[:2], 2, -1)[:, :, ranks().index]
        return whole[:, self._rows] if name == "warmup" else whole[self._rows]


def replay(path):
    from tests.parity.replay_rnd import rnd_iteration  # after TensorFlow has been set up

    outputs = rnd_iteration(OneRank(path))
    assert [each for each in psutil.Process().net_connections("all") if each.laddr] == []
    return ranks().gather({name: np.asarray(value) for name, value in outputs.items()})


@pytest.mark.parametrize(
    "path", [p for p in case_paths() if "two_ranks" in p.stem], ids=lambda p: f"rnd/{p.stem}"
)
def test_on_two_processes(path, tmp_path):
    job, case = functools.partial(replay, path), Case(path)
    outputs, others = on_ranks(RndSettings(num_ranks=2), RunFolder(tmp_path), job)
    for name, other in others.items():
        if "/rollout/" in name and not name.endswith(POOLED):
            order = np.argsort(rows_by_rank(case), axis=None)
            outputs[name] = np.concatenate([outputs[name], other])[order]
        else:
            np.testing.assert_array_equal(outputs[name], other, err_msg=name)
    case.compare(outputs)
