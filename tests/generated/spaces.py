"""Random populations on random lattices, graphs and wells. As in `populations`, each factor lies between 0 and 1."""

import math
from itertools import permutations

from generated.populations import ABRUPT, DECREASING, INCREASING, SMOOTH, STEPWISE, WRITES, filled
from reference.models import CellType, Interaction
from reference.sites import PlacedPopulation, Space, lattice_weights

MOST_OF_A_TYPE = 5
LATTICES = (("line", [7]), ("square", [3, 3]), ("square", [4, 2]), ("hexagonal", [3, 4]), ("cubic", [2, 3, 2]))
SPOKES = 44  # enough to make a hub

HERE = (
    *("count(A, here={0}) / 5", "1 / (1 + count(B, here={0}))", "mean(A.w, here={0})", "{0}.site.food"),
    *("sum(B.G, here={0}) / 5", "({0}.w <= mean(A.w, here={0}) + 0.01)", "exp(-{0}.s * count(A, here={0}))"),
)
NEAR = (
    *("count(A, near={0}) / 5", "(count(B, near={0}) == 0)", "sum(A.G, near={0}) / 5", "mean(B.w, near={0})"),
    *("(1 - count(A, near={0}) / 5)**2", "sum(A.s > 0.5, near={0}) / 5", "1 / (1 + degree({0}))", "weight({0}, {1})"),
    *("vacancies({0}) / (1 + vacancies({0}))", "1 / (1 + vacancies({0}))", "weight({0}, {1})", "weight({0}, {1})**2"),
    *(
        "{0}.v / (0.5 + {0}.v + count(B, near={0}))",
        "count(A, near={0}) / (1 + count(A))",
        "exp(-time * count(A, near={0}))",
    ),
)
CONDITIONS = ("{0}.s > 0.53", "{0}.G == 1", "count(A, here={0}) >= 2", "sum(B.G, here={0}) > 0 and {0}.age > 0.4")
CONDITIONS_NEAR = ("count(A, near={0}) >= 2", "sum(A.G, near={0}) == 1", "{0}.age > 0.7 and count(B, near={0}) == 0")
LOCAL_WRITES = ("{0}.w = mean(A.s, here={0})", "{0}.u = {0}.site.food", "{0}.w = count(B, here={1}) / 5")
SENSED = ("count(A, here=self) / 5", "mean(A.G, here=self)", "self.site.food")
SENSED_NEAR = (
    "count(A, near=self) / 5",
    "mean(A.G, near=self)",
    "sum(B.G, near=self) / 5",
    "1 / (1 + vacancies(self))",
)


def random_space(stream):
    exclusive = stream.choice([(), ("A",), ("A", "B")])
    kind = stream.choice(["lattice", "lattice", "graph", "graph", "hub", "hub", "wells"])
    if kind == "wells":
        return Space({}, 3, {}, ())
    if kind == "lattice":
        (lattice, size), periodic = stream.choice(LATTICES), stream.random() < 0.5
        keys = {"lattice": lattice, "size": size, "periodic": periodic}
        return Space(keys, math.prod(size), lattice_weights(lattice, size, periodic), exclusive)
    directed, values = stream.random() < 0.4, stream.choice([[1], [0.1, 0.5, 1]])
    pairs = [(0, 1), *(pair for pair in permutations(range(7), 2) if stream.random() < 0.25)]
    pairs += [pair for i in range(1, SPOKES) for pair in ((0, i), (i, 0))] * (kind == "hub")
    weights = {pair: stream.choice(values) for pair in pairs}
    if not directed:
        weights = {ends: x for (a, b), x in weights.items() for ends in ((a, b), (b, a))}
    return Space({"directed": directed}, SPOKES if kind == "hub" else 7, weights, exclusive)


def random_placed_population(stream):
    space = random_space(stream)
    types = {name: CellType(*map(stream.choice, ([0, 1, 1], [False], [0, 2], [0, 1.5]))) for name in "AB"}
    interactions = {f"i{i}": _by_chance(stream, space) for i in range(stream.randint(2, 3))}
    if space.weights:
        outputs = {"x": stream.choice("AB")}
        move, gate = _moving(outputs["x"], "x", "x", space)
        interactions["hop"] = Interaction(outputs, outputs, {"rate": gate}, move, 1)
    for trigger in stream.sample(["when", "at"], stream.randint(0, 2)):
        interactions[f"by_{trigger}"] = _triggered(stream, trigger, space)
    sensing = stream.choice(SENSED + 2 * SENSED_NEAR * bool(space.weights)) if stream.random() < 0.4 else ""
    starts = {"A": [0, 2], "B": [1]}
    return PlacedPopulation(types, {"A": 1, "B": 1}, interactions, "", space, starts, sensing)


def _moving(type_, name, beside, space):
    """The statement that puts an agent beside another, and the condition that there is such a site."""
    if type_ in space.exclusive:
        return f"{name}.site = random_vacancy({beside})", f"(vacancies({beside}) > 0)"
    return f"{name}.site = random_neighbour({beside})", f"(degree({beside}) > 0)"


def _inputs(stream, space, size):
    inputs = {name: stream.choice("AAB") for name in "xyz"[:size]}
    can_meet = sum(type_ in space.exclusive for type_ in inputs.values()) < 2
    places = ["here"] * can_meet + ["near", "near"] * bool(space.weights)
    return inputs, {"where": stream.choice(places)} if size > 1 else {}


def _by_chance(stream, space):
    inputs, where = _inputs(stream, space, stream.choice([1, 1, 2, 2, 2, 2, 3]))
    local = HERE + 2 * NEAR * bool(space.weights)
    own = STEPWISE + INCREASING + DECREASING + SMOOTH + ABRUPT
    weights = [stream.choice([1, 2]) / len(inputs) for _ in range(stream.choice([1, 1, 2]))]
    products = [[filled(stream, x, list(inputs)) for x in (local, own) if stream.random() < 0.75] for _ in weights]
    rate = " + ".join(" * ".join([str(weight), *x]) for weight, x in zip(weights, products, strict=True))
    outputs, kernel, gate = _outcome(stream, inputs, space)
    sampler = stream.choice([*[{}] * 8, {"method": "first_interaction"}, {"bound": "ceiling"}])
    trigger = {"rate": f"({rate}) * {gate}", "sampler": sampler} | (where if stream.random() < 0.9 else {})
    return Interaction(inputs, outputs, trigger, kernel, sum(weights))


def _triggered(stream, key, space):
    """It removes nobody and has no newborn, since the order of a round would then be too much to copy."""
    inputs, where = _inputs(stream, space, stream.choice([1, 2, 2, 3]))
    owner = stream.choice(list(inputs)[:2])
    condition = stream.choice(CONDITIONS + 2 * CONDITIONS_NEAR * bool(space.weights)).format(owner)
    trigger = {"when": condition, "probability": "0.8"} if key == "when" else {"at": [0.77, 1.91, 3.3]}
    kernel = "; ".join(f"{x}.u = {stream.choice(list(inputs))}.w" for x in inputs)
    return Interaction(inputs, inputs, trigger | where, kernel)


def _outcome(stream, inputs, space):
    """Gives the outputs, the kernel, and the condition that there is room for a newborn."""
    names, outputs = list(inputs), {name: type_ for name, type_ in inputs.items() if stream.random() < 0.85}
    first = [stream.choice(LOCAL_WRITES).format(x, stream.choice(names)) for x in list(outputs)[: stream.randint(0, 1)]]
    writes = first + [stream.choice(WRITES).format(x, stream.choice(names)) for x in outputs if stream.random() < 0.6]
    if stream.random() < 0.5:
        is_swap = len(outputs) == len(inputs) == 2 and len({x in space.exclusive for x in inputs.values()}) == 1
        return outputs, "; ".join(writes + ["old = x.site; x.site = y.site; y.site = old"] * is_swap), "1"
    source = stream.choice([None, *names])
    outputs["n"] = born = inputs[source] if source else stream.choice("AB")
    writes.append(f"n = copy({source})" if source else "n = new()")
    removed = [name for name in names if name not in outputs]
    home = source or (removed[0] if len(removed) == 1 else "x")
    gate = f"(count({born}) < {MOST_OF_A_TYPE})"
    if born not in space.exclusive or (home in removed and inputs[home] in space.exclusive):
        return outputs, "; ".join(writes), gate
    move, room = _moving(born, "n", "x", space)
    return outputs, "; ".join([*writes, move]), f"{gate} * {room}"
