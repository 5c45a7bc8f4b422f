"""The cores and GPU that this process has, and how TensorFlow is started on them."""

import contextlib
import contextvars
import ctypes
import functools
import gc
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from tf_curiosity.errors import UserError

ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
_DRIVER = "libcuda.so.1"
_DRIVERS_DEVICE = Path("/dev/nvidiactl")
_CUDA_ERROR_NO_DEVICE = 100
_INSTALL_CUDA = "run pip install 'tensorflow[and-cuda]'"
_FIRST_WITH_BFLOAT16 = (8, 0)  # the compute capability of Ampere
_spared = contextvars.ContextVar("spared", default=False)


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def keep_onednn(choice: str | None) -> bool:
    """Whether TensorFlow has, or will get, this value of `ONEDNN`. It reads that as it loads."""
    if choice is not None and "tensorflow" not in sys.modules:
        os.environ.setdefault(ONEDNN, choice)
    return choice in (None, os.environ.get(ONEDNN, ""))


@functools.cache
def import_tensorflow() -> ModuleType:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if platform.machine() == "x86_64":  # Unasked, TensorFlow uses oneDNN only with AVX-512.
        keep_onednn("1")
    with _stderr_hidden(), _collector_paused():
        import tensorflow as tf

        tf.config.list_physical_devices()
    return tf


def start_tensorflow(
    device: str = "auto", deterministic: bool = False, place: int | None = None
) -> str:
    """Import TensorFlow quietly, set it up, and name the device that it will use.

    `place` numbers this process among the ranks on its machine, and hides all GPUs but its own.
    """
    tf = import_tensorflow()
    if deterministic:
        tf.config.experimental.enable_op_determinism()
    gpus = _gpus_in_use()
    trouble = None if gpus or device == "cpu" else _why_gpu_is_unused()
    if device == "gpu" and not gpus:
        trouble = trouble or (
            "TensorFlow finds no GPU; check the driver and CUDA_VISIBLE_DEVICES, " + _INSTALL_CUDA
        )
        raise UserError(f"--device=gpu, but {trouble}, or give --device=auto.")
    if gpus and device != "cpu":
        gpu = gpus[(place or 0) % len(gpus)]
        set_up_gpus()
        if place is not None:
            with contextlib.suppress(RuntimeError):  # The caller has used TensorFlow.
                tf.config.set_visible_devices([gpu], "GPU")
        return f"GPU ({tf.config.experimental.get_device_details(gpu).get('device_name')})"
    if gpus:
        try:
            tf.config.set_visible_devices([], "GPU")
        except RuntimeError:
            raise UserError(
                "--device=cpu comes too late, as this process has used the GPU; start it with "
                "CUDA_VISIBLE_DEVICES set to nothing."
            ) from None

    _set_threads()
    cores = usable_cores()
    name = f"CPU ({cores} {'core' if cores == 1 else 'cores'})"
    return f"{name}, as {trouble}" if trouble else name


def _set_threads() -> None:
    """Each core works through its own slice of a batch (see execution/slices.py).

    That is faster than sharing every op between the cores, and gives the same bits on any number.
    """
    threads = sys.modules["tensorflow"].config.threading
    if not threads.get_intra_op_parallelism_threads():
        with contextlib.suppress(RuntimeError):
            threads.set_intra_op_parallelism_threads(1)
            threads.set_inter_op_parallelism_threads(usable_cores())


def set_up_gpus() -> None:
    """Turn TF32 off, and take memory only as it is needed. Without a GPU this changes nothing."""
    config = sys.modules["tensorflow"].config
    if gpus := config.get_visible_devices("GPU"):
        # TF32 keeps 10 bits of each factor, which is too coarse for the originals' numbers.
        config.experimental.enable_tensor_float_32_execution(False)
        # The caller may have used TensorFlow already, or have set limits on the memory.
        with contextlib.suppress(RuntimeError, ValueError):
            for gpu in gpus:
                config.experimental.set_memory_growth(gpu, True)


def _why_gpu_is_unused() -> str | None:
    """The cause and its fix, if the machine has a GPU."""
    if _spared.get():
        return "networks this small are quicker there; --device=gpu insists"
    tf = import_tensorflow()
    if tf.config.list_physical_devices("GPU"):  # This process has hidden it.
        return None
    try:
        status = ctypes.CDLL(_DRIVER).cuInit(0)
    except OSError as error:
        broken = f"the GPU's driver does not load ({error}); install it"
        return broken if _DRIVERS_DEVICE.exists() else None
    if status == _CUDA_ERROR_NO_DEVICE:
        return None
    if status:
        return f"the GPU's driver does not start (CUDA error {status}); see what nvidia-smi says"
    if not tf.test.is_built_with_cuda():
        return f"this TensorFlow is built without CUDA; {_INSTALL_CUDA}"
    return f"TensorFlow cannot load the GPU's libraries (CUDA and cuDNN); {_INSTALL_CUDA}"


def on_gpu_path() -> bool:
    """Whether to compute in the forms that suit a GPU. The variable forces them on a CPU."""
    return os.environ.get("TF_CURIOSITY_GPU_PATH") == "1" or bool(_gpus_in_use())


@contextlib.contextmanager
def sparing_gpus() -> Iterator[None]:
    """Within this, all runs on the CPU. Unlike `--device=cpu`, it leaves the GPUs to later runs."""
    tf = import_tensorflow()
    with contextlib.ExitStack() as stack:
        if tf.config.get_visible_devices("GPU"):
            set_up_gpus()
            _set_threads()
            stack.callback(_spared.reset, _spared.set(True))
            stack.enter_context(tf.device("CPU:0"))
        yield


def _gpus_in_use() -> list[Any]:
    return [] if _spared.get() else sys.modules["tensorflow"].config.get_visible_devices("GPU")


def has_bfloat16() -> bool:
    """Whether the device that computes has instructions for it."""
    config = sys.modules["tensorflow"].config
    if gpus := _gpus_in_use():
        details = config.experimental.get_device_details(gpus[0])
        return details.get("compute_capability", (0, 0)) >= _FIRST_WITH_BFLOAT16
    return sys.platform == "linux" and "bf16" in Path("/proc/cpuinfo").read_text()


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Looking for garbage among its many new objects would take a sixth of the import's time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextlib.contextmanager
def _stderr_hidden() -> Iterator[None]:
    """TensorFlow's C++ side writes notices as it loads, whatever the log level."""
    original = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(original, 2)
        os.close(original)
