"""garage's optimizers by their names."""

from tf_curiosity.optimizers.conjugate_gradient import ConjugateGradientOptimizer
from tf_curiosity.optimizers.first_order import FirstOrderOptimizer
from tf_curiosity.optimizers.lbfgs import LBFGSOptimizer, PenaltyLBFGSOptimizer
from tf_curiosity.optimizers.optimizer import Optimizer

OPTIMIZERS: dict[str, type[Optimizer]] = {
    each.kind: each
    for each in (
        FirstOrderOptimizer,
        LBFGSOptimizer,
        PenaltyLBFGSOptimizer,
        ConjugateGradientOptimizer,
    )
}
