import functools
import gc
import shutil
import signal

import pytest

import tf_curiosity
from tests.helpers import tiny
from tf_curiosity.bin.main import main
from tf_curiosity.process.machine import start_tensorflow

# Before any test uses TensorFlow, so that tests run with the threads that training has.
start_tensorflow()
# In a script's background job Ctrl-C is ignored, and the runs that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes the tests that share runs, and so trains each of those once."""
    for item in items:
        if "unbroken" in item.fixturenames:
            variant = getattr(item, "callspec", None) and item.callspec.params.get("variant")
            own = variant if item.get_closest_marker("slow") else None
            item.add_marker(pytest.mark.xdist_group(own or "runs"))


def pytest_collection_finish():
    """Tracing makes much garbage, and each collection would walk all of TensorFlow's objects."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """Gives a variant's finished tiny run, which tests must not change."""

    @functools.cache
    def train(variant):
        algorithm, flags = tiny(variant, logdir=tmp_path_factory.mktemp(variant))
        return tf_curiosity.train(algorithm, **flags)

    return train


@pytest.fixture
def run(unbroken, tmp_path):
    """A copy of a finished run, moved to a path as awkward as those that people have."""
    return shutil.copytree(unbroken("rnd"), tmp_path / "café [1] run")


@pytest.fixture
def refused(capfd):
    """Runs a command that must fail, and gives the one line that it prints."""

    def run_command(*arguments):
        capfd.readouterr()
        assert main([str(argument) for argument in arguments]) == 2
        printed = capfd.readouterr()
        assert printed.out == ""
        (line,) = printed.err.splitlines()
        return line

    return run_command


def pytest_terminal_summary(terminalreporter):
    errors = {}
    for report in terminalreporter.getreports("passed"):
        for name, value in report.user_properties:
            if name == "parity":
                errors.setdefault(value[0], []).append(value[1])
    for system, shares in errors.items():
        terminalreporter.write_line(
            f"{system}: {len(shares)} cases agree; the worst error is {max(shares):.1%} of its "
            "tolerance"
        )
