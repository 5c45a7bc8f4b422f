"""Keeps the thinned logs of a study from docs/results.md in logs/, and draws its picture there."""

import argparse
import csv
from pathlib import Path

import tf_curiosity

HERE = Path(__file__).parent
ROWS = 100
# A title, the column to draw, and further columns to keep.
STUDIES = {
    "hopper": ("ppo2 on Hopper-v5", "episode_return", ()),
    "task_embedding": (
        "te_ppo_point",
        "Evaluation/AverageReturn",
        ("Evaluation/SuccessRate", "policy/Entropy"),
    ),
}


def keep(run: tf_curiosity.Run, log: Path, columns: list[str]) -> None:
    progress = run.progress()
    rows = list(zip(*(progress[name] for name in columns), strict=True))
    thinned = rows[:: -max(len(rows) // ROWS, 1)][::-1]  # The last row stays.
    with log.open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([columns, *([f"{x:.7g}" for x in row] for row in thinned)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=STUDIES)
    parser.add_argument("study", type=Path, nargs="?", help="without it, only draw the kept logs")
    options = parser.parse_args()
    (title, column, further), logs = STUDIES[options.name], HERE / "logs" / options.name
    logs.mkdir(exist_ok=True)
    for log in options.study.glob("*/progress.csv") if options.study else ():
        run = tf_curiosity.Run(log.parent)
        keep(run, logs / f"{run.name}.csv", ["env_steps", column, *further])
    lines = [f"{log.stem.replace('=', ' ')}={log}" for log in sorted(logs.glob("*.csv"))]
    tf_curiosity.plot(lines, HERE.parent / f"docs/{options.name}.png", y=column, title=title)


if __name__ == "__main__":
    main()
