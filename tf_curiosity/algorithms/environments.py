"""Opening the environments of the on-policy loop, in the quickest form for their kind."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from tf_curiosity.algorithms.seeds import env_seeds, rank_generator, split_seed
from tf_curiosity.config.actor_critics import ActorCriticBase
from tf_curiosity.config.on_policy import OnPolicySettings, RolloutSettings
from tf_curiosity.envs.copies import open_copies
from tf_curiosity.envs.local import LocalEnvs
from tf_curiosity.envs.recording import RecordedEnvs
from tf_curiosity.envs.spaces import holds_codes, is_picture
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.envs.vector import SteppedEnvs, VectorEnv
from tf_curiosity.training.agent import Agent
from tf_curiosity.training.collector import Collector
from tf_curiosity.training.final_observations import FinalObservations
from tf_curiosity.training.on_policy import OnPolicyLoop
from tf_curiosity.training.policy_agent import PolicyAgent
from tf_curiosity.training.tracker import Tracker


def open_envs(
    settings: ActorCriticBase, spec: EnvironmentSpec, stack: contextlib.ExitStack, group: int = 0
) -> SteppedEnvs:
    seeds = env_seeds(settings.seed, settings.rollout_shape[0], group)
    if (in_workers := settings.env_workers) is None:
        space = spec.spaces().observation_space
        in_workers = is_picture(space) and not holds_codes(space)
    if in_workers:
        return stack.enter_context(VectorEnv(spec, seeds))
    return LocalEnvs(open_copies(spec, seeds, stack))


def collector_for_bonus(
    settings: OnPolicySettings,
    agent: PolicyAgent,
    envs: SteppedEnvs,
    trackers: Sequence[Tracker] = (),
) -> Collector:
    """It keeps each episode's final observation for a bonus that wants it."""
    _, steps = settings.rollout_shape
    if settings.bonus and settings.bonus_sees == "final" and agent.bonus.sees_final_observations:
        envs = RecordedEnvs(envs, steps)
        trackers = [*trackers, FinalObservations(envs.recording)]
    return Collector(envs, agent.policy, steps, trackers)


@contextlib.contextmanager
def loop_on_workers(
    build_loop: Callable[..., OnPolicyLoop], settings: RolloutSettings, agent: Agent
) -> Iterator[OnPolicyLoop]:
    """The `open_loop` of an algorithm with a bonus."""
    seeds = env_seeds(settings.seed, settings.rollout_shape[0])
    with VectorEnv(settings.environment(), seeds) as envs:
        yield build_loop(settings, agent, envs, rank_generator(split_seed(settings.seed).draws))
