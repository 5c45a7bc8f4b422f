"""A bonus in a loop of your own: tabular Q-learning crosses a frozen lake with RND's help."""

import gymnasium
import numpy as np

from tf_curiosity import BonusTrainer, RndBonus

env = gymnasium.make("FrozenLake-v1", map_name="8x8", is_slippery=False)
bonus = BonusTrainer(RndBonus(env.observation_space, env.action_space, width=1), lr=1e-3)
bonus.observe(np.arange(env.observation_space.n))  # Else: some random play.

rng = np.random.default_rng(0)
q = np.zeros((env.observation_space.n, env.action_space.n))
for episode in range(1, 2001):
    state, done, steps = env.reset(seed=episode)[0], False, []
    while not done:
        action = rng.integers(4) if rng.random() < 0.2 else q[state].argmax()
        next_state, reward, terminated, truncated, _ = env.step(action)
        steps.append((state, action, next_state, reward, terminated))
        state, done = next_state, terminated or truncated
    if reward:
        print(f"Reached the goal in episode {episode}.")
        break

    states, actions, next_states, rewards, ends = map(np.array, zip(*steps, strict=True))
    rewards = rewards + bonus.rewards(states, actions, next_states)
    bonus.update(states, actions, next_states)
    for t in reversed(range(len(steps))):
        target = 0.0 if ends[t] else rewards[t] + 0.95 * q[next_states[t]].max()
        q[states[t], actions[t]] = target

bonus.save("bonus.npz")
bonus.restore("bonus.npz")
