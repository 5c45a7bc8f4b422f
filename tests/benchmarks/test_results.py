"""docs/results.md has the figures that its scripts read from the kept logs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/results.md").read_text()


def test_every_script_that_the_manual_names_has_a_test():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    for name in re.findall(r"benchmarks/(\w+)\.py", manual):
        assert f'("{name}"' in tests


def test_the_agreement_of_rnd(printed):
    _, cnn, gru, breakout, _ = re.split(r"(?m)^\w+\n", printed("rnd_learning", "--check"))
    assert f"All {cnn.count('  met')} compared values agree" in PAGE
    assert f"{gru.count('  met')} of the {gru.count('seeds:')} agree" in PAGE
    (passing,) = re.findall(r"(\d+) of 10 seeds: best eprew", breakout)
    assert f"**{passing} seeds pass a return of 3.5**" in PAGE


def test_the_agreement_of_curiosity(printed):
    _, *reports = re.split(r"(?m)^\w+\n", printed("curiosity_learning", "--check"))
    for features, report in zip(("Random", "Inverse dynamics"), reports, strict=True):
        assert f"| {features} | {report.count('  met')} of {report.count('seeds:')} |" in PAGE


def test_the_returns_of_the_controls(printed):
    means = re.findall(r"a last return of ([\d.]+)", printed("fair_control", "--check"))
    assert means == re.findall(r"\| (0\.\d\d) \(0\.\d\d to", PAGE) != []


def test_the_returns_on_minigrid(printed):
    row = r"\| (\w+) +\| +(\d) \| +([\d.]+) \|"
    rows = re.findall(row, printed("minigrid_learning", "--check"))
    half = len(rows) // 2
    assert half == 12
    for (arm, seeds, maze), (_, _, door) in zip(rows[:half], rows[half:], strict=True):
        name = "None" if arm == "control" else f"`{arm}`"
        (line,) = re.findall(rf"(?m)^\| {name} \|.*", PAGE)
        cells = [cell.strip()[:4] for cell in line.split("|")]
        assert (cells[2], cells[3], cells[6]) == (seeds, f"{float(maze):.2f}", f"{float(door):.2f}")


def test_the_flags_reached_on_mountain_car(printed):
    pair = r"(\w+), bonus: \[(.*)\].*\n.*control: \[(.*)\]"
    rows = re.findall(pair, printed("mountain_car", "--check"))
    assert len(rows) == 4
    for name, bonus, control in rows:
        assert re.search(rf"`{name}_mountain_car` \| [\d,]+ \| {bonus} \| {control} \|", PAGE)


def test_the_keys_and_cells_of_montezuma(printed):
    figures = r"(\d+) cells, (\d+) of them .*\n  The key in (.*) episodes"
    arms = re.findall(figures, printed("montezuma", "draw"))
    assert len(arms) == len(list(ROOT.glob("benchmarks/logs/montezuma/*.npz")))
    for cells, often, keys in arms:
        assert re.search(rf"\| {keys} \| \d+ \| {cells} \| {often} \|", PAGE)


@pytest.mark.parametrize("study", re.findall(r"benchmarks/long_runs\.py (\w+)", PAGE))
def test_a_long_runs_picture_is_drawn(study, printed, tmp_path):
    printed("long_runs", study)
    assert (tmp_path / f"docs/{study}.png").exists()
    assert f"]({study}.png)" in PAGE


def test_the_originals_curves_are_drawn(printed, tmp_path):
    printed("overlays")
    assert {path.name for path in (tmp_path / "docs").iterdir()} == {"breakout.png", "garage.png"}
