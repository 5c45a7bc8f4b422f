"""Any Gymnasium environment, as training needs it."""

import contextlib
import copy
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tf_curiosity.envs import minigrid_tasks, registry
from tf_curiosity.envs.action_map import ActionMap
from tf_curiosity.envs.carried_state import CarriedState
from tf_curiosity.envs.environment import Episode, NotRestoredError, Step
from tf_curiosity.envs.faults import environment_faults
from tf_curiosity.envs.global_generators import GlobalGenerators
from tf_curiosity.envs.observation_map import ObservationMap
from tf_curiosity.envs.spaces import LARGEST, check_actions
from tf_curiosity.envs.wrappers import Wrappers, import_modules, layers_of, make_task
from tf_curiosity.errors import RunError, UserError
from tf_curiosity.experience.keys import key_of
from tf_curiosity.state import State

_LARGEST_REWARD = float(LARGEST)
_NUMBERS, _SEQUENCES = (float, int), (tuple, list)


class GymnasiumTask:
    """The task's own observations, with any entries by name. A time limit ends an episode."""

    def __init__(
        self,
        env_id: str,
        seed: int,
        *,
        kwargs: dict[str, Any],
        max_episode_steps: int,
        reward_scale: float,
        multi_actions: bool = False,
        clip_actions: bool = True,
        action_map: dict[str, Any] | None = None,
        wrappers: Wrappers = (),
        observation_keys: Sequence[str] = (),
    ) -> None:
        """With the arguments of an `action_map` it takes a policy's actions, else the task's."""
        if ":" in env_id or wrappers or minigrid_tasks.is_minigrid_id(env_id):
            with contextlib.closing(GlobalGenerators(0)) as generators, generators:
                import_modules(env_id, wrappers)  # They draw alike in every process.
        is_known = registry.follows_its_seed(env_id) and not wrappers
        self._globals = None if is_known else GlobalGenerators(seed)
        self._task_generators = self._globals or contextlib.nullcontext()
        try:
            with self._task_generators:
                self._env = make_task(env_id, kwargs, wrappers)
        finally:
            self._return_globals()
        if self._globals:
            _unshare_spaces(self._env.unwrapped)
        self._task_observations: Any = getattr(self._env, "observation_space", None)
        self._task_actions: Any = getattr(self._env, "action_space", None)
        task, declared = self._env.unwrapped, self._task_observations
        own: Any = getattr(task, "state_key", None)
        self._name_state = own if callable(own) else None
        if minigrid_tasks.is_minigrid(task):
            self._name_state = self._name_state or minigrid_tasks.GridMirror(task).state_key
            declared = minigrid_tasks.with_true_bounds(declared, layers_of(self._env))
        try:
            flag = f"--env={env_id!r}" + (" in its --env_wrapper" if wrappers else "")
            self._to_array = ObservationMap(declared, observation_keys, flag)
            check_actions(self._task_actions, flag, multi_actions)
        except UserError:
            self.close()
            raise
        self.observation_space = self._to_array.space
        self.observation_map = None if self._to_array.is_identity else self._to_array
        self.task_observation: Any = None
        self._state_key = 0
        self.action_map = ActionMap(self._task_actions, **action_map or {})
        self._maps = action_map is not None and not self.action_map.is_identity
        self.action_space = self._task_actions if action_map is None else self.action_map.space
        self._clips = clip_actions and isinstance(self._task_actions, Box)
        self.steps_per_second: float = self._env.metadata.get("render_fps") or 30
        self.time_limit = registry.time_limit(self._env)
        self._max_episode_steps, self._reward_scale = max_episode_steps, reward_scale

        # Gymnasium cannot save an environment, but an episode's seed and actions can replay it.
        self._episode_seeds = np.random.default_rng(seed)
        self._episode_seed: int | None = None  # None between episodes
        self._actions: list[Any] = []
        self._checksum = 0  # of all that the episode has shown and paid
        self._total_reward = 0.0
        self._carried = CarriedState(self._env)
        self.carries_state = self._carried.is_declared
        self._at_start: State = {}  # what a task of the user's own had as its episode began

    def reset(self) -> np.ndarray:
        return self._start(int(self._episode_seeds.integers(2**31)))

    def step(self, action: Any) -> Step:
        self._actions.append(action)
        if self._globals is None:  # Even an idle `with` shows in a small task's step.
            result = self._env.step(self._executed(action))
        else:
            with self._globals:
                result = self._env.step(self._executed(action))
        observation, reward, terminated, truncated, info = _parts(result, "step", 5)
        reward = self._checked(reward)
        self._total_reward += reward
        if terminated is not False or truncated is not False:  # Most steps need no conversion.
            terminated, truncated = _flag(terminated, "terminated"), _flag(truncated, "truncated")
        timeout = truncated or len(self._actions) >= self._max_episode_steps
        episode = None
        if terminated or timeout:
            episode = Episode(self._total_reward, len(self._actions), rooms=[])
            self._episode_seed = None
        terminal = terminated and not timeout  # garage's rule for both at once
        success = bool(np.all(info["success"])) if info and "success" in info else None
        key_before = self._state_key
        step = Step(
            self._observe(observation), self._reward_scale * reward, episode, terminal, success
        )
        return step._replace(state_keys=(key_before, self._state_key)) if self._name_state else step

    def render(self) -> np.ndarray:
        return np.asarray(self._env.render())

    def close(self) -> None:
        self._env.close()
        self._return_globals()

    def _return_globals(self) -> None:
        if self._globals:
            self._globals.close()

    def _start(self, episode_seed: int) -> np.ndarray:
        self._episode_seed, self._actions = episode_seed, []
        self._checksum, self._total_reward = 0, 0.0
        if self._globals:
            self._globals.seed(episode_seed)
            for offset, space in enumerate((self._task_observations, self._task_actions), 1):
                space.seed(episode_seed + offset)  # A task may draw by their `sample`.
        carried = self._carried.save()
        with self._task_generators:
            result = self._env.reset(seed=episode_seed)
        if self._globals:
            counters = self._carried.counters()
            self._at_start = {"seed": episode_seed, "carried": carried, "counters": counters}
        return self._observe(_parts(result, "reset", 2)[0])

    def _executed(self, action: Any) -> Any:
        """As `space.sample` would give it, a scalar or an array."""
        space = self._task_actions
        action = self.action_map.to_task(action) if self._maps else action
        if not self._clips:
            return space.dtype.type(action)
        action = np.asarray(action, space.dtype)
        return np.asarray(np.minimum(np.maximum(action, space.low), space.high))

    def _checked(self, reward: Any) -> float:
        """In a replay, a reward that no loss can take would spoil every later checkpoint."""
        number = float(reward) if isinstance(reward, _NUMBERS) else _only_number(reward)
        if number is None:
            shown = " ".join(repr(reward).split())[:100]
            raise RunError(f"the environment gave a reward that is not one number ({shown})")
        if not abs(number * self._reward_scale) < _LARGEST_REWARD:
            why = f"beyond ±{LARGEST:.0e}" if math.isfinite(number) else "not finite"
            scaled = "" if self._reward_scale == 1 else ", times --reward_scale"
            raise RunError(f"the environment gave a reward that is {why} ({number}{scaled})")
        return number

    def _observe(self, raw: Any) -> np.ndarray:
        try:
            observation = self._to_array(raw)  # a copy: tasks may reuse theirs
        except ValueError as error:
            raise RunError(f"the environment gave a wrong observation ({error})") from error
        self.task_observation = raw
        if self._name_state:
            self._state_key = key_of(self._name_state())
        shown = observation.tobytes() + self._total_reward.hex().encode()
        self._checksum = zlib.crc32(shown, self._checksum)
        return observation

    def get_state(self) -> State:
        between_episodes = self._episode_seed is None
        return {
            "episode_seeds": self._episode_seeds.bit_generator.state,
            "episode_seed": self._episode_seed,
            "actions": np.array([] if between_episodes else self._actions),
            "checksum": self._checksum,
            # A replay goes on from the episode's start, and changes that state as the episode did.
            "start": self._at_start
            | ({"carried": self._carried.save()} if between_episodes else {}),
        }

    def set_state(self, state: State) -> None:
        self._episode_seeds.bit_generator.state = state["episode_seeds"]
        start, seed = state["start"], state["episode_seed"]
        with environment_faults(timed=False):
            self._carried.load(start.get("carried", []))
        if seed is not None or start.get("counters"):
            self._start(start.get("seed", seed))
            self._carried.note_losses(start.get("counters", {}))
        self._at_start |= start
        if seed is None:
            self._episode_seed = None
            return
        try:
            ended = any(self.step(action).episode for action in state["actions"].tolist())
        except Exception as error:  # In another episode, the same actions may be illegal.
            raise NotRestoredError from error
        if ended or self._checksum != state["checksum"]:
            raise NotRestoredError


def _unshare_spaces(env: Any) -> None:
    """Spaces that a class declares would give all of its copies one generator."""
    for name in "observation_space", "action_space":
        if hasattr(env, name):
            vars(env)[name] = copy.deepcopy(getattr(env, name))


def _parts(result: Any, method: str, count: int) -> Any:
    if isinstance(result, _SEQUENCES) and len(result) == count:
        return result
    wanted = "an observation and a dict" if method == "reset" else "Gymnasium's five values"
    raise RunError(f"the environment's `{method}` must give {wanted}, and did not")


def _flag(value: Any, name: str) -> bool:
    try:
        return bool(value)
    except ValueError:
        raise RunError(f"the environment gave a `{name}` that is not one bool") from None


def _only_number(value: Any) -> float | None:
    array = np.asarray(value)
    return float(array.item()) if array.size == 1 and array.dtype.kind in "fiub" else None
