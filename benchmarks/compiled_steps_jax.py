"""Runs what `compiled_steps.py` wrote through JAX's XLA, compares it with the CPU, and times it."""

import argparse
import json
import statistics
import time
from pathlib import Path

import jax
import numpy as np
from jax.extend.backend import get_backend, get_compile_options

REPEATS = 30


def milliseconds(work):
    def once():
        started = time.perf_counter()
        jax.block_until_ready(work())
        return 1000 * (time.perf_counter() - started)

    return round(statistics.median(once() for _ in range(REPEATS)), 3)


def measure(text, archive):
    inputs, expected = (
        [archive[name] for name in archive if name.startswith(kind)] for kind in ("in_", "out_")
    )
    started = time.perf_counter()
    program = get_backend().compile_and_load(text, jax.devices()[:1], get_compile_options(1, 1))
    compiling = time.perf_counter() - started

    def run(arguments):
        return program.execute([jax.numpy.copy(each) for each in arguments])  # It may reuse them.

    on_device = jax.device_put(inputs)
    outputs = map(np.asarray, run(on_device))
    errors = [
        float(np.abs(found - wanted).max() / max(np.abs(wanted).max(), 1e-30))
        for wanted, found in zip(expected, outputs, strict=False)  # New weights follow these.
    ]
    copies = iter([jax.block_until_ready(jax.device_put(inputs)) for _ in range(REPEATS)])
    largest = max(inputs, key=lambda array: array.nbytes * (array.dtype == np.uint8))
    return {
        "compile_seconds": round(compiling, 1),
        "milliseconds": milliseconds(lambda: program.execute(next(copies))),
        "frames_megabytes": round(largest.nbytes / 1e6, 1),
        "milliseconds_for_frames_to_cross": milliseconds(lambda: jax.device_put(largest)),
        "outputs": len(errors),
        "worst_error_over_largest_value": max(errors),
        "median_error_over_largest_value": statistics.median(errors),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    jax.config.update("jax_enable_x64", True)  # The observation statistics are float64.
    results = {"device": jax.devices()[0].device_kind, "jax": jax.__version__}
    for path in sorted(parser.parse_args().folder.glob("*.mlir")):
        results[path.stem] = measure(path.read_text(), np.load(path.with_suffix(".npz")))
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
