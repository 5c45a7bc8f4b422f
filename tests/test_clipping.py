"""RND's limit on the gradient's norm."""

import numpy as np
import pytest

from tests.helpers import tiny_loop
from tf_curiosity.learners.rnd_ppo import RndPpo


@pytest.mark.parametrize("limit", [0.0, 0.01])
def test_adam_gets_one_clipped_gradient_of_policy_and_bonus(limit):
    rng = np.random.default_rng(0)
    with tiny_loop("rnd", policy="cnn") as (agent, loop):
        rollout = loop.collector.collect(rng).rollout
        options = {"lr": 1e-4, "cliprange": 0.1, "ent_coef": 0.0, "nepochs": 1, "nminibatches": 1}
        learner = RndPpo(
            agent.policy, agent.bonus, loop.learner.advantages, max_grad_norm=limit, **options
        )
        logged = learner.update(rollout, rng)["opt_gradnorm"]
    # After one step, Adam's first moment is a tenth of the gradient.
    moments = learner.optimizer.get_state()["m"].values()
    applied = 10 * np.linalg.norm(np.concatenate([each.ravel() for each in moments]))
    assert logged > 0.02
    assert applied == pytest.approx(limit or logged, 1e-3)
