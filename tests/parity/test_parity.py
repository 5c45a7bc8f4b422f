import importlib
from pathlib import Path

import pytest

from tests.parity.case import ROOT, Case, case_paths
from tf_curiosity.execution import slices

REPLAYS = {
    kind: replay
    for path in Path(__file__).parent.glob("replay_*.py")
    for kind, replay in importlib.import_module(f"{__package__}.{path.stem}").REPLAYS.items()
}


def case_id(path):
    return f"{path.parent.name}/{path.stem}"


def test_there_are_cases():
    assert case_paths(), f"no case under {ROOT}"


@pytest.mark.parametrize("path", case_paths(), ids=case_id)
def test_case(path, monkeypatch, record_property):
    case = Case(path)
    assert case.kind in REPLAYS, f"no replay for the kind {case.kind}"
    # A case is smaller than one slice. Cut it up as training cuts up a batch of real size.
    monkeypatch.setattr(slices, "_CPU_SAMPLES", 1)
    record_property("parity", (path.parent.name, case.compare(REPLAYS[case.kind](case))))
