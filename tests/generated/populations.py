"""Random populations, with every trigger and sampler. Each factor of a rate lies between 0 and 1, which bounds it."""

from dataclasses import replace

from reference.models import CellType, Interaction, Population

MOST_OF_A_TYPE = 4

STILL = ("{0}.w", "({0}.w > {1}.w)", "2 / (2 + count(A))")
STEPWISE = (*STILL, "{0}.G", "(1 - {0}.G)", "({0}.G == {1}.G)")
INCREASING = ("{0}.age / (1 + {0}.age)", "hazard(gamma(2, 1), {0}.age)", "hazard(weibull(2, 3), {0}.age)", "{0}.s")
DECREASING = ("exp(-{0}.age)", "0.5**{0}.age", "1 / (1 + {0}.s)", "exp(-{0}.s * count(A) / 2)")
SMOOTH = (
    *("{0}.v", "{0}.u", "{0}.s**2", "{0}.v / (0.2 + {0}.v)", "4 * ({0}.s - 0.5)**2", "cos({0}.v + 2 * time)**2"),
    *("abs({0}.s - {1}.v)", "exp(-4 * ({0}.v - {1}.s)**2)", "(1 - {0}.G * {1}.s)", "({0}.v + {1}.s) / 2"),
    *("{0}.s / ({0}.s + {1}.s)", "sin(3 * time)**2", "count(B) / (1 + count(B))", "exp(-time * count(A) / 4)"),
)
ABRUPT = ("({0}.s > 0.5)", "({0}.age <= {1}.age)", "(time > 0.7)", "(abs({0}.s - 0.45) < 0.1)")
OF_A_DIFFUSION = ("exp(-4 * {0}.d**2)", "({0}.d > 0.2)", "exp(-20 * ({0}.d - {1}.d)**2)")
OF_A_MEDIUM = ("{0}.X / (0.3 + {0}.X)", "({0}.X > 0.33)", "({0}.X > 0)", "exp(-{0}.X * {1}.s)")
OF_THE_POPULATION = (
    *("mean((A.s))", "mean((B.G))", "sum((A.v * A.w)) / 9", "sum((A.s > 0.43)) / 9", "exp(-sum((B.u)) * {0}.s)"),
    *("(mean((A.v)) > 0.31)", "abs({0}.w - mean((A.w)))", "mean((B.s * B.s))"),
)
ON_THE_POPULATION = (
    *("count(A) > 2", "sum((A.G)) >= 2", "mean((B.w)) > 0.5 and count(A) < 4"),
    *("x.s > 0.33 and count(A) > 2", "x.G == 1 and sum((A.G)) > 1"),
)
CONDITIONS = ("x.s > 0.53", "x.v < 0.17", "x.age > 0.83", "x.G == 1", "x.G == 0 and x.s > 0.31", "time > 1.5 + x.w")
LITTERS = ("2", "({0}.w > 0.3) + ({0}.s > 0.41)", "2 * {0}.G")
WRITES = (
    *("{0}.G = 1 - {0}.G", "{0}.G = {1}.G", "{0}.s = uniform(0.1, 0.9)", "{0}.s = {0}.s / 2"),
    *("{0}.v = 1 - {1}.v", "{0}.w = {1}.s", "{0}.age = 0", "{0}.u = {1}.w", "{0}.d = {1}.d / 2"),
)


def random_population(stream):
    medium = stream.choice(["", "", "jumps", "flow"])
    diffusing = stream.random() < 0.25
    options = ([0, 1, 1], [False, False, True], [0, 2], [0, 1.5], [None, None, 0, 0.41], [diffusing], [False, True])
    types = {name: CellType(*map(stream.choice, options)) for name in "AB"}
    factors = STEPWISE + INCREASING + DECREASING + SMOOTH + ABRUPT
    factors += 5 * OF_A_DIFFUSION * diffusing + 4 * OF_A_MEDIUM * bool(medium)
    interactions = {f"i{i}": _by_chance(stream, factors, declaring=not diffusing) for i in range(stream.randint(1, 3))}
    for trigger in stream.sample(["when", "event", "at"], stream.randint(0, 2)):
        interactions[f"by_{trigger}"] = _triggered(stream, trigger, medium)
    if medium and stream.random() < 0.5:
        interactions["dose"] = Interaction({"x": "M"}, {"x": "M"}, {"at": [1.13, 2.71]}, f"x.L = {stream.choice('01')}")
    return Population(types, {"A": 3, "B": stream.randint(1, 2)}, interactions, medium)


def filled(stream, templates, names):
    fitting = [text for text in templates if f"{{{len(names)}}}" not in text and (names or "{" not in text)]
    return stream.choice(fitting or ["1"]).format(*stream.sample(names, len(names)))


def _by_chance(stream, factors, declaring, stepwise=True):
    """With `declaring`, it may declare its bound. Those are slow on a diffusion, whose every step tries them."""
    inputs = {name: stream.choice("AAB") for name in "xyz"[: stream.choice([0, 1, 1, 1, 2, 2, 2, 2, 3])]}
    method = stream.choice(["extrande", "first_interaction"])
    samplers = [*[({}, factors)] * 7, ({"method": method}, factors), ({"method": "gillespie"}, STEPWISE)]
    if declaring:
        samplers += [
            ({"method": method, "bound": "ceiling"}, factors),
            ({"method": method, "bound": "increasing"}, INCREASING + STILL),
            ({"method": method, "bound": "decreasing"}, DECREASING + STILL),
        ]
    sampler, factors = stream.choice(samplers if stepwise else samplers[:-1])
    weights = [stream.choice([0.5, 1]) / (1, 1, 2, 4)[len(inputs)] for _ in range(stream.choice([1, 1, 2]))]
    products = ([filled(stream, factors, list(inputs)) for _ in range(stream.randint(1, 2))] for _ in weights)
    rate = " + ".join(f"{weight} * {' * '.join(product)}" for weight, product in zip(weights, products, strict=True))
    outputs, kernel, room, litter = _outcome(stream, inputs)
    trigger = {"rate": f"({rate}) * {room}" if room else rate, "sampler": sampler}
    return Interaction(inputs, outputs, trigger, kernel, sum(weights), litter)


def _triggered(stream, key, medium):
    inputs = {"x": stream.choice("AAB")}
    outputs, kernel, room, litter = _outcome(stream, inputs)
    conditions = CONDITIONS + ("x.X >= 2", "x.X == 0") * 2 * (medium == "jumps")
    trigger = {key: {"when": stream.choice(conditions), "event": "x.ripe", "at": [0.77, 1.91, 3.3]}[key]}
    if "n" in outputs or key == "event" or stream.random() < 0.5:  # chance ends any cascade at one instant
        trigger["probability"] = f"{stream.choice(['0.7', '0.8 * x.w'])} * {room or 1}"
    return Interaction(inputs, outputs, trigger, kernel, litter=litter)


def _outcome(stream, inputs):
    """Gives the outputs, the kernel, the condition that there is room for a newborn, and any size of its litter."""
    names = list(inputs)
    outputs = {name: type_ for name, type_ in inputs.items() if stream.random() < 0.8}
    writes = [stream.choice(WRITES).format(x, stream.choice(names)) for x in outputs if stream.random() < 0.6]
    if names and stream.random() < 0.6:
        return outputs, "; ".join(writes), "", ""
    source = stream.choice([None, *names, *names])
    split = f"{source if source in outputs else '_'}, n = split({source}, 0.6, divide=[s], species='amounts')"
    writes.append(stream.choice([f"n = copy({source})", split]) if source else "n = new()")
    outputs["n"] = inputs[source] if source else stream.choice("AB")
    litter = filled(stream, LITTERS, names) if "split" not in writes[-1] and stream.random() < 0.4 else ""
    grows = litter or list(outputs.values()).count(outputs["n"]) > list(inputs.values()).count(outputs["n"])
    return outputs, "; ".join(writes), f"(count({outputs['n']}) < {MOST_OF_A_TYPE})" if grows else "", litter


def with_aggregates(stream):
    """A random population with a rate, a condition and a `pick` that read the population as a whole."""
    population = random_population(stream)
    kept = dict(list(population.interactions.items())[:1])
    kept["by_total"] = _by_chance(stream, OF_THE_POPULATION, declaring=False, stepwise=False)
    inputs, condition = {"x": stream.choice("AAB")}, stream.choice(ON_THE_POPULATION)
    picks = {} if "x." in condition else {"pick": stream.choice(["1", "2", "1 + count(A) / 2"])}
    outputs, kernel = stream.choice([({}, ""), (inputs, "x.w = x.w / 2; x.v = 0.9")])
    kept["by_population"] = Interaction(inputs, outputs, {"when": condition, **picks}, kernel)
    outputs, kernel, room, litter = _outcome(stream, inputs)
    kept["picked"] = Interaction(
        inputs, outputs, {"at": [0.77, 1.91], "pick": "2", "probability": room or "0.8"}, kernel, litter=litter
    )
    return replace(population, interactions=kept)
