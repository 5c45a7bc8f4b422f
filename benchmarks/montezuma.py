"""Where do RND, its fair control and random play go in Montezuma's Revenge?

`montezuma.py train ARM RUN` trains an arm, or resumes it, and keeps its visits and episodes in
logs/montezuma/. `montezuma.py random` does the same for random play. `montezuma.py draw` prints
the figures of all that are kept, and draws docs/montezuma.png.
"""

import argparse
from pathlib import Path
from unittest import mock

import long_runs
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

import tf_curiosity
from tf_curiosity.algorithms.rnd import assembly
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.commands.agents import read_settings
from tf_curiosity.envs.rnd_atari import LocatingAtari
from tf_curiosity.experience.rollout import Rollout
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.training.tracker import Tracker

LOGS = long_runs.HERE / "logs" / "montezuma"
FLAGS = {"config": "rnd_paper", "num_env": 32, "seed": 0}
ARMS = {
    "rnd": {"int_coeff": 1, "norm_adv": True},
    "control": {"int_coeff": 0, "norm_adv": True},
    "raw": {"int_coeff": 1, "norm_adv": False},
}
TITLES = {
    "rnd": "RND",
    "control": "Its control",
    "random": "Random play",
    "raw": "RND with raw advantages",
}
COLUMNS = "env_steps", "episode_return", "eprooms", "n_rooms", "rewintmean_unnorm", "opt_ent"
KEY = 100  # Nothing pays before the first key.
# Each room's storey and column in the pyramid. The game starts in room 1, at the top.
ROOMS = [(storey, column) for storey in range(4) for column in range(-storey - 1, storey + 2)]
RAM_OFFSET = 20  # which `LocatingAtari` takes from x and y
WIDTH, FLOOR, CEILING = 160, 132, 256  # in the RAM's units
CELL = 4
OFTEN = 100  # steps. In a long run, a single jump or fall has passed through most cells.


class Visits(Tracker):
    """Counts the steps that end in each room, y and x. A checkpoint holds the counts."""

    def __init__(self) -> None:
        super().__init__(visits=np.zeros((len(ROOMS), 256, 256), np.int32))

    def count(self, positions: np.ndarray) -> None:
        x, y, room, _ = positions.T
        np.add.at(self.carried["visits"], (room, y + RAM_OFFSET, x + RAM_OFFSET), 1)

    def finish(self, rollout: Rollout, rng: np.random.Generator) -> Rollout:
        self.count(rollout.positions)
        return rollout


def train(arm: str, logdir: Path, steps: int) -> None:
    """The RAM is only read, so the run is that of `tf-curiosity train rnd` with the same flags."""
    pipeline = "locating_atari", RndSettings().atari_pipeline()[1]
    with (
        mock.patch.object(RndSettings, "atari_pipeline", return_value=pipeline),
        mock.patch.object(assembly, "build_trackers", return_value=[Visits()]),
    ):
        if not logdir.exists():
            flags = FLAGS | ARMS[arm]
            run = tf_curiosity.train("rnd", logdir=logdir, num_timesteps=steps, **flags)
        elif ARMS[arm].items() <= vars(read_settings(RunFolder(logdir))).items():
            run = tf_curiosity.resume(logdir, num_timesteps=steps)
        else:
            raise SystemExit(f"{logdir} is not a run of {arm}; name another folder.")

    (counts,) = RunFolder(run).checkpoints.load_newest()["loop"]["collector"]["trackers"]
    episodes = run.episodes()
    keep(arm, **counts, ends=episodes["step"], returns=episodes["return"])
    long_runs.keep(run.progress(), COLUMNS, LOGS / f"{arm}.csv")


def play_at_random(steps: int) -> None:
    env, tracker, ends, returns = LocatingAtari(RndSettings().env, seed=0), Visits(), [], []
    positions = np.zeros((steps, 4), int)
    env.reset()
    for t, action in enumerate(np.random.default_rng(0).integers(env.action_space.n, size=steps)):
        step = env.step(action)
        positions[t] = step.position
        if step.episode:
            ends.append(t + 1)
            returns.append(step.episode.total_reward)
            env.reset()
    tracker.count(positions)
    keep("random", **tracker.carried, ends=np.array(ends), returns=np.array(returns))


def keep(arm: str, **arrays: np.ndarray) -> None:
    LOGS.mkdir(exist_ok=True)
    np.savez_compressed(LOGS / f"{arm}.npz", **arrays)


def cells(visits: np.ndarray) -> np.ndarray:
    """[room, y, x] in squares of `CELL`, with the ceiling first."""
    inside = visits[:, FLOOR:CEILING, :WIDTH][:, ::-1]
    return inside.reshape(len(ROOMS), -1, CELL, WIDTH // CELL, CELL).sum((2, 4))


def report(arm: str, visits: np.ndarray, ends: np.ndarray, returns: np.ndarray) -> None:
    counts, with_key = cells(visits), ends[returns >= KEY]
    rooms = {room: int(steps) for room, steps in enumerate(visits.sum((1, 2))) if steps}
    print(f"{TITLES[arm]}, {visits.sum():,} steps. By room: {rooms}")
    print(f"  {np.count_nonzero(counts)} cells, {np.sum(counts >= OFTEN)} of them {OFTEN} times")
    print(f"  The key in {len(with_key):,} of {len(ends):,} episodes")
    if len(with_key):
        print(f"  The first of them ends at step {with_key[0]:,}. Best return: {returns.max():.0f}")


def draw() -> None:
    logs = {arm: np.load(log) for arm in TITLES if (log := LOGS / f"{arm}.npz").exists()}
    maps = {arm: cells(log["visits"]) for arm, log in logs.items()}
    rooms = np.flatnonzero(sum(maps.values()).any((1, 2)))
    storeys, columns = np.transpose([ROOMS[room] for room in rooms])
    shape = storeys.max() + 1, np.ptp(columns) + 1
    inches = len(maps) * (2.6 * shape[1] + 0.8), 2.1 * shape[0] + 0.6
    figure = Figure(inches, layout="constrained")
    scale = LogNorm(1, max(each.max() for each in maps.values()))
    parts = figure.subfigures(1, len(maps), squeeze=False).flat
    for part, (arm, counts) in zip(parts, maps.items(), strict=True):
        part.suptitle(TITLES[arm])
        grid = part.add_gridspec(*shape)
        for room, storey, column in zip(rooms, storeys, columns - columns.min(), strict=True):
            axes = part.add_subplot(grid[storey, column], xticks=[], yticks=[])
            axes.set_title(f"room {room}", fontsize="small")
            picture = axes.imshow(counts[room], norm=scale)
        part.colorbar(picture, ax=part.axes, label="steps")
        report(arm, **logs[arm])
    figure.savefig(long_runs.HERE.parent / "docs/montezuma.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("draw")
    training = commands.add_parser("train")
    training.add_argument("arm", choices=ARMS)
    training.add_argument("run", type=Path)
    for command in training, commands.add_parser("random"):
        command.add_argument("--steps", type=int, default=3_000_000)
    options = parser.parse_args()
    if options.command == "train":
        train(options.arm, options.run, options.steps)
    elif options.command == "random":
        play_at_random(options.steps)
    else:
        draw()


if __name__ == "__main__":
    main()
