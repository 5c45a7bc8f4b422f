"""The copies that a run needs, of the one environment that a script has made."""

import contextlib
import copy
import functools
from collections.abc import Callable
from typing import Any

from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence

from tf_curiosity.envs.wrappers import Env
from tf_curiosity.errors import UserError

_STEPS_COMPARED = 100
_FIX = "and a run needs several; give a function that makes one."


def copier_of(env: Env) -> Callable[[], Env]:
    try:
        model = copy.deepcopy(env)
        # Such a task, as MuJoCo's and Box2D's are, is copied by building it anew.
        with contextlib.closing(copy.deepcopy(model)) as other:
            is_rebuilt = isinstance(env.unwrapped, EzPickle)
            differs = is_rebuilt and not data_equivalence(_play(env), _play(other), exact=True)
    except Exception as error:
        raise UserError(f"env= cannot be copied ({error!r}), {_FIX}") from error
    if differs:
        raise UserError(f"a copy of env= loses what was changed after it was made, {_FIX}")
    return functools.partial(copy.deepcopy, model)


def _play(env: Env) -> tuple[Any, ...]:
    (actions := copy.deepcopy(env.action_space)).seed(0)
    shown = [copy.deepcopy(env.reset(seed=0)[0])]
    for _ in range(_STEPS_COMPARED):
        observation, reward, terminated, truncated, _ = env.step(actions.sample())
        shown += [copy.deepcopy(observation), reward]
        if terminated or truncated:
            break
    return tuple(shown)
