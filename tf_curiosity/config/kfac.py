"""K-FAC's options, under the names and defaults of the original's arguments."""

import dataclasses

from tf_curiosity.config.settings import setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class KfacSettings:
    lr: float = setting(0.25, "The longest step.", low=1e-12)
    momentum: float = setting(0.9, "That of the steps.", low=0, high=0.9999)
    stat_decay: float = setting(0.99, "That of the factors' running means.", low=0, high=1)
    kl_clip: float = setting(0.001, "The size of the trust region.", low=1e-30)
    damping: float = setting(0.01, "Added to the Fisher matrix's eigenvalues.", low=1e-30)
    weight_decay: float = setting(0.0, "Weighs half the squared variables.", low=0)
    fast_cnn: bool = setting(False, "Pool a convolution's positions before its factors.")
    ts: int = setting(1, "Steps between updates of the factors.", low=1, high=10**9)
    tf: int = setting(10, "Steps between their decompositions.", low=1, high=10**9)
