"""What a sample does to a model."""

from sbmlabm.expressions.tree import ONE
from sbmlabm.plan.explain.wording import Lines, grouped, listed
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.model import Plan
from sbmlabm.plan.sampling import Sample


def _scaling(rule: Interaction, sample: Sample) -> str:
    if rule.weight_power:
        return f"the rate is multiplied by weight^{rule.weight_power}"
    if rule.spec.rate is None and not sample.owns(rule):
        return "a firing is simulated with the chance 1 / weight"
    return "as written"


def describe_sample(plan: Plan, sample: Sample) -> Lines:
    scaled: dict[str, list[str]] = {}
    for rule in plan.rules:
        if rule.recorded and rule.weight is not ONE:
            scaled.setdefault(_scaling(rule, sample), []).append(rule.name)
    return [
        ("agents", f"at most {sample.size:,} of {listed(sample.types)}, each of which stands for `weight` real ones"),
        ("size", "kept by thinning and cloning at random. Means are exact for agents that do not interact"),
        ("noise", "that of the sample, and so greater than that of the real population"),
        ("firings", grouped((names, scaling) for scaling, names in scaled.items())),
    ]
