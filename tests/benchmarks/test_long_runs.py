"""The scripts that docs/results.md names for its long runs, at small sizes."""

import sys

import numpy as np
import pytest

import tf_curiosity
from tests.helpers import SMALL_RND, assert_same_run, made_up_run, read_rows


def test_a_thinned_log_keeps_its_last_row(printed, tmp_path):
    made_up_run(tmp_path / "runs/seed=0", range(1001))
    printed("long_runs", "hopper", tmp_path / "runs")
    rows = read_rows(tmp_path / "benchmarks/logs/hopper/seed=0.csv")
    assert [float(row["episode_return"]) for row in rows] == list(range(0, 1001, 10))
    assert (tmp_path / "docs/hopper.png").exists()


def test_a_folder_without_runs_is_refused(printed, tmp_path, capfd):
    with pytest.raises(SystemExit):
        printed("long_runs", "hopper", tmp_path / "typo")
    assert "typo holds no run" in capfd.readouterr().err


def test_the_watcher_logs_memory_and_passes_on_the_status(script, tmp_path, monkeypatch):
    watcher, log = script("watch_memory"), tmp_path / "memory.csv"
    monkeypatch.setattr(watcher, "PERIOD", 0.05)
    wait = f"while len(open({str(log)!r}).readlines()) < 3: pass\nraise SystemExit(3)"
    monkeypatch.setattr("sys.argv", ["watch_memory.py", str(log), sys.executable, "-c", wait])
    assert watcher.main() == 3
    assert max(float(row["megabytes"]) for row in read_rows(log)) > 0


def test_random_play_is_mapped_in_the_first_room(printed, tmp_path):
    printed("montezuma", "random", "--steps=2000", LOGS=tmp_path / "logs")
    assert "Random play, 2,000 steps. By room: {1: 2000}" in printed("montezuma", "draw")
    assert (tmp_path / "docs/montezuma.png").exists()


@pytest.mark.slow
def test_mapping_montezuma_counts_every_step_and_changes_no_weight(script, tmp_path, monkeypatch):
    montezuma = script("montezuma")
    monkeypatch.setattr(montezuma, "FLAGS", montezuma.FLAGS | SMALL_RND)
    for steps in 32, 64, 64:  # The second call resumes, and the third has nothing to do.
        montezuma.train("rnd", tmp_path / "mapped", steps)
    with pytest.raises(SystemExit, match="not a run of control"):
        montezuma.train("control", tmp_path / "mapped", 96)
    flags = montezuma.FLAGS | montezuma.ARMS["rnd"]
    tf_curiosity.train("rnd", logdir=tmp_path / "plain", num_timesteps=64, **flags)
    assert_same_run(tmp_path / "mapped", tmp_path / "plain")

    visits = montezuma.cells(np.load(montezuma.LOGS / "rnd.npz")["visits"])
    assert visits[1].sum() == visits.sum() == 64
