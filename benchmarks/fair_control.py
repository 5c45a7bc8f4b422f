"""Why does RND's plain control fail on DoorKey-5x5? Needs `pip install minigrid`.

Trains each arm, and measures how hard each term of the loss pulls on the policy's shared body.
Writes logs/fair_control.json.
"""

import json

import marks
import numpy as np
import tensorflow as tf

from tf_curiosity.algorithms.rnd import assembly
from tf_curiosity.algorithms.rnd.settings import RndSettings

RESULTS = marks.HERE / "logs" / "fair_control.json"
SETTINGS = {
    "env": "door_key:FlatDoorKey-v0",
    "policy": "cnn",
    "policy_size": "small",
    "hidsize": 64,
    "extrahid": False,
    "num_env": 16,
    "warmup_steps": 128,
    "lr": 3e-4,
}
ITERATIONS = 40
SEEDS = range(5)  # The settings were chosen on seeds from 100 on.
TERMS = "policy", "entropy", "value_int", "value_ext"


class WithValueLoss(RndSettings):
    fits_bonus_value = True


class WithoutValueLoss(RndSettings):
    fits_bonus_value = False


ARMS = {
    "bonus": (RndSettings, {}),
    "control": (RndSettings, {"int_coeff": 0}),
    "control, ent_coef=0": (RndSettings, {"int_coeff": 0, "ent_coef": 0}),
    "control, ext_coeff=40": (RndSettings, {"int_coeff": 0, "ext_coeff": 40}),
    "control, only standardised": (WithValueLoss, {"int_coeff": 0, "norm_adv": True}),
    "control, only without the value loss": (WithoutValueLoss, {"int_coeff": 0}),
    "bonus, norm_adv": (RndSettings, {"norm_adv": True}),
    "control, norm_adv": (RndSettings, {"int_coeff": 0, "norm_adv": True}),
}


def gradient_norms(learner, settings, batch) -> list[float]:
    """Of TERMS, each with its weight in the loss."""
    policy = learner.policy
    with tf.GradientTape(persistent=True) as tape:
        terms = learner.terms(policy, batch)
        errors = 0.5 * settings.vf_coef * tf.square(policy.on_rollout(batch)[1] - batch.returns)
        of_bonus = float(settings.fits_bonus_value) * errors[..., 0]
        losses = terms.pg, settings.ent_coef * terms.ent, of_bonus, errors[..., 1]
        losses = list(map(tf.reduce_mean, losses))
    body = policy.body.trainable_variables
    return [float(tf.linalg.global_norm(tape.gradient(loss, body))) for loss in losses]


def measure(arm: str, seed: int) -> dict:
    settings_class, flags = ARMS[arm]
    settings = settings_class(seed=seed, **SETTINGS | flags)
    agent = assembly.build_agent(settings, settings.environment().spaces())
    returns, norms, batches = [], [], []
    with assembly.open_loop(settings, agent) as loop:
        learner, step = loop.learner, loop.learner.step

        def watched_step(batch):
            batches.append(batch)
            # At the first step of every fourth iteration, where no ratio is clipped yet.
            if len(batches) == 1 and len(returns) % 4 == 0:
                norms.append(gradient_norms(learner, settings, batch))
            return step(batch)

        learner.step = watched_step
        list(loop.warm_up())
        for _ in range(ITERATIONS):
            batches.clear()
            _, row, _ = loop.iterate()
            returns.append(float(row["eprew"]))
    print(f"{arm}, seed {seed}: {returns[-1]:.2f}", flush=True)
    columns = {"eprew": returns} | dict(zip(TERMS, zip(*norms, strict=True), strict=True))
    rounded = {name: [float(f"{x:.4g}") for x in each] for name, each in columns.items()}
    return {"arm": arm, "seed": seed, **rounded}


def report(results: list[dict]) -> None:
    for arm in ARMS:
        runs = [run for run in results if run["arm"] == arm]
        last = [run["eprew"][-1] for run in runs]
        print(f"{arm}: a last return of {np.mean(last):.2f}, by seed {np.round(last, 2)}")
        # The first half, in which the agent must make something of its first few rewards.
        early = {
            term: np.median([run[term][: len(run[term]) // 2] for run in runs]) for term in TERMS
        }
        print("  median gradient norms:", ", ".join(f"{k} {x:.2g}" for k, x in early.items()))


def main() -> None:
    if marks.wants_training(__doc__):
        runs = [measure(arm, seed) for arm in ARMS for seed in SEEDS]
        RESULTS.write_text("[\n" + ",\n".join(map(json.dumps, runs)) + "\n]\n")
    report(json.loads(RESULTS.read_text()))


if __name__ == "__main__":
    main()
