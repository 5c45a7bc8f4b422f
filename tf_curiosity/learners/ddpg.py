"""Deep deterministic policy gradient (Lillicrap et al., 2015), as garage computes it."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_curiosity.experience.transitions import Transitions
from tf_curiosity.learners.off_policy import OffPolicyLearner, RunningSummary
from tf_curiosity.networks.target import Target
from tf_curiosity.networks.tensors import Tensors
from tf_curiosity.networks.weights import named_variables, trainable
from tf_curiosity.optimizers.adam import Adam
from tf_curiosity.state import State

REPORTS = ["qf_loss", "y", "q", "policy_loss"]


class Trained:
    """A network with its target and its optimiser."""

    def __init__(
        self,
        model: keras.Model,
        role: str,
        lr: float,
        weight_decay: float = 0.0,
        count_with: Adam | None = None,
    ) -> None:
        self.model, self._weight_decay = model, weight_decay
        self.target = Target(model, role)
        self.optimizer = Adam(trainable(named_variables(model, role)), lr, count_with)

    def minimise(
        self, objective: Callable[[], tuple[tf.Tensor, tf.Tensor]]
    ) -> tuple[tf.Tensor, tf.Tensor]:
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

    def get_state(self) -> State:
        return {"target": self.target.get_state(), "optimizer": self.optimizer.get_state()}

    def set_state(self, state: State) -> None:
        self.target.set_state(state["target"])
        self.optimizer.set_state(state["optimizer"])


def value(qf: Callable[..., tf.Tensor], observations: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
    return tf.reshape(qf([observations, actions]), [-1])


def fit_critic(critic: Trained, batch: Transitions, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives the loss and the values, from before the step."""

    def squared_error() -> tuple[tf.Tensor, tf.Tensor]:
        q = value(critic.model, batch.observations, batch.actions)
        return tf.reduce_mean(tf.square(y - q)), q

    return critic.minimise(squared_error)


def improve_actor(actor: Trained, critic: Trained, observations: tf.Tensor) -> tf.Tensor:
    def negative_value() -> tuple[tf.Tensor, tf.Tensor]:
        q = value(critic.model, observations, actor.model(observations))
        return -tf.reduce_mean(q), q

    return actor.minimise(negative_value)[0]


def actor_critic_columns(summaries: dict[str, RunningSummary], epoch: int) -> dict[str, float]:
    columns = {
        "Epoch": epoch,
        "Policy/AveragePolicyLoss": summaries["policy_loss"].mean,
        "QFunction/AverageQFunctionLoss": summaries["qf_loss"].mean,
    }
    for letter, summary in ("Q", summaries["q"]), ("Y", summaries["y"]):
        columns[f"QFunction/Average{letter}"] = summary.mean
        columns[f"QFunction/Max{letter}"] = summary.max
        columns[f"QFunction/AverageAbs{letter}"] = summary.mean_abs
    return columns


class Ddpg(OffPolicyLearner):
    def __init__(
        self,
        actor: Trained,
        critic: Trained,
        *,
        discount: float,
        reward_scale: float,
        target_update_tau: float,
        return_range: tuple[float, float],
        jit_compile: bool,
    ) -> None:
        super().__init__({"policy": actor, "qf": critic}, REPORTS, jit_compile)
        self.actor, self.critics = actor, [critic]
        self._discount, self._reward_scale = discount, reward_scale
        self._tau, self._return_range = target_update_tau, return_range

    def step(self, batch: Transitions, draws: Tensors) -> Tensors:
        actor, (critic,) = self.actor, self.critics
        next_actions = actor.target(batch.next_observations)
        next_q = value(critic.target, batch.next_observations, next_actions)
        y = self._reward_scale * batch.rewards + self._discount * (1 - batch.terminals) * next_q
        y = tf.clip_by_value(y, *self._return_range)

        qf_loss, q = fit_critic(critic, batch, y)
        policy_loss = improve_actor(actor, critic, batch.observations)
        actor.target.follow(self._tau)
        critic.target.follow(self._tau)
        return {"qf_loss": qf_loss, "y": y, "q": q, "policy_loss": policy_loss}

    def columns_at_evaluation(self, epoch: int) -> dict[str, float]:
        return actor_critic_columns(self.summaries, epoch)
