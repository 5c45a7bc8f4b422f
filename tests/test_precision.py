"""--precision=bfloat16 rounds the products of gradient steps, and nothing else."""

import numpy as np
import pytest
import scipy.stats

from tests.helpers import slow, tiny_loop, warnings_of
from tf_curiosity.config import on_policy


def learn(algorithm, precision):
    """The weights' changes in an update, and the bonus's rewards before and after it."""
    with tiny_loop(algorithm, env="NoisyTV-v0", precision=precision) as (agent, loop):
        rollout = loop.collector.collect(np.random.default_rng(0)).rollout
        noise = np.random.default_rng(0).integers(256, size=(200, 16, 16, 1), dtype=np.uint8)
        states = noise * (np.arange(200) % 16 >= np.arange(16)[:, None]).T[:, :, None, None]
        transitions = states, np.zeros(200, np.int32), states[::-1]
        start, before = agent.get_weights(), agent.bonus(*transitions)
        loop.learner.update(rollout, np.random.default_rng(0))
        end, after = agent.get_weights(), agent.bonus(*transitions)
    assert {name: x.dtype for name, x in end.items()} == {k: x.dtype for k, x in start.items()}
    changes = np.concatenate([(end[k] - start[k]).ravel() for k in end if "normaliser" not in k])
    return changes, before, after


@pytest.mark.parametrize("algorithm", ["rnd", *slow("curiosity")])
def test_an_update_moves_the_weights_alike_and_the_bonus_ranks_alike(algorithm):
    exact, rounded = learn(algorithm, "float32"), learn(algorithm, "bfloat16")
    assert not np.array_equal(exact[0], rounded[0])
    assert np.corrcoef(exact[0], rounded[0])[0, 1] > 0.95
    np.testing.assert_array_equal(exact[1], rounded[1])
    assert scipy.stats.spearmanr(exact[2], rounded[2]).statistic > 0.999


@pytest.mark.parametrize("has_it", [True, False])
def test_a_processor_without_it_is_named(has_it, monkeypatch):
    monkeypatch.setattr(on_policy, "has_bfloat16", lambda: has_it)
    assert ("no bfloat16" in warnings_of("rnd", precision="bfloat16")) != has_it
    assert not warnings_of("rnd")
