"""The numerical settings of a plan. None of them depends on where a run ends."""

from typing import NamedTuple

from sbmlabm.spec import ModelSpec

DEFAULT_RTOL, DEFAULT_ATOL = 1e-7, 1e-12


class Settings(NamedTuple):
    rtol: float
    atol: float
    atol_is_stated: bool
    time_scale: float

    @classmethod
    def of(cls, spec: ModelSpec, time_scale: float) -> "Settings":
        return cls(spec.run.rtol or DEFAULT_RTOL, spec.run.atol or DEFAULT_ATOL, spec.run.atol is not None, time_scale)
