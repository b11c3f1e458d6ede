"""Which firings are divisions, and into which agents a mother's line goes on."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.lineage_columns import litter_size, was_copied, was_split
from sbmlabm.results.lineage.genealogy import Genealogy, Names, checked_names, members
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.spec.kernels import Origin, parse_kernel


@dataclass(frozen=True)
class Succession:
    """An input of a rule and the outputs that carry on its line in some firings, itself among them if it persists."""

    events: pd.DataFrame
    mother: str
    heirs: tuple[str, ...]
    divides: bool

    @property
    def persists(self) -> bool:
        return self.mother in self.heirs


@dataclass(frozen=True)
class _Outcome:
    """What a kernel did in some firings."""

    events: pd.DataFrame
    sources: dict[str, str]  # the input from which each copied or split newborn has its state
    split: set[str]  # inputs
    litters: dict[str, int] = field(default_factory=dict)  # by name of `offspring`: 0, 1, or 2 for more


def _declared_outcome(kernel: str, inputs: dict[str, str], events: pd.DataFrame) -> _Outcome:
    outcome = _Outcome(events, {}, set())
    for origin in parse_kernel(kernel):
        if isinstance(origin, Origin) and origin.source:
            source = outcome.sources.get(origin.source, origin.source)  # a copy of a newborn has the newborn's mother
            if source in inputs:
                outcome.sources.update({target: source for target in origin.targets if target not in inputs})
                if origin.kind == "split":
                    outcome.split.add(source)
    return outcome


def _recorded_outcomes(genealogy: Genealogy, interaction: str) -> Iterator[_Outcome]:
    """A Python kernel cannot be read, and may do something else each time. Format 1 has only parents."""
    inputs, outputs = members(genealogy.result, interaction)
    events, newborns = genealogy.events(interaction), [name for name in outputs if name not in inputs]
    done = genealogy.selection.rows(genealogy.result.events.with_hidden(interaction)).fillna(0)
    facts = pd.DataFrame({name: done.get(was_split(name), 0) for name in inputs}, index=events.index)
    for name in newborns:
        parents = genealogy.agents["parent"].reindex(genealogy.rows(events, name)).to_numpy()
        place = np.argmax(events[list(inputs)].to_numpy() == parents[:, None], axis=1)
        facts[name] = np.where(done.get(was_copied(name), place > 0), place, -1)
    for values, alike in facts.groupby(list(facts.columns)):
        fact = dict(zip(facts.columns, values, strict=True))
        sources = {name: list(inputs)[fact[name]] for name in newborns if fact[name] >= 0}
        yield _Outcome(events.loc[alike.index], sources, {name for name in inputs if fact[name]})


def _outcomes(genealogy: Genealogy, interaction: str) -> list[_Outcome]:
    manifest, events = genealogy.result.manifest, genealogy.events(interaction)
    inputs = members(genealogy.result, interaction)[0]
    if f"interactions.{interaction}.do" not in manifest.functions:
        return [_declared_outcome(manifest.model["interactions"][interaction].get("do", ""), inputs, events)]
    return list(_recorded_outcomes(genealogy, interaction)) if inputs and len(events) else [_Outcome(events, {}, set())]


def _by_litters(outcome: _Outcome, outputs: dict[str, str]) -> Iterator[_Outcome]:
    """Full litters come first, even if there are none, since they show what the rule is for."""
    names = [name for name in outputs if litter_size(name) in outcome.events]
    sizes = outcome.events[list(map(litter_size, names))].clip(upper=2)
    is_full = (sizes == 2).all(axis=1)
    yield replace(outcome, events=outcome.events[is_full], litters=dict.fromkeys(names, 2))
    for values, alike in sizes[~is_full].groupby(list(sizes)) if names else ():
        yield replace(outcome, events=outcome.events.loc[alike.index], litters=dict(zip(names, values, strict=True)))


def _unclear(result: ResultTables, interaction: str, other_meaning: str) -> Error:
    rule = result.manifest.model["interactions"][interaction]["rule"]
    return Error(
        f"The rule of {interaction!r} ({rule}) does not show whether it is a cell division or {other_meaning}. "
        "Name all the interactions that are divisions, as in divisions=['division'], or divisions=[] for none."
    )


def _successions(result: ResultTables, interaction: str, outcome: _Outcome, named: bool | None) -> Iterator[Succession]:
    """`named` tells whether the user called the interaction a division, if they named any."""
    inputs, outputs = members(result, interaction)
    first = next(iter(inputs), "")
    families: dict[str, list[str]] = {}
    for name in (name for name in outputs if inputs and outcome.litters.get(name, 1)):
        families.setdefault(name if name in inputs else outcome.sources.get(name, first), []).append(name)
    bearing = [mother for mother, offspring in families.items() if offspring != [mother]]
    bearing = bearing or [mother for mother in inputs if mother in families][:1]
    for mother, offspring in families.items():
        kin = [name for name in offspring if name in outcome.sources or outputs[name] == inputs[mother]]
        plain = mother in outcome.split or sum(outcome.litters.get(name, 1) for name in kin) > 1
        if named is None and not plain and len(offspring) > 1 and len(outcome.events):
            raise _unclear(result, interaction, "the release of other agents")
        divides = plain if named is None else named and (plain or mother in bearing)
        heirs = offspring if divides and not plain else kin or offspring
        if divides or mother not in heirs:
            yield Succession(outcome.events, mother, tuple(heirs), divides)


def successions(genealogy: Genealogy, divisions: Names | None) -> list[Succession]:
    """A division splits its mother, or leaves two agents of her type or state. `divisions` overrules that."""
    result = genealogy.result
    named = None if divisions is None else checked_names(divisions, result.interactions, "interaction")
    found = [
        (interaction, succession)
        for interaction in result.interactions
        for alike in _outcomes(genealogy, interaction)
        for outcome in _by_litters(alike, members(result, interaction)[1])
        for succession in _successions(result, interaction, outcome, None if named is None else interaction in named)
    ]
    if named is None and not any(succession.divides for _, succession in found):
        for interaction, succession in found:  # a mother machine that halves its cell by hand
            inputs, outputs = members(result, interaction)
            if len(succession.events) and inputs[succession.mother] == outputs[succession.heirs[0]]:
                raise _unclear(result, interaction, "a replacement")
    return [succession for _, succession in found]
