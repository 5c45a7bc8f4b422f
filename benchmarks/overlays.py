"""Draws the logs in logs/ over the originals' curves, as docs/breakout.png and docs/garage.png.

rnd_learning.py and garage_learning.py make those logs.
"""

import json

import marks
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tf_curiosity.legacy.curves import Curve, read_curve
from tf_curiosity.studies.plots import draw_lines, mean_line, with_seeds

DOCS = marks.HERE.parent / "docs"
GARAGE = {"ddpg": "Pendulum", "td3": "Pendulum"} | dict.fromkeys(
    ("dqn", "ppo", "trpo", "reps"), "CartPole"
)


def ours(system: str, run: str) -> list[Curve]:
    return [read_curve([log]) for log in sorted(marks.HERE.glob(f"logs/{system}_{run}_?.csv"))]


def original(system: str, run: str, column: str) -> list[Curve]:
    logs = json.loads((marks.HERE / "originals" / f"{system}.json").read_text())["runs"][run]
    # A row of our logs, like garage's own, comes nine cycles of 200 steps after its evaluation.
    lag = 1800 if run in ("ddpg", "td3", "dqn") else 0
    return [
        Curve(np.add(log["env_steps"], lag), np.array(log[column]), column)
        for log in logs["seeds"].values()
    ]


def overlay(
    axes: Axes, system: str, run: str, column: str, title: str, **further: list[Curve]
) -> None:
    lines = {"tf-curiosity": ours(system, run), "the original": original(system, run, column)}
    draw_lines(axes, {with_seeds(k, x): mean_line(x) for k, x in (lines | further).items()})
    axes.set(title=title, ylabel="return")


def main() -> None:
    figure = Figure((6.4, 3.4), layout="constrained")
    slowest = {"our slowest, run again for longer": ours("rnd", "breakout_long")}
    overlay(figure.subplots(), "rnd", "breakout_cnn", "eprew", "RND on Breakout", **slowest)
    figure.savefig(DOCS / "breakout.png")

    figure = Figure((11, 6), layout="constrained")
    for axes, (run, task) in zip(figure.subplots(2, 3).flat, GARAGE.items(), strict=True):
        overlay(axes, "garage", run, "return", f"{run.upper()} on {task}")
    figure.savefig(DOCS / "garage.png", dpi=90)


if __name__ == "__main__":
    main()
