"""Random populations in continuous space. As in `populations`, each factor of a rate lies between 0 and 1."""

from generated.populations import ABRUPT, DECREASING, INCREASING, SMOOTH, STEPWISE, WRITES, filled
from generated.spaces import CONDITIONS, MOST_OF_A_TYPE
from reference.continuum import Box, RoamingPopulation
from reference.models import CellType, Interaction

LOCAL = (
    *("count(A, near={0}) / 5", "(count(B, near={0}) == 0)", "sum(A.G, near={0}) / 5", "mean(B.w, near={0})"),
    *("(1 - count(A, near={0}) / 5)**2", "sum(A.s > 0.5, near={0}) / 5", "mean(A.s, near={0})"),
    *("count(A, near={0}) / (1 + count(A))", "exp(-time * count(A, near={0}))", "cos({0}.px)**2"),
    *("exp(-distance({0}, {1}))", "exp(-3 * distance(x, {1})**2)", "(distance(x, {1}) < 0.6)"),
    *("1 / (1 + {0}.s * distance(x, {1}))", "exp(-time * distance(x, {1}))"),
)
CONDITIONS_NEAR = ("count(A, near={0}) >= 2", "sum(A.G, near={0}) == 1", "{0}.age > 0.7 and count(B, near={0}) == 0")
LOCAL_WRITES = ("{0}.w = mean(A.s, near={0})", "{0}.u = exp(-distance({0}, {1}))", "{0}.w = count(B, near={1}) / 5")
SENSED = (
    "count(A, near=self) / 5",
    "mean(A.G, near=self)",
    "sum(B.G, near=self) / 5",
    "mean(A.s > 0.4, near=self)",
    "mean(A.s, near=self)",
    "sum(A.v * A.s, near=self) / 5",
)


def random_roaming_population(stream):
    length = stream.choice([None, 2.5, 3.7, 1.6])
    box = Box(stream.randint(1, 3), length, bool(length) and stream.random() < 0.5, stream.choice([0.7, 1.3]))
    kinds = stream.choice([["still"], ["still", "straight", "straight"], ["still", "straight", *["diffusing"] * 3]])
    motions = {name: stream.choice(kinds) for name in "AB"}
    types = {name: CellType(*map(stream.choice, ([0, 1, 1], [False], [0, 2], [0, 1.5]))) for name in "AB"}
    interactions = {f"i{i}": _by_chance(stream) for i in range(stream.randint(2, 3))}
    if stream.random() < 0.6:
        hopper = {"x": stream.choice("AB")}
        interactions["hop"] = Interaction(hopper, hopper, {"rate": "1"}, "x.px = x.px + uniform(-1, 1)", 1)
    for trigger in stream.sample(["when", "at"], stream.randint(0, 2)):
        interactions[f"by_{trigger}"] = _triggered(stream, trigger, {*motions.values()} == {"still"})
    sensing = stream.choice(SENSED) if "diffusing" not in motions.values() and stream.random() < 0.5 else ""
    return RoamingPopulation(types, {"A": 3, "B": 2}, interactions, "", box, {}, sensing, motions)


def _by_chance(stream):
    inputs = {name: stream.choice("AAB") for name in "xyz"[: stream.choice([1, 1, 2, 2, 2, 2, 2, 3])]}
    names, own = list(inputs), STEPWISE + INCREASING + DECREASING + SMOOTH + ABRUPT
    weights = [stream.choice([1, 2]) / len(inputs) for _ in range(stream.choice([1, 1, 2]))]
    products = [[filled(stream, x, names) for x in (LOCAL, own) if stream.random() < 0.75] for _ in weights]
    rate = " + ".join(" * ".join([str(weight), *x]) for weight, x in zip(weights, products, strict=True))
    outputs = {name: type_ for name, type_ in inputs.items() if stream.random() < 0.85}
    writes = [
        stream.choice(LOCAL_WRITES).format(x, stream.choice(names)) for x in list(outputs)[: stream.randint(0, 1)]
    ]
    writes += [stream.choice(WRITES).format(x, stream.choice(names)) for x in outputs if stream.random() < 0.6]
    if stream.random() < 0.5:
        source = stream.choice([None, *names])
        outputs["n"] = inputs[source] if source else stream.choice("AB")
        writes += [f"n = copy({source})" if source else "n = new()", *["n.px = n.px + 0.9"] * stream.randint(0, 1)]
        rate = f"({rate}) * (count({outputs['n']}) < {MOST_OF_A_TYPE})"
    sampler = stream.choice([*[{}] * 8, {"method": "first_interaction"}, {"bound": "ceiling"}])
    where = {"where": "near"} if len(inputs) > 1 and stream.random() < 0.9 else {}
    return Interaction(inputs, outputs, {"rate": rate, "sampler": sampler} | where, "; ".join(writes), sum(weights))


def _triggered(stream, key, are_still):
    """The reference follows one agent to its condition, so that reads neighbours only if none moves meanwhile."""
    inputs = {name: stream.choice("AAB") for name in "xyz"[: stream.choice([1, 2, 2, 3])]}
    condition = stream.choice(CONDITIONS[:2] + 2 * CONDITIONS_NEAR * are_still).format(stream.choice(list(inputs)[:2]))
    trigger = {"when": condition, "probability": "0.8"} if key == "when" else {"at": [0.77, 1.91, 3.3]}
    kernel = "; ".join(f"{x}.u = {stream.choice(list(inputs))}.w" for x in inputs)
    return Interaction(inputs, inputs, trigger | ({"where": "near"} if len(inputs) > 1 else {}), kernel)
