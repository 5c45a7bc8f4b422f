import csv
import json
import shutil
import subprocess
import sys

import pytest

import tf_curiosity
from tests.helpers import files_under, made_up_run
from tf_curiosity import compare
from tf_curiosity.bin.main import main


def seeds(study, name, scores, **flags):
    """Each run rises in a straight line to its score, at step 400."""
    for seed, score in enumerate(scores):
        values = [score * share for share in (0.25, 0.5, 0.75, 1)]
        made_up_run(study / f"{name},seed={seed}", values, seed=seed, **flags)
    return study


@pytest.fixture
def study(tmp_path):
    seeds(tmp_path / "study", "lr=0.001", [40, 8, 12, 400, 20], lr=1e-3)
    return seeds(tmp_path / "study", "lr=1e-06", [4, 8, 4, 16, 4], lr=1e-6)


def test_the_json_of_a_study(study, capsys):
    assert main(["compare", str(study), "--json", "--target=10"]) == 0
    printed = capsys.readouterr()
    slow, fast = json.loads(printed.out)["groups"]
    assert printed.err == ""
    assert (slow["flags"], fast["flags"]) == ({"lr": 1e-6}, {"lr": 1e-3})
    assert (fast["runs"], fast["mean"], fast["iqm"]) == (5, 96, (12 + 20 + 40) / 3)
    assert 8 < fast["interval"][0] < fast["iqm"] < fast["interval"][1] < 400
    assert fast["beats"] == {"lr=1e-06": pytest.approx(22.5 / 25)}
    assert slow["beats"] == {"lr=0.001": pytest.approx(2.5 / 25)}
    assert fast["beats_interval"][0] < 0.9 < fast["beats_interval"][1] == 1
    # They take 100, never, 400, 100 and 200 steps.
    assert (fast["reached"], fast["steps_to_target"]) == (4, 200)
    assert (slow["reached"], slow["steps_to_target"]) == (1, None)


def test_every_form_of_output(study, tmp_path):
    for suffix in "md", "csv", "tex", "SVG":
        result = compare(study, tmp_path / f"out.{suffix}", baseline="lr=1e-3", target=10)
    lines = (tmp_path / "out.md").read_text().splitlines()
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    assert cells[2][:4] + cells[2][6:] == ["lr=1e-06", "5", "7.200", "5.333", "never (1 of 5)"]
    assert (cells[2][5][:4], cells[3][5]) == ("0.10", "baseline")
    assert "episode_return at step 400 on CartPole-v1" in lines[-1]
    slow, _ = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (float(slow["lr"]), float(slow["iqm"])) == (1e-6, 16 / 3)
    assert (float(slow["iqm_low"]), float(slow["iqm_high"])) == result.groups[0].interval
    assert "\nlr=0.001 & 5 & 96.00 & 24.00 & " in (tmp_path / "out.tex").read_text()
    assert "lr=0.001 (5 runs)" in (tmp_path / "out.SVG").read_text()


def test_a_users_text_stays_text(tmp_path):
    run = made_up_run(tmp_path / "run", [-1.5])
    result = compare([f"+a|b_c *d* <i> \\x{{}} 5% $&\n#={run}", f"[1]={run}"])
    assert r"| +a\|b_c \*d\* \<i\> \\x{} 5% \$\&\\n# |" in result.markdown()
    assert (
        r"b\_c {*}d{*} \textless{}i\textgreater{} \textbackslash{}x\{\} 5\% \$\&" in result.latex()
    )
    assert "\n{[}1] & 1 & $-$1.500 & " in result.latex()
    first, second = csv.DictReader(result.csv().splitlines())
    assert (first["group"][:3], second["baseline"][:3], first["mean"]) == ("'+a", "'+a", "-1.5")


def test_few_seeds_are_named_and_one_has_no_interval(tmp_path, capsys):
    seeds(tmp_path, "a", [1, 2, 3], gamma=0.5)
    result = compare(seeds(tmp_path, "b", [1], gamma=0.9))
    assert [group.interval for group in result.groups] == [(1, 3), None]
    assert "Too few seeds: gamma=0.5 has 3, gamma=0.9 has 1" in capsys.readouterr().err


def test_runs_of_unequal_length_are_scored_at_one_step(tmp_path):
    made_up_run(tmp_path / "a", [1, 2, 3], lr=0.1)
    made_up_run(tmp_path / "b", [2, 4, 50], every=200, lr=0.2, num_timesteps=6400)

    def scores(**flags):
        result = compare(tmp_path, **flags)
        return {group.label: (group.mean, group.reached) for group in result.groups}, result.notes[
            0
        ]

    found, note = scores(target=40)
    assert found == {"lr=0.1": (3, 0), "lr=0.2": (3, 0)}
    assert "unequal length, from 300 to 600 steps" in note
    found, note = scores(at="end", target=40)
    assert (found["lr=0.2"], "its own end" in note) == ((50, 1), True)
    found, note = scores(at=400)
    assert (found, note.startswith("Left out")) == ({"lr=0.2": (4, None)}, True)


def test_tasks_are_strata_on_one_scale(tmp_path):
    for lr, pole, car in (0.1, [100, 300], [-200, -180]), (0.2, [500, 500], [-190, -100]):
        seeds(tmp_path, f"pole{lr}", pole, lr=lr)
        seeds(tmp_path, f"car{lr}", car, lr=lr, env="MountainCar-v0", nsteps=8)
    seeds(tmp_path, "only", [7, 7], lr=0.2, env="Acrobot-v1")
    raw = compare(tmp_path)
    assert [(each.flags, each.runs) for each in raw.groups] == [({"lr": 0.1}, 4), ({"lr": 0.2}, 4)]
    assert raw.groups[1].beats == {"lr=0.1": (1 + 0.75) / 2}
    assert all(words in " ".join(raw.notes) for words in ("no runs on Acrobot-v1", "raw scores"))
    scaled = compare(tmp_path, normalize={"CartPole-v1": [0, 500], "MountainCar-v0": [-200, -100]})
    assert scaled.groups[0].scores == {"CartPole-v1": [0.2, 0.6], "MountainCar-v0": [0, 0.2]}
    assert compare(tmp_path, normalize="minmax").groups[1].scores["CartPole-v1"] == [1, 1]
    rows = {each.label: each for each in compare(tmp_path, per_task=True).groups}
    assert rows["lr=0.2 env=MountainCar-v0"].beats == {"lr=0.1 env=MountainCar-v0": 0.75}
    assert len(rows) == 5


def test_groups_with_no_task_in_common_are_not_ranked(tmp_path):
    result = compare([made_up_run(tmp_path / name, [1], name) for name in ("dqn", "td3")])
    assert [group.flags["algorithm"] for group in result.groups] == ["dqn", "td3"]
    assert not any(group.beats for group in result.groups)
    assert "No task has runs of every group" in result.notes[0]


def test_a_run_counts_once_however_it_is_named(study, tmp_path):
    run = study / "lr=0.001,seed=3"
    (tmp_path / "link").symlink_to(run)
    copy = shutil.copytree(run, tmp_path / "copy")
    result = compare([study, run, run / "progress.csv", tmp_path / "link", copy, study])
    assert [group.runs for group in result.groups] == [5, 5]
    assert result.notes == [f"{copy} repeats {run}, and is left out."]


def test_a_column_with_blank_cells_and_smoothing(tmp_path):
    for seed, last in enumerate([4, 8]):
        columns = {"episode_return": [0] * 5, "eval_return": ["", 2, "", last, ""]}
        made_up_run(tmp_path / str(seed), columns, seed=seed)
    made_up_run(tmp_path / "2", [0], seed=2)  # It has not been evaluated yet.
    result = compare(tmp_path, tmp_path / "a.png", y="eval_return")
    assert (result.groups[0].mean, result.steps) == (6, {"CartPole-v1": 400})
    assert "has no eval_return yet" in result.notes[0]
    assert compare(tmp_path, y="eval_return", smooth=2).groups[0].mean == 4
    assert tf_curiosity.plot(tmp_path, tmp_path / "b.png", y="eval_return", band="interval")


def test_labels_and_the_originals_logs(study, tmp_path):
    for seed in 1, 2:
        (tmp_path / f"old_{seed}.csv").write_text(f"total_timesteps,eprewmean\n1,0\n400,{seed}\n")
    pooled = [f"both={study}/lr={lr},seed=0" for lr in ("0.001", "1e-06")]
    groups = compare([*tmp_path.glob("old_*"), f"new={study}", *pooled]).groups
    assert [(group.label, group.mean) for group in groups] == [
        ("old", 1.5),
        ("new ppo2 lr=1e-06", 7.2),
        ("new ppo2 lr=0.001", 96),
        ("both", 22),
    ]


def test_a_length_tells_groups_apart_only_where_it_matters(tmp_path):
    def labels(folder, names, **flags):
        for seed, (name, steps) in enumerate(zip(names, (640, 1280), strict=True)):
            made_up_run(tmp_path / folder / name, [1], seed=seed, num_timesteps=steps, **flags)
        return [group.label for group in compare(tmp_path / folder).groups]

    assert labels("constant", "ab") == ["ppo2"]
    assert labels("decaying", "ab", lr_schedule="linear")[0] == "schedule_timesteps=640"
    names = [f"num_timesteps={steps},seed=0" for steps in (640, 1280)]
    assert labels("varied", names) == ["num_timesteps=640", "num_timesteps=1280"]


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("--output=table.docx", "is no table or picture"),
        ("--output=lr=0.001,seed=0/episodes.csv", "is a run's log"),
        ("--y=episode_retrn", "did you mean episode_return?"),
        ("--at=soon", "--at='soon' is not valid"),
        ("--at=1e6", "give --at from 100 to 400"),
        ("--baseline=lr=7", "choose from: lr=1e-06, lr=0.001"),
        ('--normalize={"A-v0": [0, 1]}', "lacks the task 'CartPole-v1'"),
        ('--normalize={"CartPole-v1": [1, 1]}', "two different numbers"),
        ("--smooth=0.9", "--smooth"),
        ("nowhere", "nowhere does not exist"),
    ],
)
def test_bad_input_changes_nothing(flag, named, study, refused, monkeypatch):
    monkeypatch.chdir(study)
    before = files_under(study)
    assert named in refused("compare", study, "--output=table.md", flag)
    assert files_under(study) == before


def test_help_needs_no_scipy_and_nothing_here_tensorflow(study, tmp_path):
    script = f"""
import sys
from tf_curiosity.bin.main import main
assert not main(["compare", "--help"]) + main(["sweep", "--help"]) + main(["sweep", "rnd", "-h"])
assert not {{"scipy.stats", "matplotlib", "submitit"}} & set(sys.modules)
for command in "compare", "plot":
    assert not main([command, {str(study)!r}, "--output=a.png"])
assert not {{"tensorflow", "keras"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path, capture_output=True)


def test_seeds_that_each_start_from_their_own_run_are_one_group(tmp_path):
    for seed, source in enumerate(["runs/first/seed=0", "./runs/first/seed=1/"]):
        made_up_run(tmp_path / f"tuned-{seed}", [1, 2 + seed], seed=seed, init_from=source)
        made_up_run(tmp_path / f"fresh-{seed}", [0, seed], seed=seed)
    assert [group.runs for group in compare(tmp_path.iterdir()).groups] == [2, 2]


def test_differences_that_no_row_shows_are_named(tmp_path):
    plain = made_up_run(tmp_path / "plain", [1, 2])
    shaped = made_up_run(tmp_path / "shaped", [101, 102], env_wrapper="mine:Shaped")
    assert "--env_wrapper" not in str(compare([plain, shaped]).notes)
    assert "differ in --env_wrapper" in str(compare([f"a={plain}", f"b={shaped}"]).notes)
    other = made_up_run(tmp_path / "other", [5, 6])
    assert "but another log" in str(compare([plain, other]).notes)
