"""Reading reference cases, and comparing outputs with them. README.md has the format."""

import fnmatch
import json
import os
from pathlib import Path

import numpy as np

from tests.parity import formula

ROOT = Path(os.environ.get("TF_CURIOSITY_REFERENCE") or Path(__file__).parent / "cases")


def case_paths():
    def is_case(path):
        contents = json.loads(path.read_bytes())
        return isinstance(contents, dict) and "kind" in contents

    return sorted(filter(is_case, ROOT.rglob("*.json")))


class Case:
    def __init__(self, path):
        self._description = json.loads(path.read_bytes())
        self.kind = self._description["kind"]
        self.file = path.with_name(self._description.get("file", path.name))
        self.settings = self._description["settings"]
        with np.load(path.with_suffix(".npz")) as archive:
            self._arrays = dict(archive)

    def __getitem__(self, name):
        """An input, stored or generated."""
        if f"in/{name}" in self._arrays:
            return self._arrays[f"in/{name}"]
        function, shape = self._description["generated"][name]
        return getattr(formula, function)(self._description["salt"], name, tuple(shape))

    def __contains__(self, name):
        return f"in/{name}" in self._arrays or name in self._description.get("generated", {})

    def get(self, name, default):
        return self[name] if name in self else default  # noqa: SIM401

    def variable_shapes(self):
        return self._description["variables"]

    def expects(self, key):
        return key in self._arrays

    def assign(self, variables, unused=(), layout=lambda name, value: value):
        """Give `variables`, under the original's names, their starting values."""
        shapes = self.variable_shapes()
        assert set(variables) == set(shapes) - set(unused)
        for name, variable in variables.items():
            value = self._arrays.get(f"var/{name}")
            if value is None:
                value = formula.weight(self._description["salt"], name, tuple(shapes[name]))
            value = layout(name, value)
            assert np.squeeze(value).shape == np.squeeze(variable.numpy()).shape, name
            variable.assign(value.reshape(variable.shape))

    def compare(self, outputs):
        """Check every expected output. Returns the worst error, as a share of its tolerance."""
        worst = 0.0
        for pattern, tolerance in self._description["outputs"].items():
            keys = fnmatch.filter(self._arrays, pattern)
            assert keys, f"nothing in the archive matches {pattern}"
            for key in keys:
                actual = np.asarray(outputs[key], np.float64)
                expected = self._arrays[key].astype(np.float64)
                np.testing.assert_allclose(actual, expected, **tolerance, strict=True, err_msg=key)
                differs = np.isfinite(expected) & (actual != expected)
                allowed = tolerance["atol"] + tolerance["rtol"] * np.abs(expected[differs])
                worst = np.max(np.abs(actual - expected)[differs] / allowed, initial=worst)
        return float(worst)
