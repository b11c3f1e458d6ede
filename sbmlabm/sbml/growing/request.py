"""What a type asks of `growth`, with what else its keys and the model file say that growth depends on."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import accumulate

# The ids of what is added: for a top-level parameter, for a reaction that makes up for dilution, and of a constraint.
PARAMETER, REPLENISHING, ASSUMPTION = "_growth_reads_", "_growth_of_", "_growth_needs_"
_INPUT = "_growth_follows_"  # for a part of the rate that SBML cannot say


@dataclass(frozen=True)
class Growth:
    rate: str
    dilutes: bool  # the model leaves dilution out, so growth adds it
    name: str  # of the size
    parameters: Mapping[str, float]  # the top-level ones
    curves: Collection[str]
    types: Collection[str]
    has_space: bool
    traits: Collection[str]
    given: Mapping[str, str]  # the type's `set`
    inputs: Collection[str]
    shared: Collection[str]
    mode: str
    modes: Mapping[str, str]  # of the reactions that have another
    bursts: Collection[str]

    def is_random(self, reaction: str) -> bool:
        return self.modes.get(reaction, self.mode) != "deterministic"

    def with_inputs(self) -> tuple[str, dict[str, str]]:
        """The rate with an id in place of each part that reads outside the model, and the `inputs` for those ids."""
        text, inputs = self.rate, dict[str, str]()
        functions = ["count", "sum", "mean", *self.curves, *["vacancies", "degree"] * self.has_space]
        names = [rf"{name}\.(?!amount\b|concentration\b)[\w.]+" for name in self.types]
        names += [r"(?:self\.)?site\b[\w.]*"] * self.has_space
        while part := re.search(rf"(?<![\w.])(?:(?:{'|'.join(functions)})\s*\(|{'|'.join(names)})", text):
            depths = accumulate(({"(": 1, ")": -1}.get(x, 0) for x in text[part.end() :]), initial=part[0].count("("))
            end, name = part.end() + list(depths).index(0), f"{_INPUT}{len(inputs) + 1}"
            text, inputs[name] = text[: part.start()] + name + text[end:], text[part.start() : end]
        return text, inputs
