"""Python functions as an interaction's `rate`, `sampler.bound` and `do`."""

from sbmlabm.codegen.program import CompiledModel
from sbmlabm.functions.kernels import attach_kernel
from sbmlabm.functions.origins import copy, new, split
from sbmlabm.functions.rates import attach_rates

__all__ = ["attach_functions", "copy", "new", "split"]


def attach_functions(model: CompiledModel) -> None:
    """Points the scheduler at the model's functions."""
    for channel, struct in zip(model.plan.channels, model.channels, strict=True):
        attach_rates(model, channel.rule, struct)
    for rule in model.plan.rules:
        if rule.function is not None:
            attach_kernel(model, rule, rule.function)
