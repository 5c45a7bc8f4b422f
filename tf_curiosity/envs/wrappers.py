"""Making a Gymnasium task, from an id or a script's factory, inside the user's wrappers."""

import weakref
from collections.abc import Sequence
from typing import Any

import gymnasium

from tf_curiosity.envs import minigrid_tasks, registry
from tf_curiosity.errors import UserError, place_of
from tf_curiosity.process import objects
from tf_curiosity.process.user_code import import_named

Wrappers = Sequence[tuple[str, dict[str, Any]]]  # module:Class and arguments, innermost first
Env = gymnasium.Env[Any, Any]

# Each copy would keep statistics of its own, which no export or evaluation has.
_NORMALISERS = gymnasium.wrappers.NormalizeObservation, gymnasium.wrappers.NormalizeReward
_made: weakref.WeakValueDictionary[int, Env] = weakref.WeakValueDictionary()


def import_modules(env_id: str, wrappers: Wrappers) -> None:
    if (module := env_id.rpartition(":")[0]) not in ("", objects.PYTHON):
        import_named(module, f"--env={env_id!r}")
    if minigrid_tasks.is_minigrid_id(registry.bare_id(env_id)):
        minigrid_tasks.register()
    for name, _ in wrappers:
        objects.find("env_wrapper", name)


def make_task(env_id: str, kwargs: dict[str, Any], wrappers: Wrappers) -> Env:
    """After `import_modules`."""
    if objects.is_lent(env_id):
        env = from_factory(objects.find("env", env_id), kwargs)
    else:
        env = registry.make(env_id, kwargs)
    try:
        for name, arguments in wrappers:
            env = _wrapped(env, name, arguments)
    except UserError:
        env.close()
        raise
    return env


def from_factory(factory: Any, kwargs: dict[str, Any]) -> Env:
    registry.prepare_to_render(kwargs)
    try:
        env = factory(**{name: x for name, x in kwargs.items() if name != "render_mode"})
    except Exception as error:
        raise UserError(f"env= raised {error!r}{place_of(error)}; mend it.") from error
    if not isinstance(env, gymnasium.Env):
        raise UserError(f"env= gives a {type(env).__name__}; let it give one gymnasium.Env.")
    if id(env.unwrapped) in _made:
        raise UserError(
            "env= gives one environment twice; let it make a new one at each call, or pass that "
            "environment itself, which is then copied."
        )
    _made[id(env.unwrapped)] = env.unwrapped
    if "render_mode" in kwargs:  # Few factories take it.
        env.unwrapped.render_mode = kwargs["render_mode"]
    for layer in layers_of(env):
        _refuse_normaliser(layer, "env=")
    return env


def layers_of(env: Env) -> list[Env]:
    """From the outermost wrapper to the task."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def is_harmless(name: str) -> bool:
    """Whether a stranger's export may name it: Gymnasium's own, and writing no files."""
    module, _, wrapper = name.partition(":")
    is_own = module == "gymnasium.wrappers" and wrapper in gymnasium.wrappers.__all__
    return is_own and not wrapper.startswith("RecordVideo")


def _wrapped(env: Env, name: str, arguments: dict[str, Any]) -> Env:
    flag, wrapper = f"--env_wrapper={name!r}", objects.find("env_wrapper", name)
    # A stranger's flags.cfg must not call just any function with arguments of its choice.
    is_class = isinstance(wrapper, type) and issubclass(wrapper, gymnasium.Wrapper)
    if not (is_class or objects.is_lent(name)):
        raise UserError(
            f"{flag} names no subclass of gymnasium.Wrapper; define one at its module's top level."
        )
    try:
        if not isinstance(wrapped := wrapper(env, **arguments), gymnasium.Env):
            raise TypeError("it gives no environment")
    except Exception as error:
        reason = " ".join(repr(error).split())[:300]
        raise UserError(f"{flag} fails with {reason}; mend it or its arguments.") from error
    _refuse_normaliser(wrapped, flag)
    return wrapped


def _refuse_normaliser(env: Env, flag: str) -> None:
    if isinstance(env, _NORMALISERS) and env.update_running_mean:
        raise UserError(
            f"{flag} uses {type(env).__name__}, whose statistics would reach no export; leave it "
            "out, and give ppo2 --vec_normalize, or garage's algorithms --normalize_obs."
        )
