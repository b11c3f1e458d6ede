"""CVODE's tolerances. They hold for a whole call, so they cannot shrink with a variable step by step."""

import numpy as np

from sbmlabm.dynamics.runge_kutta.tolerances import LEAST_TOLERANCE
from sbmlabm.expressions.steps import is_smooth
from sbmlabm.plan.motion import Motion

_DEEPEST = 1e-100  # share of a variable's size that is still followed with relative accuracy
_DEEPEST_AT_ZERO = 1e-9  # CVODE leaves zero by first-order steps, some for each decade
_DEFAULT_RTOL = 1e-8  # its errors add up to tens of tolerances, where those of the compiled solvers stay below one


class Tolerances:
    """Each variable gets from the start the finest that it could come to need. See `plan/scales.py`."""

    def __init__(self, motion: Motion) -> None:
        self.relative = motion.type.scope.spec.run.rtol or _DEFAULT_RTOL
        self._atol, scales = motion.settings.atol, [motion.scales[name] for name in motion.solved]
        self.usual = self._atol * np.array([motion.tolerance_scale(name) for name in motion.solved])
        depths = np.array([1.0 if x.is_noisy or motion.settings.atol_is_stated else x.depth for x in scales])
        self._deepest = self.usual * np.maximum(depths, _DEEPEST) + LEAST_TOLERANCE
        # No step is short enough to pass a switch that turns on a variable at zero, if that has a fine tolerance.
        at_zero = [_DEEPEST_AT_ZERO if is_smooth(motion.drift[name], motion.solved) else 1 for name in motion.solved]
        self._at_zero = self.usual * np.maximum(depths, at_zero) + LEAST_TOLERANCE
        pools = {pool.species for pool in motion.type.pools.all if pool.medium == motion.type.name}
        self._exchanged = [i for i, name in enumerate(motion.solved) if name in pools or name in motion.tallies]
        self.follow_values = bool(self._exchanged or (self._at_zero > self._deepest).any())

    def at(self, values: np.ndarray) -> np.ndarray:
        """For a call that starts from these values."""
        if not self.follow_values:
            return self._deepest
        tolerances = np.where(values == 0, self._at_zero, self._deepest)
        # A medium's tolerance is relative, however far its level has fallen. Calls are short, and end with its steps.
        sizes = [abs(values[i]) for i in self._exchanged]
        if least := min(filter(None, sizes), default=0):
            for i, size in zip(self._exchanged, sizes, strict=True):
                tolerances[i] = min(self.usual[i], self._atol * max(size or least, _DEEPEST))
        return tolerances
