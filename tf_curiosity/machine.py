"""The cores that this process has, and how TensorFlow is started on them."""

import contextlib
import os
import sys
from collections.abc import Iterator


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def start_tensorflow() -> str:
    """Import TensorFlow quietly, set its threads, and name the device that it will use."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with _stderr_hidden():
        import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
    if gpus:
        return f"GPU ({tf.config.experimental.get_device_details(gpus[0]).get('device_name')})"

    # Each core works through its own slice of a batch (see networks/slices.py). That is faster
    # than sharing every op between the cores, and gives the same bits on any number of them.
    threads = tf.config.threading
    if not threads.get_intra_op_parallelism_threads():
        with contextlib.suppress(RuntimeError):  # The caller has used TensorFlow: they are fixed.
            threads.set_intra_op_parallelism_threads(1)
            threads.set_inter_op_parallelism_threads(usable_cores())
    cores = usable_cores()
    return f"CPU ({cores} {'core' if cores == 1 else 'cores'})"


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
