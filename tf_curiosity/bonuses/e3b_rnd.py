"""An episodic bonus times a life-long one (Henaff, Jiang and Raileanu, 2023)."""

from typing import Any

from tf_curiosity.bonuses.combined import Combined
from tf_curiosity.bonuses.e3b import E3bBonus
from tf_curiosity.bonuses.noveld import NoveltyRise
from tf_curiosity.networks.embeddings import Embedding, elu_trunk
from tf_curiosity.networks.inputs import ObservationFormat
from tf_curiosity.networks.layers import Encoder, Layers, orthogonal, seed_stream


class E3bRndBonus(Combined):
    """`E3bBonus` times NovelD's max(n(o′) − `scale_fac` · n(o), 0). 0.1 gives E3B × NovelD."""

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        *,
        ridge: float = 0.1,
        scale_fac: float = 0.0,
        trunk: str = "auto",
        encoder: Encoder | None = None,
        seed: int = 0,
    ) -> None:
        e3b = E3bBonus(
            observation_space, action_space, ridge=ridge, trunk=trunk, encoder=encoder, seed=seed
        )
        observations = ObservationFormat(observation_space)
        layers = Layers(seed_stream(seed).spawn(1)[0], orthogonal())  # not E3B's own weights
        fixed = Embedding(observations, elu_trunk(layers, observations, trunk, encoder), fixed=True)
        super().__init__("*", e3b, NoveltyRise(action_space, fixed, layers, scale_fac))
