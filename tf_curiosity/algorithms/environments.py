"""Opening the environments of the on-policy loop, in the quickest form for their kind."""

import contextlib

from tf_curiosity.algorithms.seeds import env_seeds
from tf_curiosity.config.actor_critics import ActorCriticBase
from tf_curiosity.envs.copies import open_copies
from tf_curiosity.envs.local import LocalEnvs
from tf_curiosity.envs.spec import EnvironmentSpec
from tf_curiosity.envs.vector import SteppedEnvs, VectorEnv
from tf_curiosity.spaces import is_picture


def open_envs(
    settings: ActorCriticBase, spec: EnvironmentSpec, stack: contextlib.ExitStack, group: int = 0
) -> SteppedEnvs:
    seeds = env_seeds(settings.seed, settings.rollout_shape[0], group)
    in_workers = settings.env_workers
    if is_picture(spec.spaces().observation_space) if in_workers is None else in_workers:
        return stack.enter_context(VectorEnv(spec, seeds))
    return LocalEnvs(open_copies(spec, seeds, stack))
