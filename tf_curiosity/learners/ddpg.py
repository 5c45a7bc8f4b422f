"""Deep deterministic policy gradient (Lillicrap et al., 2015), as garage computes it."""

import functools
from collections.abc import Callable

import keras
import tensorflow as tf

from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.learners.off_policy import OffPolicyLearner
from tf_curiosity.networks.target import Target
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.state import Checkpointed

Pair = tuple[tf.Tensor, tf.Tensor]


class NetworkWithTarget(Checkpointed):
    """A network with its target and its optimiser."""

    checkpointed = "target", "optimizer"

    def __init__(
        self,
        model: keras.Model,
        role: str,
        lr: float,
        weight_decay: float = 0.0,
        count_with: Adam | None = None,
    ) -> None:
        self.model, self.role, self._weight_decay = model, role, weight_decay
        self.target = Target(model, role)
        self.optimizer = Adam(trainable(named_variables(model, role)), lr, count_with)

    def minimise(self, objective: Callable[[], Pair]) -> Pair:
        """Step on the first value plus the decay. Gives that sum, and the second value."""
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(self.optimizer.variables)
            loss, other = objective()
            if self._weight_decay:
                # Neither the biases nor the output layer decay, and there is no half.
                kernels = [each for each in self.optimizer.variables if each.shape.rank > 1]
                loss += self._weight_decay * sum(tf.reduce_sum(w * w) for w in kernels[:-1])
        variables = self.optimizer.variables
        self.optimizer.apply(tape.gradient(loss, variables, unconnected_gradients="zero"))
        return loss, other


def value(qf: Callable[..., tf.Tensor], observations: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
    return tf.reshape(qf([observations, actions]), [-1])


class Ddpg(OffPolicyLearner):
    def __init__(
        self,
        actor: NetworkWithTarget,
        *critics: NetworkWithTarget,
        discount: float,
        reward_scale: float,
        target_update_tau: float,
        return_range: tuple[float, float],
        jit_compile: bool,
    ) -> None:
        parts = {network.role: network for network in (actor, *critics)}
        super().__init__(parts, ["qf_loss", "y", "q", "policy_loss"], jit_compile)
        self.actor, self.critics = actor, critics
        self._discount, self._reward_scale = discount, reward_scale
        self._tau, self._return_range = target_update_tau, return_range

    def step(self, batch: Transitions, draws: Tensors) -> Tensors:
        y = self._targets(batch, self.actor.target(batch.next_observations))
        qf_loss, q = self._fit_critic(self.critics[0], batch, y)
        policy_loss = self._move_actor_and_targets(batch.observations)
        return {"qf_loss": qf_loss, "y": y, "q": q, "policy_loss": policy_loss}

    def _targets(self, batch: Transitions, next_actions: tf.Tensor) -> tf.Tensor:
        """Bootstrapped from the least of the critics' values."""
        values = (value(qf.target, batch.next_observations, next_actions) for qf in self.critics)
        next_q = functools.reduce(tf.minimum, values)
        y = self._reward_scale * batch.rewards + self._discount * (1 - batch.terminals) * next_q
        return tf.clip_by_value(y, *self._return_range)

    def _fit_critic(self, critic: NetworkWithTarget, batch: Transitions, y: tf.Tensor) -> Pair:
        """Gives the loss and the values, from before the step."""

        def squared_error() -> Pair:
            q = value(critic.model, batch.observations, batch.actions)
            return tf.reduce_mean(tf.square(y - q)), q

        return critic.minimise(squared_error)

    def _move_actor_and_targets(self, observations: tf.Tensor) -> tf.Tensor:
        """Gives the actor's loss."""

        def negative_value() -> Pair:
            q = value(self.critics[0].model, observations, self.actor.model(observations))
            return -tf.reduce_mean(q), q

        loss, _ = self.actor.minimise(negative_value)
        for network in self.actor, *self.critics:
            network.target.follow(self._tau)
        return loss

    def columns_at_evaluation(self, epoch: int) -> dict[str, float]:
        columns = {
            "Epoch": epoch,
            "Policy/AveragePolicyLoss": self.summaries["policy_loss"].mean,
            "QFunction/AverageQFunctionLoss": self.summaries["qf_loss"].mean,
        }
        for letter, summary in ("Q", self.summaries["q"]), ("Y", self.summaries["y"]):
            columns[f"QFunction/Average{letter}"] = summary.mean
            columns[f"QFunction/Max{letter}"] = summary.max
            columns[f"QFunction/AverageAbs{letter}"] = summary.mean_abs
        return columns
