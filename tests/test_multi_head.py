"""Multi-head's positions, logs, evaluation and forking."""

import json

import numpy as np
import pytest

import tf_curiosity
from tests.helpers import read_rows, tiny, tiny_loop, warnings_of, weights
from tests.parity.replay_rnd import EMPTY
from tf_curiosity.algorithms.multi_head.columns import TeamColumns
from tf_curiosity.bin.main import main
from tf_curiosity.envs.environment import Episode
from tf_curiosity.envs.rnd_atari import LocatingAtari
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.training.collector import Collected
from tf_curiosity.training.on_policy import Seconds

SMALL = {"config": "multi_head_tiny", "env": "CartPole-v1", "policy": "rnn", "spared_rooms": 0}


def test_the_position_follows_the_player_and_the_level_follows_the_rooms(monkeypatch):
    env = LocatingAtari("MontezumaRevengeNoFrameskip-v4", seed=0, sticky_probability=0)
    env.reset()
    x, y, room, level = env.step(0).position
    assert (x, y, room, level) == (77 - 20, 235 - 20, 1, 0)
    assert [env.step(3).position for _ in range(2)][-1][0] > x  # to the right

    levels = []
    for room in 15, 14, 1, 2:
        monkeypatch.setattr(env, "room", lambda room=room: room)
        levels.append(env.step(0).position[3])
    assert levels == [0, 0, 1, 1]
    env.reset()
    assert env.step(0).position[3] == 0

    without_rooms = LocatingAtari("BreakoutNoFrameskip-v4", seed=0)
    without_rooms.reset()
    assert without_rooms.step(1).position == (0, 0, 0, 0)


def test_each_agents_columns_count_its_own_episodes():
    news = np.zeros((3, 9))
    news[2, 1] = news[0, 2] = news[2, 2] = 1
    rollout = EMPTY._replace(news=news, inputs={"agent": np.arange(3)[:, None].repeat(8, 1)})
    episodes = [(3, Episode(1.0, 4, [1])), (6, Episode(7.0, 2, [1])), (6, Episode(2.5, 1, [1, 2]))]
    row = TeamColumns(3, 8, 3).row({}, Collected(rollout, episodes, 0), Seconds(1, 1, 1))
    assert (row["eprew"], row["eprooms"]) == ("[7.0;0.0;1.8]", "[1.0;0.0;1.5]")
    assert (row["best_ret"], row["epcount"], row["opt_kl"]) == ("[7.0, -inf, 2.5]", 3, 0)


def test_flags_without_effect_are_named():
    assert warnings_of("multi_head") == ""
    assert warnings_of("multi_head", env="BreakoutNoFrameskip-v4") == ""
    assert "--ext_coeff has no effect" in warnings_of("multi_head", ext_coeff=1, legacy=1)
    assert "--indep_rnd has no effect" in warnings_of("multi_head", policy="rnn", indep_rnd=1)
    unread = warnings_of("multi_head", proportion_of_exp_used_for_predictor_updated=0.25)
    assert "predictor_update has no effect" in unread


@pytest.mark.slow
def test_the_warm_up_reaches_every_agent_but_not_the_pooled_statistics():
    with tiny_loop("multi_head", dynamics_bonus=1) as (team, _):
        counts = {k: round(float(v)) for k, v in team.get_weights().items() if "count" in k}
    assert sorted(counts.values()) == [0, 4 * 128, 4 * 128]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return tf_curiosity.train("multi_head", **SMALL, logdir=tmp_path_factory.mktemp("source"))


@pytest.mark.slow
@pytest.mark.xdist_group("forking")
def test_evaluate_reports_each_agent(source, capsys):
    capsys.readouterr()
    assert main(["evaluate", str(source), "--episodes=2", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    first, second = report["agents"]
    assert (first["agent"], second["agent"]) == (0, 1)
    assert report["returns"] == first["returns"] + second["returns"]
    assert list(tf_curiosity.evaluate(source, episodes=1, agent=1).agents) == [1]
    with pytest.raises(tf_curiosity.UserError, match="from 0 to 1"):
        tf_curiosity.evaluate(source, agent=2)


@pytest.mark.slow
@pytest.mark.xdist_group("forking")
@pytest.mark.parametrize("load_gru", ["fresh", "trained"])
def test_a_fork_starts_every_agent_from_one(source, load_gru, tmp_path):
    flags = {"num_agents": 3, "num_env": 12, "num_timesteps": 1, "load_gru": load_gru}
    run = tf_curiosity.train("multi_head", **SMALL | flags, load_path=source, logdir=tmp_path)
    start, trained = RunFolder(run).checkpoints.load(0), RunFolder(source).snapshot(None)
    for part in "policy/agent", "bonus/bonus/pair", "bonus/bonus/statistics/normaliser":
        names = [k.removeprefix(f"{part}_1") for k in weights(source) if k.startswith(f"{part}_1/")]
        assert names
        for name in names:
            first, *others = (start["weights"][part + own + name] for own in ("", "_1", "_2"))
            assert all(np.array_equal(first, other) for other in others)
            copied = np.array_equal(first, trained["weights"][f"{part}_1{name}"])
            assert copied == (load_gru == "trained" or "/gru/" not in name), name

    theirs = trained["loop"]["learner"]["advantages"]["scalers"][1]
    for ours in start["loop"]["learner"]["advantages"]["scalers"]:
        np.testing.assert_array_equal(
            ours["discounted_sum"], theirs["discounted_sum"][[0, 1, 0, 0]]
        )
        np.testing.assert_equal(ours["moments"], theirs["moments"])
    assert start["loop"]["learner"]["optimizer"]["steps"] == 0


@pytest.mark.slow
@pytest.mark.xdist_group("rnd")
def test_a_run_of_rnd_can_be_forked_and_is_not_needed_afterwards(run, tmp_path):
    _, flags = tiny("multi_head", policy="rnn", load_path=run, num_timesteps=1)
    fork = tf_curiosity.train("multi_head", **flags, logdir=tmp_path / "fork")
    inherited = weights(fork, 0)["bonus/bonus/pair_1/target/fc1r/kernel"]
    np.testing.assert_array_equal(inherited, weights(run)["bonus/target/fc1r/kernel"])
    run.rename(tmp_path / "gone")
    tf_curiosity.resume(fork, num_timesteps=128)
    assert len(read_rows(fork / "progress.csv")) == 2


@pytest.mark.slow
@pytest.mark.xdist_group("forking")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"load_agent": 2}, "0 to 1"),
        ({"hidsize": 8}, "with --hidsize"),
        ({"extrahid": 0}, "with --extrahid"),
        ({"load_step": 1}, "--load_step"),
        ({"load_path": "x"}, "is no run"),
    ],
)
def test_a_fork_that_cannot_be_made_leaves_no_folder(source, flags, message, tmp_path):
    flags = SMALL | {"load_path": source, "logdir": tmp_path / "fork"} | flags
    with pytest.raises(tf_curiosity.UserError, match=message):
        tf_curiosity.train("multi_head", **flags)
    assert not flags["logdir"].exists()
