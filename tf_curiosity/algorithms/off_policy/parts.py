"""How the parts that DDPG, TD3 and DQN share are put together."""

import contextlib
from collections.abc import Iterator

import numpy as np

from tf_curiosity.algorithms.added_bonus import added_bonus
from tf_curiosity.algorithms.seeds import split_seed
from tf_curiosity.config.off_policy import OffPolicySettings
from tf_curiosity.envs.copies import Copies, open_copies
from tf_curiosity.envs.recording import Recording, recorded
from tf_curiosity.execution.compiling import suits_xla
from tf_curiosity.learners.off_policy import OffPolicyLearner
from tf_curiosity.training.off_policy.acting import acting
from tf_curiosity.training.off_policy.agent import GreedyAgent
from tf_curiosity.training.off_policy.evaluator import Evaluator
from tf_curiosity.training.off_policy.exploration import Exploration
from tf_curiosity.training.off_policy.loop import OffPolicyLoop, Schedule
from tf_curiosity.training.off_policy.replay import FrameReplay, Replay
from tf_curiosity.training.off_policy.sampler import Sampler

_MAX_EVALUATED_AT_ONCE = 25


def uses_xla(settings: OffPolicySettings, agent: GreedyAgent) -> bool:
    return settings.jit_compile and suits_xla(agent.observations)


def build_replay(settings: OffPolicySettings, agent: GreedyAgent) -> Replay:
    if settings.plays_atari:
        return FrameReplay(agent.spaces, settings.capacity_in_transitions, settings.n_envs)
    return Replay(agent.spaces, settings.capacity_in_transitions)


@contextlib.contextmanager
def open_loop(
    settings: OffPolicySettings,
    agent: GreedyAgent,
    learner: OffPolicyLearner,
    exploration: Exploration,
) -> Iterator[OffPolicyLoop]:
    seeds, xla = split_seed(settings.seed), uses_xla(settings, agent)
    count = settings.n_envs + min(settings.evaluation_episodes, _MAX_EVALUATED_AT_ONCE)
    with contextlib.ExitStack() as stack:
        env_seeds = range(seeds.first_env, seeds.first_env + count)
        envs = open_copies(settings.environment(), env_seeds, stack)
        sampled, bonus = envs[: settings.n_envs], None
        if settings.bonus:
            steps = settings.env_steps_per_cycle // settings.n_envs
            recording = Recording(agent.spaces, settings.n_envs, steps)
            sampled, bonus = recorded(sampled, recording), added_bonus(settings, agent, recording)
        sampler = Sampler(
            Copies(sampled, agent.normalization),
            acting(agent, xla),
            exploration,
            build_replay(settings, agent),
            bonus,
        )
        evaluator = Evaluator(
            envs[settings.n_envs :],
            agent,
            episodes=settings.evaluation_episodes,
            max_length=settings.max_episode_length_eval,
            discount=settings.discount,
            jit_compile=xla,
        )
        schedule = Schedule(
            settings.steps_per_epoch,
            settings.env_steps_per_cycle,
            settings.n_train_steps,
            settings.buffer_batch_size,
            settings.min_buffer_size,
        )
        rng = np.random.default_rng(seeds.draws)
        yield OffPolicyLoop(agent, sampler, learner, evaluator, schedule, rng)
