"""Plot the paths that an export of te_ppo_point takes in its four tasks."""

import argparse
import json
from pathlib import Path

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from tf_curiosity.envs.spec import EnvironmentSpec

EPISODES_EACH = 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("export", type=Path)
parser.add_argument("picture", type=Path)
options = parser.parse_args()

description = json.loads((options.export / "assets" / "tf_curiosity.json").read_text())
spec = EnvironmentSpec(**description["environment"])
goals, env = [task["goal"] for task in spec.options["tasks"]], spec.make(seed=0)
model = tf.saved_model.load(str(options.export))

figure = Figure(figsize=(4.5, 4.5), layout="constrained")
axes = figure.subplots()
for episode in range(EPISODES_EACH * len(goals)):
    seen, ended = [env.reset()], None
    while not ended:
        inputs = {"observation": seen[-1][None], "task": [env.label], "seed": [episode, len(seen)]}
        outputs = model.signatures["sample"](**{k: tf.constant(x) for k, x in inputs.items()})
        observation, _, ended, *_ = env.step(outputs["action"][0].numpy())
        seen.append(observation)
    axes.plot(*np.array(seen).T[:2], color=f"C{episode % len(goals)}", linewidth=0.8)
for task, goal in enumerate(goals):
    axes.plot(*goal, "*", color=f"C{task}", markersize=14, label=f"task {task}")
axes.set(aspect="equal", xlabel="x", ylabel="y")
axes.legend()
figure.savefig(options.picture, dpi=100)
