"""Reaction networks of several kinds and sizes, as Antimony or SBML, and as lists for rebop."""

import itertools
import random
from collections.abc import Iterable
from typing import NamedTuple

Reaction = tuple[list[str], list[str], float]


class Network(NamedTuple):
    reactions: list[Reaction]
    initial: dict[str, float]

    def antimony(self, molecules: bool = False) -> str:
        """With `molecules`, a repeated reactant counts pairs, as rebop does."""
        lines = []
        for left, right, constant in self.reactions:
            taken = [left[:i].count(species) * molecules for i, species in enumerate(left)]
            factors = [f"({species} - {n})" if n else species for species, n in zip(left, taken, strict=True)]
            lines.append(f"{' + '.join(left)} => {' + '.join(right)}; {' * '.join([str(constant), *factors])}")
        return "\n".join(lines + [f"{species} = {value}" for species, value in self.initial.items()])

    def sbml(self) -> str:
        """The same, without the wait for Antimony."""

        def listed(kind: str, names: list[str]) -> str:
            references = "".join(f'<speciesReference species="{name}"/>' for name in names)
            return f"<listOf{kind}>{references}</listOf{kind}>" * bool(names)

        species = "".join(
            f'<species id="{name}" compartment="cell" initialAmount="{value}" hasOnlySubstanceUnits="true"/>'
            for name, value in self.initial.items()
        )
        reactions = "".join(
            f'<reaction id="J{index}" reversible="false">{listed("Reactants", left)}{listed("Products", right)}'
            f'<kineticLaw><math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><cn>{constant:.12f}</cn>'
            f"{''.join(f'<ci>{name}</ci>' for name in left)}</apply></math></kineticLaw></reaction>"
            for index, (left, right, constant) in enumerate(self.reactions)
        )
        return (
            '<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model>'
            '<listOfCompartments><compartment id="cell" size="1"/></listOfCompartments>'
            f"<listOfSpecies>{species}</listOfSpecies><listOfReactions>{reactions}</listOfReactions></model></sbml>"
        )


def network(lines: Iterable[str], **initial: float) -> Network:
    """Reads lines such as `A B > C > 0.1`: reactants, products and rate constant."""
    parts = (line.split(">") for line in lines)
    reactions = [(left.split(), right.split(), float(constant)) for left, right, constant in parts]
    return Network(reactions, initial | {s: initial.get(s, 0) for left, right, _ in reactions for s in left + right})


def dimers() -> Network:
    return network(["> A > 50", "A A > D > 0.01", "D > A A > 1", "A > > 0.5", "D > > 0.1"], A=75, D=55)


def predators() -> Network:
    lines = ["X > X X > 1", "X X > X > 0.0005", "X Y > Y Y > 0.005", "Y > > 1", "> X > 1", "> Y > 1"]
    return network(lines, X=200, Y=180)


def toggle() -> Network:
    """Two genes whose dimers repress each other."""
    gene = ["G{0} > G{0} M{0} > 2", "M{0} > M{0} P{0} > 5", "M{0} > > 1", "P{0} > > 0.2", "P{0} P{0} > D{0} > 0.01"]
    gene += ["D{0} > P{0} P{0} > 1", "G{0} D{1} > Off{0} > 0.2", "Off{0} > G{0} D{1} > 1"]
    return network((line.format(*pair) for pair in ("ab", "ba") for line in gene), Ga=1, Gb=1, Pa=25, Pb=25)


def cascade(tiers: int, binding: float = 1) -> Network:
    """Kinases in a row, with one phosphatase for all and explicit complexes. Fast binding makes it stiff."""
    lines = []
    for i in range(1, tiers + 1):
        for enzyme, bound, before, after in ((f"A{i - 1}", f"C{i}", "K", "A"), ("F", f"D{i}", "A", "K")):
            lines += [f"{enzyme} {before}{i} > {bound} > {0.02 * binding}", f"{bound} > {enzyme} {after}{i} > 1"]
            lines += [f"{bound} > {enzyme} {before}{i} > {binding}"]
    return network(lines, A0=30, F=10 * tiers, **{f"K{i}": 100 for i in range(1, tiers + 1)})


def aggregation(longest: int) -> Network:
    """Clusters that merge and break. Each firing changes many rates."""
    pairs = [(i, j) for i in range(1, longest) for j in range(i, longest - i + 1)]
    lines = [f"N{i} N{j} > N{i + j} > 0.01" for i, j in pairs] + [f"N{i + j} > N{i} N{j} > 0.2" for i, j in pairs]
    return network(lines, **{f"N{i}": 20 for i in range(1, longest + 1)})


def lattice(side: int, hop: float = 1) -> Network:
    """Molecules that are made, hop on a torus and annihilate."""
    lines = []
    for i, j in ((i, j) for i in range(side) for j in range(side)):
        here = f"U{i}_{j}"
        lines += [f"> {here} > {1 + i % 3}", f"{here} {here} > > 0.01"]
        lines += [f"{here} > U{(i + a) % side}_{(j + b) % side} > {hop}" for a, b in ((0, 1), (0, -1), (1, 0), (-1, 0))]
    return network(lines, **{f"U{i}_{j}": 10 for i in range(side) for j in range(side)})


def ring(species: int) -> Network:
    lines = [f"X{i} > X{(i + 1) % species} > {1 + i % 7 / 4}" for i in range(species)]
    return network(lines, **{f"X{i}": 10 for i in range(species)})


def tangle(species: int) -> Network:
    """Sparse random conversions and exchanges, with constants over three decades."""
    rng, names = random.Random(species), [f"X{i}" for i in range(species)]
    lines = []
    for i, name in enumerate(names):
        a, b, c = (names[(i + offset) % species] for offset in rng.sample(range(1, min(species, 30)), 3))
        slow, fast = round(10 ** rng.uniform(-4, -1), 5), round(10 ** rng.uniform(-1, 1), 3)
        lines += [f"{name} {a} > {b} {c} > {slow}", f"{name} > {names[i - 1]} > {fast}"]
    return network(lines, **dict.fromkeys(names, 20))


def receptor(sites: int) -> Network:
    """As rules generate it: each site is bare, phosphorylated or bound to its adaptor, whatever the others are."""
    lines = []
    for states in itertools.product("upb", repeat=sites):
        for i in (i for i, state in enumerate(states) if state == "u"):
            bare, active, bound = (f"R{''.join(states[:i])}{x}{''.join(states[i + 1 :])}" for x in "upb")
            lines += [f"{bare} K > {active} K > 0.01", f"{active} > {bare} > 1"]
            lines += [f"{active} A{i} > {bound} > 0.005", f"{bound} > {active} A{i} > 0.5"]
    return network(lines, K=50, **{f"R{'u' * sites}": 1000}, **{f"A{i}": 500 for i in range(sites)})


def brusselator() -> Network:
    return network(["> X > 1", "X X Y > X X X > 1", "X > Y > 3", "X > > 1"], X=1.5, Y=3)


def robertson() -> Network:
    return network(["A > B > 0.04", "B B > B C > 3e7", "B C > A C > 1e4"], A=1)


def oregonator() -> Network:
    lines = ["Y > X > 0.08", "X Y > > 2.4e3", "X > X X Z Z > 2", "X X > > 3", "Z > Y > 0.02", "Z > > 0.02"]
    return network(lines, X=1e-3, Y=1e-3, Z=1e-1)


def repressors(genes: int) -> str:
    """A ring of genes with Hill repression, which oscillates if their number is odd."""
    lines = []
    for i in range(genes):
        lines += [f"=> M{i}; 0.2 + 200 / (1 + P{(i - 1) % genes}^2.5)", f"M{i} => ; M{i}"]
        lines += [f"=> P{i}; 0.3 * M{i}", f"P{i} => ; 0.3 * P{i}", f"M{i} = 1; P{i} = {1 + 7 * (i % 3)}"]
    return "\n".join(lines)
