"""The settings of the commands that work on many runs."""

import dataclasses
import re
from pathlib import Path

from tf_curiosity.config.settings import Settings, json_object, setting
from tf_curiosity.config.training import MAX_SEED, MAX_STEPS
from tf_curiosity.errors import UserError

MAX_RUNS = 1000  # of one sweep. Slurm's arrays usually hold no more.
PICTURES = ".png", ".jpg", ".svg", ".pdf"
TABLES = ".md", ".csv", ".tex"


@dataclasses.dataclass(frozen=True, kw_only=True)
class SweepSettings(Settings):
    logdir: str = setting("", "The study's folder, which gets a folder for each run. Required.")
    seeds: str = setting("0,1,2", "The seeds of each setting, as in 0,1,2 or 0-9.")
    vary: str = setting(
        "",
        "FLAG=A,B trains with each of those values. Repeat it for every combination of several "
        'flags. A comma within [], {}, () or "" belongs to its value.',
    )
    jobs: int | None = setting(
        None, "Runs at a time. Without it 1, or as many as Slurm allows.", low=1, high=MAX_RUNS
    )
    submit: str | None = setting(
        None,
        "Hand the runs to Slurm, or to submitit's local executor, and do not wait for them.",
        choices=("slurm", "local"),
    )
    submit_options: str = setting(
        "", "A JSON object of submitit's parameters, such as partition and timeout_min."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.logdir:
            raise UserError("--logdir is missing; name a folder for the study.")
        if json_object("submit_options", self.submit_options) and not self.submit:
            raise UserError("--submit_options is for a cluster; add --submit=slurm.")

    def seed_list(self) -> list[int]:
        seeds: dict[int, None] = {}
        for part in re.split(r"[,\s]+", self.seeds.strip("[](), ")):
            found = re.fullmatch(r"(\d{1,10})(?:-(\d{1,10}))?", part)
            span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
            if not span or span[-1] > MAX_SEED or len(seeds) + len(span) > MAX_RUNS:
                raise UserError(
                    f"--seeds={self.seeds[:100]!r} is not valid; give up to {MAX_RUNS:,} numbers "
                    f"from 0 to {MAX_SEED}, as in 0,1,2 or 0-9."
                )
            seeds |= dict.fromkeys(span)
        return list(seeds)


@dataclasses.dataclass(frozen=True, kw_only=True)
class CurveSettings(Settings):
    x: str = setting("", "The column of steps. Without it, the one that each log is known to have.")
    y: str = setting("", "The column of values. Without it, each log's return.")
    smooth: int = setting(1, "Replace each value by the mean of the last this many.", low=1)
    title: str = setting("", "Text above the plot.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlotSettings(CurveSettings):
    output: str = setting("", "A .png, .jpg, .svg or .pdf file. Required.")
    band: str = setting(
        "range",
        "Draw seeds as their mean from the lowest to the highest, as their IQM in its 95% "
        "bootstrap interval, or as their mean alone.",
        choices=("range", "interval", "none"),
    )
    each: bool = setting(False, "Give every run its own line, named after its folder or file.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.output.lower().endswith(PICTURES):
            raise UserError(
                f"--output={self.output!r} is no picture; name a .png, .jpg, .svg or .pdf."
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class CompareSettings(CurveSettings):
    output: str = setting(
        "", "A .md, .csv or .tex file for the table, or a .png, .jpg, .svg or .pdf for curves."
    )
    at: str = setting(
        "",
        "The step at which runs are scored, or `end` for each run's own last. Without it, the "
        "last that all runs of a task have reached.",
    )
    target: float | None = setting(None, "Also give the steps that it took to reach this value.")
    baseline: str = setting(
        "", "The group to beat, by its label or a flag=value of it. Without it, the first."
    )
    normalize: str = setting(
        "",
        "Put tasks on one scale: `minmax` by their lowest and highest logged values, or a JSON "
        'object with the values that become 0 and 1, as in {"CartPole-v1": [20, 500]}.',
    )
    per_task: bool = setting(False, "Give each task its own rows, and pool none.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.output and Path(self.output).suffix.lower() not in TABLES + PICTURES:
            raise UserError(
                f"--output={self.output!r} is no table or picture; end it in "
                f"{', '.join(TABLES + PICTURES)}."
            )
        self.step()
        self.scales()

    def step(self) -> float | None:
        """That of `at`, if it gives one."""
        if self.at in ("", "end"):
            return None
        try:
            if 0 <= (step := float(self.at)) <= MAX_STEPS:
                return step
        except ValueError:
            pass
        raise UserError(f"--at={self.at!r} is not valid; give a count of steps, or end.")

    def scales(self) -> dict[str, tuple[float, float]]:
        """Those that `normalize` gives, by task."""
        if self.normalize in ("", "minmax"):
            return {}
        try:
            pairs = json_object("normalize", self.normalize).items()
            scales = {task: (float(low), float(high)) for task, (low, high) in pairs}
            if scales and all(0 < abs(high - low) < 1e38 for low, high in scales.values()):
                return scales
        except (UserError, TypeError, ValueError, OverflowError):
            pass
        raise UserError(
            f"--normalize={self.normalize[:100]!r} is not valid; give minmax, or two different "
            """numbers for each task, as in '{"CartPole-v1": [20, 500]}'."""
        )
