import csv
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import tf_curiosity
from tests.helpers import read_rows
from tf_curiosity import UserError
from tf_curiosity.legacy.curves import Curve, read_curve
from tf_curiosity.plotting import on_common_steps

LOGS = Path(__file__).parent / "logs"  # as the originals wrote them


def curve_of(text, tmp_path, column=""):
    (tmp_path / "log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_curve([tmp_path / "log.csv"], column)


def lines_drawn(capsys, *sources, output):
    capsys.readouterr()
    tf_curiosity.plot(sources, output)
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
        np.testing.assert_equal(
            curve_of(SAVES[save](path.read_text()), tmp_path), read_curve([path])
        )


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
    assert lines_drawn(capsys, *files, tmp_path, output=tmp_path / "a.png") == ["monitor"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("a,b\n1,2\n", "no header with a column of steps"),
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
