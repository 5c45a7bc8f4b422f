"""Time and memory at ten times the environments, rollout and replay. See docs/performance.md."""

import os

import speed


def rnd(envs: int, steps: int, iterations: int) -> speed.Work:
    flags = ["--policy=cnn", f"--num_env={envs}", f"--nsteps={steps}"]
    return speed.Work([*speed.RND, *flags], envs * steps, iterations)


def ddpg(capacity: int) -> speed.Work:
    """Its first epoch fills the replay."""
    flags = ["--config=ddpg_quick", "--evaluation_episodes=0", "--n_envs=100", "--batch_size=1000"]
    flags += [f"--capacity_in_transitions={capacity}", f"--steps_per_epoch={capacity // 1000}"]
    return speed.Work(["ddpg", *flags], capacity, 2)


WORK = {
    "rnd, 16 environments, 128 steps": rnd(16, 128, 10),
    "rnd, 160 environments, 128 steps": rnd(160, 128, 2),
    "rnd, 16 environments, 1,280 steps": rnd(16, 1280, 2),
    "ddpg, replay of 100,000": ddpg(10**5),
    "ddpg, replay of 1,000,000": ddpg(10**6),
}


def main() -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    for name, work in WORK.items():
        steps_per_second, megabytes, _ = speed.measure(work)
        print(f"{name:36}{steps_per_second:8.0f} steps/s{megabytes:8.0f} MB", flush=True)


if __name__ == "__main__":
    main()
