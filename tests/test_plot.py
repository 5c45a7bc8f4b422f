import csv
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import tf_curiosity
from tests.helpers import made_up_run, read_rows
from tf_curiosity import UserError
from tf_curiosity.commands import plot as plot_command
from tf_curiosity.legacy.curves import Curve, read_curve
from tf_curiosity.studies.plots import interval_line, on_common_steps

LOGS = Path(__file__).parent / "logs"  # as the originals wrote them


def curve_of(text, tmp_path, column=""):
    (tmp_path / "log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_curve([tmp_path / "log.csv"], column)


def lines_drawn(capsys, *sources, output, **flags):
    capsys.readouterr()
    tf_curiosity.plot(sources, output, **flags)
    return [line.rpartition(": ")[0] for line in capsys.readouterr().out.splitlines()[:-1]]


@pytest.mark.parametrize(
    ("name", "column", "first", "last_step"),
    [
        ("garage_trpo", "Evaluation/AverageReturn", (2011, 20.947916666666668), 16229),
        ("curiosity_breakout", "eprew", (2048, 0.5), 16 * 1024),
        ("curiosity_montezuma", "eprew", (2048, 0), 7 * 1024),
        ("rnd_montezuma", "eprew", (3072, 0), 16 * 1024),
        ("00.monitor", "r", (181, 1), 1866),
    ],
)
def test_each_originals_steps_and_returns_are_found(name, column, first, last_step):
    steps, values, found = read_curve([LOGS / f"{name}.csv"])
    assert (found, (steps[0], values[0]), steps[-1]) == (column, first, last_step)


def resaved(separator, decimal=".", **options):
    def save(text):
        rows = list(csv.reader(io.StringIO(text)))
        width, file = max(map(len, rows)), io.StringIO()
        padded = (row + [""] * (width - len(row)) for row in rows)
        cells = ([re.sub(r"(?<=\d)\.(?=\d)", decimal, cell) for cell in row] for row in padded)
        csv.writer(file, delimiter=separator, **options).writerows(cells)
        return file.getvalue()

    return save


SAVES = {
    "semicolons and decimal commas": resaved(";", ","),
    "quoted decimal commas": resaved(",", ","),
    "tabs": resaved("\t", quoting=csv.QUOTE_ALL),
    "old line ends": resaved(",", lineterminator="\r"),
    "a mark and a title": lambda text: f"\ufeffMy run, 2018\n\n{text}",
    "a title in another encoding": lambda text: f"sep=,\nété\n{text}".encode("cp1252"),
    "capitals and spaces": lambda text: text.upper().replace(",", ", "),
    "words in the header": lambda text: text.replace("n_updates", "N updates"),
    "empty rows": lambda text: text.replace("\n", "\n,,\n\n"),
    "no last line end": str.rstrip,
    "a row that is being written": lambda text: text + text.splitlines()[-1][:3],
    "zero bytes after a crash": lambda text: text + "\0" * 50,
}


@pytest.mark.parametrize("save", SAVES)
def test_a_log_saved_again_gives_the_same_curve(save, tmp_path):
    for path in LOGS.iterdir():
        curve = curve_of(SAVES[save](path.read_text()), tmp_path)
        assert curve.steps.size
        np.testing.assert_equal(curve, read_curve([path]))


def test_unquoted_lists_shift_no_column(tmp_path):
    text = "tcount,visited_rooms,eprew,best_ret\n9,[0, 1, 2],[1.0;2.0],[3, 5]\n12,[],4,[1]\n"
    np.testing.assert_equal(curve_of(text, tmp_path)[:2], [[9, 12], [1.5, 4]])
    np.testing.assert_equal(curve_of(text, tmp_path, "BEST_RET").values, [4, 1])


def test_a_step_that_is_half_written_is_no_point(tmp_path):
    assert curve_of("eprewmean,total_timesteps\n1,2011\n2,4031\n3,60", tmp_path).steps.tolist() == [
        2011,
        4031,
    ]


def test_numbers_that_are_no_seeds_keep_logs_apart(tmp_path, capsys):
    names = ["lr_1e-3", "lr_1e-4", "envs_32", "envs_128"]
    logs = [shutil.copy(LOGS / "garage_trpo.csv", tmp_path / f"{name}.csv") for name in names]
    assert lines_drawn(capsys, *logs, output=tmp_path / "a.png") == names


def test_rnds_steps_are_those_of_all_ranks(tmp_path):
    text = "n_updates,tps,time_elapsed,tcount,eprew\n1,50,2,0,1\n2,25,6,500,2\n3,100,7,1100,3\n"
    np.testing.assert_equal(curve_of(text, tmp_path).steps, [400, 800, 1200])


def test_a_folders_monitors_are_one_run(tmp_path, capsys):
    for number, (start, rows) in enumerate([(100.0, "1,10,1\n5,20,9\n"), (102.5, "3,7,1\n")]):
        (tmp_path / f"0.{number}.monitor.csv").write_text(
            f'# {{"t_start": {start}}}\nr,l,t\n{rows}'
        )
    files = sorted(tmp_path.iterdir())
    np.testing.assert_equal(read_curve(files)[:2], [[10, 17, 37], [1, 2, 3]])
    assert lines_drawn(capsys, *files, tmp_path, output=tmp_path / "a.png") == [tmp_path.name]


def monitor(*jobs):
    """Each job is a title, or none, and its episodes' return and seconds. Each has 10 steps."""
    return "".join(
        title + "".join(f"{reward},10,{end}\n" for end in seconds)
        for title, reward, seconds in jobs
    )


def title(start):
    return f'#{{"t_start": {start}, "env_id": "A-v0"}}\nr,l,t\n'


@pytest.mark.parametrize("between", ["", "r,l,t\n", title(50), title(900), "7,1" + title(900)])
def test_a_job_appended_to_a_monitor_follows_the_first(between, tmp_path):
    text = monitor((title(50), 0, [1, 2, 3]), (between, 8, [1.5, 2.5]), ("", 4, [1, 2]))
    curve = curve_of(text, tmp_path)
    np.testing.assert_equal(curve[:2], [range(10, 80, 10), [0, 0, 0, 8, 8, 4, 4]])


@pytest.mark.parametrize("between", [("", ""), (title(900), title(900.25))])
def test_and_waits_for_the_first_job_of_every_environment(between, tmp_path):
    jobs = {
        "0": [(title(50), 0, [1, 2]), (between[0], 8, [1, 3])],
        "1": [(title(50.5), 0, [1, 9]), (between[1], 2, [2, 4])],
        "2": [(title(51), 0, [20])],
    }
    for name, own in jobs.items():
        (tmp_path / f"{name}.monitor.csv").write_text(monitor(*own))
    curve = read_curve(sorted(tmp_path.iterdir()))
    np.testing.assert_equal(curve[:2], [range(10, 100, 10), [0, 0, 0, 0, 0, 8, 5, 6, 5]])


@pytest.mark.parametrize(
    ("later", "steps", "values"),
    [
        ("11,4\n21,5\n", [10, 20, 30, 41, 51], [1, 2, 3, 4, 5]),
        ("total_timesteps,eprewmean\n10,4\n20,5\n", [10, 20, 30, 40, 50], [1, 2, 3, 4, 5]),
        ("fps,eprewmean,total_timesteps\n9,4,40\n", [10, 20, 30, 40], [1, 2, 3, 4]),
        ("20,4\n30,5\n40,6\n", [10, 20, 30, 40], [1, 4, 5, 6]),
    ],
    ids=["from 0", "with a header", "with other columns", "from a checkpoint"],
)
def test_a_job_appended_to_a_progress_file_goes_on(later, steps, values, tmp_path):
    curve = curve_of(f"total_timesteps,eprewmean\n10,1\n20,2\n30,3\n{later}", tmp_path)
    np.testing.assert_equal(curve[:2], [steps, values])


def test_rows_that_a_spreadsheet_sorted_are_no_jobs(tmp_path):
    for path in LOGS / "garage_trpo.csv", LOGS / "00.monitor.csv":
        lines = path.read_text().splitlines(keepends=True)
        top = 1 + lines[0].startswith("#")
        curve = curve_of("".join(lines[:top] + lines[: top - 1 : -1]), tmp_path)
        np.testing.assert_equal(curve, read_curve([path]))


def boxes(*tables):
    rule = "-" * 30 + "\n"
    return "".join(f"{rule}{table}{rule}Saving to ./model\n" for table in tables)


FAMILIES = {
    "deepq/progress.csv": "episodes,mean 100 episode reward,steps\n5,1.5,100\n9,2.5,2000\n",
    "ddpg/progress.csv": "rollout/return,total/steps\n1.5,100\n2.5,2000\n",
    "sb3/progress.csv": "time/total_timesteps,eval/mean_reward,rollout/ep_rew_mean\n"
    "100,,1.5\n150,9,\n2000,,2.5\n",
    "garage/progress.csv": "AverageReturn,TotalEnvSteps\n1.5,100\n2.5,2000\n",
    "spinup/progress.txt": "Epoch\tAverageEpRet\tTotalEnvInteracts\n0\t1.5\t100\n1\t2.5\t2000\n",
    "json/progress.json": '{"total_timesteps": 9, "eprewmean": NaN}\n{"total_timesteps": 100, '
    '"eprewmean": 1.5}\n{"eprewmean": 2.5, "fps": null, "total_timesteps": 2000}\n{"epre',
    "old/0.monitor.json": '{"t_start": 5.5}\n{"r": 1.5, "l": 100, "t": 1}\n'
    '{"r": 3.5, "l": 1900, "t": 2}\n',
    "sb3/monitor.csv": '#{"t_start": 5.5}\nr,l,t,is_success\n1.5,100,1,False\n3.5,1900,2,True\n',
    "baselines/log.txt": "Logging to ./log\n"
    + boxes(
        "| eprewmean  | 1.5 |\n| misc/total_timesteps | 100 |\n",
        "| eprewmean  | 2.5 |\n| fps | 9 |\n| misc/total_timesteps | 2e+03 |\n",
    )
    + "-----------\n| eprewmean | 7 |\n| misc/total_timesteps | 3",
    "sb3/log.txt": boxes(
        *(
            f"| rollout/ |  |\n|    ep_rew_mean | {y} |\n"
            f"| time/ |  |\n|    total_timesteps | {x} |\n"
            for x, y in [(100, 1.5), (2000, 2.5)]
        )
    ),
    "garage/debug.log": "".join(
        f"2019-05-01 12:00:00 | epoch #0 | Saved\n-------------  ----\n"
        f"AverageReturn   {y}\nTotalEnvSteps  {x}\n-------------  ----\n"
        for x, y in [(100, 1.5), (2000, 2.5)]
    ),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_other_libraries_logs_are_read_and_found_in_their_folders(name, tmp_path, capsys):
    (path := tmp_path / Path(name).name).write_text(FAMILIES[name])
    np.testing.assert_equal(read_curve([path])[:2], [[100, 2000], [1.5, 2.5]])
    tf_curiosity.plot(tmp_path, tmp_path / "a.svg")
    assert "up to step 2,000" in capsys.readouterr().out


@pytest.mark.parametrize("progress", ["", "total_timesteps,fps\n9,1\n", "tcount,eprew\n9,nan\n"])
def test_monitors_stand_in_for_a_progress_file_without_returns(progress, tmp_path, capsys):
    (tmp_path / "progress.csv").write_text(progress)
    (tmp_path / "log.txt").write_text("Logging to ./log\n")
    (tmp_path / "0.0.monitor.csv").write_text(monitor((title(1), 5, [1, 2, 3])))
    tf_curiosity.plot(tmp_path, tmp_path / "a.svg")
    assert "r up to step 30" in capsys.readouterr().out


def test_x_names_any_column_of_steps(refused, tmp_path, capfd):
    (tmp_path / "progress.csv").write_text("Iteration,AverageReturn\n1,5\n7,6\n")
    output = tmp_path / "a.svg"
    assert "choose one with --x. It has Iter" in refused("plot", tmp_path, f"--output={output}")
    assert "mean Iteration?" in refused("plot", tmp_path, f"--output={output}", "--x=Itertion")
    tf_curiosity.plot(tmp_path, output, x="Iteration")
    assert "AverageReturn up to Iteration 7" in capfd.readouterr().out
    assert "Iteration" in output.read_text()
    assert read_curve([LOGS / "rnd_montezuma.csv"], x="n_updates").steps[-1] == 16


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("a,b\n1,2\n", "no known column of steps; choose one with --x. It has a, b"),
        ("steps,return\n9,1\n7,2\n8,3\n6,4\n", "no known column of steps"),
        ('{"step": 1}\n{"st\n{"step": 3}\n', "line 2, is no JSON"),
        ('[{"step": 1}]', "line 1, is no JSON"),
        ("step,return\n1,2\n".encode("utf-16"), "in UTF-8"),
        ("env_steps,loss\n1,2\n", "choose one with --y"),
        ("step,return\n1,2\n2,=A1\n", "line 3, has '=A1'"),
        ("step,return\n1,2,5\n", "line 2, has more cells"),
        ("step;return\n1,024;2\n", "decimals or thousands"),
        ("step,return,Return\n1,2,3\n", "two columns"),
    ],
)
def test_an_unclear_log_is_refused_by_its_cause(text, named, tmp_path):
    with pytest.raises(UserError, match=named):
        curve_of(text, tmp_path)


def test_thousands_separators_are_told_by_the_other_cells(tmp_path):
    assert curve_of('step,return\n"1,024",2.5\n', tmp_path).steps == [1024]
    assert curve_of("step;return\n1.024;2,5\n", tmp_path).steps == [1024]
    assert curve_of("step;return\n1\xa0024;2,5\n", tmp_path).steps == [1024]


def test_seeds_become_one_line_and_other_settings_their_own(unbroken, tmp_path, capsys):
    runs = [shutil.copytree(unbroken("td3"), tmp_path / name) for name in "abcd"]
    for run, flag in zip(runs, ("tag=x", "seed=7", "discount=0.5", "seed=8"), strict=True):
        (run / "flags.cfg").write_text((run / "flags.cfg").read_text() + f"--{flag}\n")
    (runs[3] / "progress.csv").write_text("")  # It has only just started.
    logs = [shutil.copy(LOGS / "garage_trpo.csv", tmp_path / f"old_{n}.csv") for n in (1, 2)]
    sources = *runs, *logs, f"_$x^$={LOGS / 'rnd_montezuma.csv'}"
    assert lines_drawn(capsys, *sources, output=tmp_path / "plots/a.svg") == [
        "td3 Pendulum-v1 discount=0.99 (2 seeds)",
        "td3 Pendulum-v1 discount=0.5",
        "old (2 seeds)",
        "_$x^$",
    ]
    assert "_$x^$" in (tmp_path / "plots/a.svg").read_text()
    steps = [float(row["env_steps"]) for row in read_rows(runs[0] / "progress.csv")]
    np.testing.assert_equal(read_curve([runs[0] / "progress.csv"]).steps, steps)


def test_a_band_has_only_the_seeds_that_reach_a_step():
    short, long = Curve(*np.array([[1, 3], [0, 4]]), ""), Curve(*np.array([[2, 4], [8, 6]]), "")
    steps, values = on_common_steps([short, long])
    assert (steps.tolist(), values.mean(axis=0).tolist()) == ([1, 2, 3, 4], [0, 5, 5.5, 6])


def test_monitors_are_named_after_their_folders(tmp_path, capsys):
    folders = [*(f"name-{seed}" for seed in range(12)), "other-0"]
    for folder in folders:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "0.monitor.csv").write_text(monitor((title(1), 5, [1, 2, 3])))
    files, output = [tmp_path / folder / "0.monitor.csv" for folder in folders], tmp_path / "a.svg"
    assert lines_drawn(capsys, *files, output=output) == ["name (12 seeds)", "other"]
    assert lines_drawn(capsys, tmp_path, output=output, each=True) == folders
    assert "name-11" in output.read_text()


def test_smoothing_and_each_kind_of_band(tmp_path, monkeypatch):
    for seed, factor in enumerate([1, 2, 3, 10]):
        made_up_run(tmp_path / f"seed={seed}", [0, 2 * factor, 4 * factor], seed=seed)
    lines = []

    def draw(drawn, settings, path, remark):
        lines.append(drawn["ppo2 CartPole-v1 (4 seeds)"])
        path.touch()

    monkeypatch.setattr(plot_command, "draw_figure", draw)
    for band in "range", "none", "interval":
        tf_curiosity.plot(tmp_path, tmp_path / "a.png", smooth=2, band=band)
    assert [line.centre.tolist() for line in lines] == [[0, 4, 12], [0, 4, 12], [0, 2.5, 7.5]]
    assert (np.array(lines[0].band).tolist(), lines[1].band) == ([[0, 1, 3], [0, 10, 30]], None)
    interval = tf_curiosity.compare(tmp_path, smooth=2).groups[0].interval
    np.testing.assert_allclose(np.array(lines[2].band)[:, -1], interval)


def test_an_interval_is_drawn_only_where_every_seed_has_data():
    short, long = Curve(*np.array([[1, 3], [0, 4]]), ""), Curve(*np.array([[2, 4], [8, 6]]), "")
    line = interval_line([[short, long]])
    np.testing.assert_equal(line.band, [[np.nan, 2, 4, np.nan], [np.nan, 8, 7, np.nan]])
    assert line.centre.tolist() == [0, 5, 5.5, 6]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "needs something to draw"),
        (["nowhere"], "nowhere does not exist"),
        ([LOGS.parent / "parity"], "holds no progress.csv"),
        ([LOGS / "garage_trpo.csv", "--y=policy/KLL"], "did you mean policy/KL?"),
        ([LOGS / "garage_trpo.csv", "--output=progress.csv"], "is no picture"),
    ],
)
def test_a_bad_command_draws_nothing(arguments, named, refused, tmp_path):
    assert named in refused("plot", f"--output={tmp_path}/a.png", *arguments)
    assert not any(tmp_path.iterdir())
