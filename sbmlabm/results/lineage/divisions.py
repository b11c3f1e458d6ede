"""Which interactions are divisions, and into which agents a mother's line goes on."""

from collections.abc import Iterator
from dataclasses import dataclass

from sbmlabm.errors import Error
from sbmlabm.results.lineage.genealogy import Genealogy, Names, checked_names, members
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.spec.kernels import Origin, parse_kernel


@dataclass(frozen=True)
class Succession:
    """An input of a rule and the outputs that carry on its line, itself among them if it persists."""

    interaction: str
    mother: str
    heirs: tuple[str, ...]
    divides: bool

    @property
    def persists(self) -> bool:
        return self.mother in self.heirs


def _declared_sources(kernel: str, inputs: dict[str, str]) -> tuple[dict[str, str], set[str]]:
    """The input from which each copied or split newborn has its state, and the inputs that are split."""
    sources: dict[str, str] = {}
    split = set()
    for origin in parse_kernel(kernel):
        if isinstance(origin, Origin) and origin.source:
            source = sources.get(origin.source, origin.source)  # a copy of a newborn has the newborn's mother
            sources |= {target: source for target in origin.targets if target not in inputs}
            if origin.kind == "split":
                split.add(source)
    return sources, split


def _observed_sources(genealogy: Genealogy, interaction: str) -> dict[str, str]:
    """A Python kernel cannot be read, so its parents, where not the first input, are taken from the records."""
    inputs, outputs = members(genealogy.result, interaction)
    events, sources = genealogy.events(interaction), {}
    for name in [name for name in outputs if name not in inputs and inputs]:
        rows = genealogy.rows(events, name)
        parents = genealogy.agents["parent"].to_numpy()[rows[rows >= 0]]
        mothers = [mother for mother in inputs if (events[mother].to_numpy()[rows >= 0] == parents).all()]
        if not mothers:
            raise Error(f"The parent of {name!r} is not always the same input of {interaction!r}, which cycles need.")
        if mothers[0] != next(iter(inputs)):
            sources[name] = mothers[0]
    return sources


def _families(genealogy: Genealogy, interaction: str) -> Iterator[tuple[str, list[str], list[str], bool]]:
    """For each input: its name, its offspring, those that are surely cells like it, and whether it is split."""
    manifest = genealogy.result.manifest
    inputs, outputs = members(genealogy.result, interaction)
    if f"interactions.{interaction}.do" in manifest.functions:
        sources, split = _observed_sources(genealogy, interaction), set[str]()
    else:
        sources, split = _declared_sources(manifest.model["interactions"][interaction].get("do", ""), inputs)
    first = next(iter(inputs), None)
    for mother, agent_type in inputs.items():
        offspring = [name for name in outputs if mother == (name if name in inputs else sources.get(name, first))]
        yield (
            mother,
            offspring,
            [name for name in offspring if name in sources or outputs[name] == agent_type],
            mother in split,
        )


def _unclear(interaction: str, result: ResultTables) -> Error:
    rule = result.manifest.model["interactions"][interaction]["rule"]
    return Error(
        f"The rule of {interaction!r} ({rule}) does not show whether it is a cell division or the release of other "
        "agents. Name all the interactions that are divisions, as in divisions=['division'], or divisions=[] for none."
    )


def successions(genealogy: Genealogy, divisions: Names | None) -> list[Succession]:
    """A division splits its mother, or leaves two agents of her type or state. `divisions` overrules that."""
    result = genealogy.result
    named = None if divisions is None else checked_names(divisions, result.interactions, "interaction")
    found = []
    for interaction in result.interactions:
        families = [family for family in _families(genealogy, interaction) if family[1]]
        bearing = [mother for mother, offspring, *_ in families if offspring != [mother]]
        for mother, offspring, kin, is_split in families:
            plain = is_split or len(kin) > 1
            if named is not None:
                divides = interaction in named and (plain or mother in (bearing or [families[0][0]]))
            elif plain or len(offspring) == 1 or genealogy.events(interaction).empty:
                divides = plain
            else:
                raise _unclear(interaction, result)
            heirs = offspring if divides and not plain else kin or offspring
            if divides or mother not in heirs:
                found.append(Succession(interaction, mother, tuple(heirs), divides))
    return found
