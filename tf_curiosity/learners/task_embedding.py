"""Learning an embedding space for skills (Hausman et al., 2018), as garage computes it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_curiosity.experience.episodes import Path
from tf_curiosity.learners.episodic import Arrays, Columns, minimise
from tf_curiosity.learners.minibatches import clipped_surrogate
from tf_curiosity.learners.padding import Minibatch
from tf_curiosity.learners.policy_gradient import PolicyGradient
from tf_curiosity.maths.discounting import discounted_sums
from tf_curiosity.networks.distributions import Distribution, diagonal_normal, parameters
from tf_curiosity.optimizers.optimizer import Optimizer, compiled
from tf_curiosity.policies.stochastic import GaussianMLPEncoder, GaussianMLPTaskEmbeddingPolicy

_MAX_CROSS_ENTROPY = 3.0


class TaskEmbedding(PolicyGradient):
    """The policy is paid for paths from which the inference network can tell its latent."""

    checkpointed = *PolicyGradient.checkpointed, "inference_optimizer"
    table_names = ("observations", "actions", "tasks", "latents")
    policy: GaussianMLPTaskEmbeddingPolicy

    def __init__(
        self,
        *parts: Any,
        inference: GaussianMLPEncoder,
        inference_optimizer: Optimizer,
        encoder_ent_coeff: float,
        inference_ce_coeff: float,
        stop_ce_gradient: bool,
        policy_latent: str,
        **options: Any,
    ) -> None:
        super().__init__(*parts, **options)
        self.inference, self.inference_optimizer = inference, inference_optimizer
        inference_optimizer.update_opt(self.inference_loss, inference)
        self._encoder_ent_coeff, self._ce_coeff = encoder_ent_coeff, inference_ce_coeff
        self._stop_ce_gradient = stop_ce_gradient
        self._reads_drawn_latent = policy_latent == "drawn"
        self._window = inference.input_size // self.policy.feature_size
        # As in garage, the last windows start one step earlier than they could.
        self.window_starts = np.minimum(np.arange(self.horizon), self.horizon - self._window - 1)
        self.terms = compiled(lambda episodes, tables: self._terms(episodes, tables)[1])
        self._embeddings = compiled(lambda tasks: parameters(self.policy.encoder(tasks)))
        self._inferred_means = compiled(lambda windows: inference(windows).distribution.loc)

    def update(self, paths: Sequence[Path], rng: np.random.Generator) -> Columns:
        cells, tables = self.pad(paths)
        estimates = self.estimate(paths, cells)

        def with_noise() -> list[Arrays]:
            noise = rng.standard_normal((*cells.shape, self.inference.latent_length), np.float32)
            return [{"cells": cells, "advantages": estimates.advantages, "noise": noise}]

        columns = self._inference_errors(cells, tables)
        columns |= self._improve_policy(with_noise, cells, tables, rng)
        before, after = minimise(self.inference_optimizer, [{"cells": cells}], tables, rng)
        columns |= {"Inference/Loss": before, "Inference/dLoss": before - after}

        terms = {name: each.numpy() for name, each in self.terms(*with_noise(), tables).items()}
        added, valid = terms["added_rewards"], cells > 0
        columns |= self._fit_baseline(paths, cells, estimates, added, rng)
        columns["Inference/CrossEntropy"] = float(np.mean(terms["cross_entropy"] * valid))
        entropies = {
            "Entropy": terms["entropy"].sum() / valid.sum(),
            "Encoder/Entropy": terms["encoder_entropy"],
            "EntRewards": added[valid].mean(),
            "EntReturns": discounted_sums(added, self._discount)[:, 0].mean(),
        }
        return columns | self._of_policy(entropies) | self._task_columns(paths)

    def loss(self, episodes: Arrays, tables: Arrays) -> tf.Tensor:
        batch, terms = self._terms(episodes, tables)
        advantages = batch.real(self.advantages(episodes, terms["added_rewards"]))
        log_ratio = (terms["log_prob"] - batch.tables["old_log_prob"])[1:]
        ratio = tf.exp(tf.minimum(log_ratio, math.log1p(self._clip)))  # for either sign
        objective = tf.reduce_mean(clipped_surrogate(ratio, advantages, self._clip))
        return -objective - self._encoder_ent_coeff * terms["encoder_entropy"]

    def inference_loss(self, episodes: Arrays, tables: Arrays) -> tf.Tensor:
        batch = Minibatch(episodes["cells"], tables)
        log_prob = self._inferred(batch).log_prob(batch.spread(batch.tables["latents"]))
        discounts = (self._discount ** np.arange(self.horizon)).astype(np.float32)
        return -tf.reduce_mean(batch.real(discounts * log_prob))

    def _terms(self, episodes: Arrays, tables: Arrays) -> tuple[Minibatch, Arrays]:
        batch = Minibatch(episodes["cells"], tables)
        embedding = self.policy.encoder(batch.tables["tasks"])
        surprise = self._softened(-embedding.log_prob(batch.tables["latents"]))

        mean, std = parameters(embedding)
        latents = batch.spread(mean) + batch.spread(std) * episodes["noise"]
        cross_entropy = -self._inferred(batch).log_prob(latents)
        cross_entropy = tf.clip_by_value(cross_entropy, -_MAX_CROSS_ENTROPY, _MAX_CROSS_ENTROPY)
        cross_entropy = self._softened(cross_entropy)
        if self._stop_ce_gradient:
            cross_entropy = tf.stop_gradient(cross_entropy)

        log_prob = self._distribution(batch.tables).log_prob(batch.tables["actions"])
        entropy = tf.stop_gradient(batch.spread(self._softened(-log_prob)))
        return batch, {
            # garage cuts this gradient, so that its coefficient only shifts the loss.
            "encoder_entropy": tf.stop_gradient(batch.mean_of_cells(surprise)),
            "cross_entropy": cross_entropy,
            "entropy": entropy,
            "added_rewards": self._ent_coeff * entropy - self._ce_coeff * cross_entropy,
            "log_prob": log_prob,
        }

    def _inferred(self, batch: Minibatch) -> Distribution:
        """Over the grid."""
        rows = tf.gather(batch.cells, self.window_starts, axis=1)
        by_row = parameters(self.inference(batch.tables["windows"]))
        return diagonal_normal(*(tf.gather(each, rows) for each in by_row))

    def pad(self, paths: Sequence[Path]) -> tuple[np.ndarray, Arrays]:
        """A step's window has the observations from it on, and zeros beyond the episode's end."""
        cells, tables = super().pad(paths)
        longer = np.pad(cells, [(0, 0), (0, self._window - 1)])
        ahead = np.lib.stride_tricks.sliding_window_view(longer, self._window, axis=1)[cells > 0]
        rows = np.pad(ahead, [(1, 0), (0, 0)])
        return cells, tables | {"windows": tables["observations"][rows].reshape(len(rows), -1)}

    def _tables(self, paths: Sequence[Path]) -> Arrays:
        """With the standard normal `draws` that gave the latents, and 0 for the padding.

        garage's are all 0. Once the policy is narrow, the actions that it took are then far out
        in its tails, and training collapses.
        """
        tables = super()._tables(paths)
        draws = np.zeros_like(tables["latents"])
        if self._reads_drawn_latent:
            mean, std = (each.numpy() for each in self._embeddings(tables["tasks"]))
            draws[1:] = ((tables["latents"] - mean) / std)[1:]
        return tables | {"draws": draws}

    def _distribution(self, tables: Arrays) -> Distribution:
        """The latents move with the encoder, which gets its gradient through them."""
        mean, std = parameters(self.policy.encoder(tables["tasks"]))
        return self.policy.given_latents(tables["observations"], mean + std * tables["draws"])

    def _outputs(self, tables: Arrays) -> Arrays:
        embedding = parameters(self.policy.encoder(tables["tasks"]))
        return super()._outputs(tables) | {"old_embedding": embedding}

    def _divergences(self, episodes: Arrays, tables: Arrays) -> Arrays:
        batch = Minibatch(episodes["cells"], tables)
        old = diagonal_normal(*batch.tables["old_embedding"])
        kl = batch.mean_of_cells(old.kl_divergence(self.policy.encoder(batch.tables["tasks"])))
        return super()._divergences(episodes, tables) | {"Encoder/KL": kl}

    def _inference_errors(self, cells: np.ndarray, tables: Arrays) -> Columns:
        latents = tables["latents"][cells]
        means = self._inferred_means(tables["windows"]).numpy()[cells[:, self.window_starts]]
        error = np.mean(np.square(latents - means))
        return {"Inference/RMSE": error**0.5, "Inference/RRSE": (error / latents.var()) ** 0.5}

    def _task_columns(self, paths: Sequence[Path]) -> Columns:
        labels = np.array([path["tasks"][0] for path in paths])
        lengths = np.array([len(path["rewards"]) for path in paths])
        by_episode = {"EpisodeLength": lengths, "TerminationRate": lengths < self.horizon}
        return {
            f"Tasks/{name}/t={task}": float(values[mask].mean()) if mask.any() else math.nan
            for name, values in by_episode.items()
            for task, mask in enumerate(labels.T > 0)
        }
