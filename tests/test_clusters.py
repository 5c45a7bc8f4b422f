"""Which cluster a process would join, and as whom. None is joined here."""

import itertools
import json
import random

import pytest

import tf_curiosity
from tests.helpers import tiny_settings
from tf_curiosity.config import flagfiles
from tf_curiosity.config.cluster import Cluster, from_tf_config
from tf_curiosity.config.slurm import from_slurm, host_names
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.training.distributed import launching

WORKERS = json.dumps(
    {"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 0}}
)


@pytest.fixture(autouse=True)
def nothing_starts(monkeypatch):
    """`train` and `resume` give the cluster, or the number of local ranks."""
    monkeypatch.setattr(launching, "_in_cluster", lambda cluster, *_: cluster)
    monkeypatch.setattr(launching, "on_local_ranks", lambda settings, *_: settings.num_ranks)
    monkeypatch.setattr("tf_curiosity.commands.train._train", lambda *_: 1)
    monkeypatch.setattr("tf_curiosity.api.Run.of", lambda given, _: given)
    for name in "TF_CONFIG", "SLURM_STEP_NUM_TASKS":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def srun(monkeypatch):
    def set_variables(**changes):
        step = {"STEP_NUM_TASKS": 4, "STEP_NODELIST": "n[99-100]", "STEP_TASKS_PER_NODE": "2(x2)"}
        task = {"JOB_ID": 501, "PROCID": 1, "NODEID": 1, "LOCALID": 0}  # a cyclic distribution
        for name, value in (step | task | changes).items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))

    return set_variables


def train(algorithm="ppo2", **flags):
    return tf_curiosity.train(algorithm, config=f"{algorithm}_tiny", **flags)


def test_tf_config_may_have_a_chief(monkeypatch):
    cluster = {"worker": ["b:1", "a:2"], "chief": ["a:1"]}
    config = {"cluster": cluster, "task": {"type": "worker", "index": 1}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))
    assert train() == Cluster(["a:1", "b:1", "a:2"], index=2, rank=2)
    assert from_tf_config().place_on_host == 1
    assert train(num_ranks=1) == 1


def test_slurms_tasks_are_joined_only_when_asked(srun, monkeypatch, capsys):
    srun()
    assert (train(num_ranks=1), train(num_ranks=4), capsys.readouterr().err) == (1, 4, "")
    assert train("ddpg") == 1
    assert "trains alone" in capsys.readouterr().err
    monkeypatch.setenv("TF_CONFIG", WORKERS)  # The flag comes first.
    addresses = ["n99:20020", "n99:20021", "n100:20020", "n100:20021"]
    assert train(cluster="slurm") == Cluster(addresses, index=2, rank=1)


def test_a_single_task_trains_alone(srun):
    srun(STEP_NUM_TASKS=1, STEP_NODELIST="n", STEP_TASKS_PER_NODE=1, PROCID=0, NODEID=0)
    assert (train(), train(cluster="slurm")) == (1, 1)


def test_a_run_folder_cannot_name_the_cluster(srun, refused, tmp_path):
    flags = flagfiles.dumps(tiny_settings("ppo2")) + "--cluster=slurm\n"
    with RunFolder(tmp_path).create("ppo2", flags):
        srun()
    assert "give --cluster=slurm" in refused("resume", tmp_path)
    assert tf_curiosity.resume(tmp_path, cluster="slurm").rank == 1


@pytest.mark.parametrize(
    ("config", "arguments", "named"),
    [
        ("", "ddpg --num_ranks=2", "uses one device"),
        ("", "rnd --num_ranks=5000", "out of range"),
        ("", "rnd --cluster=slurm", "needs `srun`"),
        ("{", "rnd", "TF_CONFIG is no cluster"),
        (WORKERS.replace("0", "2"), "rnd", "TF_CONFIG is no cluster"),
        (WORKERS, "rnd --num_ranks=3", "has 2 ranks"),
    ],
)
def test_ranks_that_cannot_be_are_refused(config, arguments, named, refused, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config)
    assert named in refused("train", *arguments.split())


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("curiosity", "4 tasks; give --cluster=slurm"),
        ("dqn --cluster=slurm", "uses one device"),
        ("rnd --cluster=slurm --num_ranks=1", "give --num_ranks=4"),
    ],
)
def test_under_srun_an_unclear_wish_is_refused(arguments, named, srun, refused):
    srun()
    assert named in refused("train", *arguments.split())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("STEP_NODELIST", hosts) for hosts in ["", "n[1-2", "n[2-1]", "n[]", "a,,b", "a:1,b"]),
        ("STEP_NODELIST", "n[1-5]"),
        ("STEP_NODELIST", "r[0-99999999999999999999]n[0-99999999999999999999]"),
        ("STEP_NODELIST", "[1]" * 2000),
        *(("STEP_TASKS_PER_NODE", counts) for counts in ["4", "2,3", "2x2", f"1(x{10**20})"]),
        ("NODEID", 2),
        ("LOCALID", -1),
        ("PROCID", 4),
        ("JOB_ID", ""),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_variable_that_does_not_fit_is_named(name, value, srun, refused):
    srun(**{name: value})
    assert f"SLURM_{name}=" in refused("train", "rnd", "--cluster=slurm")


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("c[8-11]", "c8 c9 c10 c11"),
        ("c[008-010,7]", "c008 c009 c010 c7"),
        ("a[3-4]-ib0.lan", "a3-ib0.lan a4-ib0.lan"),
        ("x[2-3]y[09-10]", "x2y09 x2y10 x3y09 x3y10"),
        ("zed,b[2,1],a_1", "zed b2 b1 a_1"),
    ],
)
def test_hosts_keep_slurms_order(text, hosts):
    assert host_names(text) == hosts.split()


def drawn_hosts(rng):
    """A list as Slurm writes it, and its names."""
    patterns, hosts = [], []
    for prefix in rng.sample(["node", "gpu-a", "b7x"], rng.randint(1, 3)):
        pattern, names = prefix, [prefix]
        for suffix in rng.choice([[], [""], ["-ib"], ["n", ""], ["n", ".lan"]]):
            width, texts, numbers = rng.choice([1, 2, 4]), [], []
            for start in rng.sample([0, 8, 98, 999], rng.randint(1, 2)):
                run = [str(start + step).zfill(width) for step in range(rng.randint(1, 3))]
                texts.append("-".join(dict.fromkeys([run[0], run[-1]])))
                numbers += run
            pattern += f"[{','.join(texts)}]{suffix}"
            names = [name + number + suffix for name in names for number in numbers]
        patterns.append(pattern)
        hosts += names
    return ",".join(patterns), hosts


@pytest.mark.parametrize("distribution", ["block", "cyclic", "plane", "arbitrary"])
def test_each_task_gets_its_own_node_and_gpu(distribution, srun):
    rng = random.Random(distribution)
    for _ in range(10):
        text, hosts = drawn_hosts(rng)
        counts = [rng.choice([1, 3, 3]) for _ in hosts]
        runs = [(count, len(list(same))) for count, same in itertools.groupby(counts)]
        per_node = ",".join(f"{count}(x{n})" if n > 1 else str(count) for count, n in runs)
        srun(STEP_NUM_TASKS=sum(counts), STEP_NODELIST=text, STEP_TASKS_PER_NODE=per_node)
        turn = {
            "block": lambda task: 0,
            "cyclic": lambda task: task[1],
            "plane": lambda task: task[1] // 2,
            "arbitrary": lambda task: task[1] + rng.random(),
        }[distribution]
        tasks = [(node, place) for node, count in enumerate(counts) for place in range(count)]
        clusters = []
        for rank, (node, place) in enumerate(sorted(tasks, key=turn)):
            with pytest.MonkeyPatch.context() as task:
                for name, value in {"PROCID": rank, "NODEID": node, "LOCALID": place}.items():
                    task.setenv(f"SLURM_{name}", str(value))
                clusters.append(cluster := from_slurm())
            assert cluster.addresses[cluster.index] == f"{hosts[node]}:{20020 + place}"
            assert (cluster.rank, cluster.place_on_host) == (rank, place)
            assert cluster.addresses == clusters[0].addresses
        assert sorted(each.index for each in clusters) == list(range(len(cluster.addresses)))
