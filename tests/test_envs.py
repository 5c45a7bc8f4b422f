import numpy as np
import psutil
import pytest

from tf_curiosity import RunError
from tf_curiosity.algorithms.curiosity.settings import CuriositySettings
from tf_curiosity.algorithms.garage.off_policy.settings import DqnSettings
from tf_curiosity.algorithms.rnd.settings import RndSettings
from tf_curiosity.envs.vector import VectorEnv
from tf_curiosity.runs.archives import Archives

OTHER_HARD_GAMES = "Gravitar", "Pitfall", "PrivateEye", "Solaris", "Venture"
SPEC = RndSettings(max_episode_steps=30).environment()


def play(env, actions):
    steps = []
    for action in actions:
        steps.append(env.step(action))
        if steps[-1].episode:
            steps.append(env.reset())
    return steps


@pytest.mark.parametrize(
    "game",
    [
        "MontezumaRevenge",
        "Breakout",
        *(pytest.param(game, marks=pytest.mark.slow) for game in OTHER_HARD_GAMES),
    ],
)
@pytest.mark.parametrize("settings", [RndSettings, CuriositySettings, DqnSettings])
def test_a_restored_game_goes_on_exactly(settings, game, tmp_path):
    spec = settings(env=f"{game}NoFrameskip-v4", max_episode_steps=130).environment()
    env, other = spec.make(seed=1), spec.make(seed=1)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=300)
    env.reset()
    play(env, actions[:101])
    Archives(tmp_path).save(0, env.get_state())
    other.set_state(Archives(tmp_path).load(0))
    np.testing.assert_equal(play(other, actions[101:]), play(env, actions[101:]))


@pytest.mark.parametrize("num_workers", [1, 3])
def test_workers_and_groups_give_what_each_environment_gives_alone(num_workers):
    actions = np.random.default_rng(0).integers(18, size=(40, 4))
    alone = [SPEC.make(seed) for seed in range(4)]
    groups = slice(0, 2), slice(2, 4)
    with VectorEnv(SPEC, range(4), num_workers) as envs:
        np.testing.assert_equal(envs.reset(), [env.reset() for env in alone])
        for row in actions:
            for rows in groups:
                envs.begin_step(rows, row[rows])
            for rows in groups:
                step = envs.finish_step(rows)
                own = [env.step(a) for env, a in zip(alone[rows], row[rows], strict=True)]
                assert step.episodes == [each.episode for each in own if each.episode]
                for env, each, seen in zip(alone[rows], own, step.observations, strict=True):
                    np.testing.assert_equal(seen, env.reset() if each.episode else each.observation)


def test_an_environment_that_raises_or_dies_is_reported():
    others = psutil.Process().children()
    with VectorEnv(SPEC, [0]) as envs:
        envs.reset()
        with pytest.raises(RunError, match="raised IndexError"):
            envs.step(np.array([99]))
        children = set(psutil.Process().children()) - set(others)
        (worker,) = (child for child in children if "spawn_main" in " ".join(child.cmdline()))
        worker.kill()
        with pytest.raises(RunError, match=r"died \(Killed\)"):
            envs.step(np.array([0]))
