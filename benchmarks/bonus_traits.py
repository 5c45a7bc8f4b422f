"""For each bonus at its defaults: what a step costs, and what it pays for watching the noisy TV."""

import time

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

import tf_curiosity
from tf_curiosity.config.bonuses import BUILT_IN
from tf_curiosity.envs import minigrid_tasks

SEEDS, ROLLOUTS, ENVS, STEPS = range(3), 25, 4, 64


def rollouts(env_id: str, seed: int, count: int, envs: int = ENVS) -> list[list[np.ndarray]]:
    """Of random play. Each has the arguments of `rewards`, and last whether the TV is watched."""
    rng, played = np.random.default_rng(seed), []
    for _ in range(envs):
        env, steps, ended = gymnasium.make(env_id, disable_env_checker=True), [], True
        for action in rng.integers(env.action_space.n, size=count * STEPS):
            if starts := ended:
                seen, info = env.reset(seed=int(rng.integers(2**31)))
            following, _, *ends, info = env.step(action)
            views = [x["image"] if isinstance(x, dict) else x for x in (seen, following)]
            steps.append((views[0], action, views[1], starts, info.get("watching", False)))
            seen, ended = following, any(ends)
        played.append(list(map(np.array, zip(*steps, strict=True))))
    by_kind = (np.split(np.stack(each), count, axis=1) for each in zip(*played, strict=True))
    return list(map(list, zip(*by_kind, strict=True)))


def trainer_of(name: str, observations: Box, actions: int, seed: int) -> tf_curiosity.BonusTrainer:
    options = {} if name == "counts" else {"seed": seed}
    bonus = getattr(tf_curiosity, BUILT_IN[name][1])(observations, Discrete(actions), **options)
    return tf_curiosity.BonusTrainer(bonus, lr=3e-4, seed=seed)


def use(trainer: tf_curiosity.BonusTrainer, rollout: list[np.ndarray], **fit: int) -> np.ndarray:
    trainer.observe(rollout[2])
    rewards = trainer.rewards(*rollout[:4])
    trainer.fit(*rollout[:3], **fit)
    return rewards


def microseconds(name: str, played: list[list[np.ndarray]]) -> float:
    """Of the processor, on MiniGrid's views, once RE3's store is full."""
    trainer = trainer_of(name, Box(0, 10, (7, 7, 3), np.uint8), 7, 0)
    for rollout in played[: -2 if name == "re3" else 1]:
        use(trainer, rollout)
    started = time.process_time()
    steps = sum(use(trainer, rollout).size for rollout in played[-2:])
    return 1e6 * (time.process_time() - started) / steps


def at_the_tv(name: str, seed: int) -> float:
    """The mean reward for staying before the screen, over that for walking in the corridor."""
    trainer = trainer_of(name, Box(0, 255, (16, 16, 1), np.uint8), 2, seed)
    staying, walking = [], []
    for rollout in rollouts("NoisyTV-v0", seed, ROLLOUTS):
        rewards, watched = use(trainer, rollout, batch_size=32), rollout[0][:, :, 0, 0, 0] > 0
        staying.append(rewards[watched & rollout[4]])
        walking.append(rewards[~watched & ~rollout[4]])
    return np.concatenate(staying[-5:]).mean() / np.concatenate(walking[-5:]).mean()


def main() -> None:
    from tf_curiosity.process.machine import start_tensorflow

    start_tensorflow("cpu")
    minigrid_tasks.register()
    views = rollouts("MiniGrid-MultiRoom-N6-v0", 0, 12, envs=16)
    for each in BUILT_IN:
        ratios = " ".join(f"{at_the_tv(each, seed):.3g}" for seed in SEEDS)
        print(f"{each}: {microseconds(each, views):.0f} µs; at the TV {ratios}", flush=True)


if __name__ == "__main__":
    main()
