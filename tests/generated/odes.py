"""Random ODE models, from the forms that biologists write."""

from generated.networks import Event, Network, Reaction, random_forcing
from generated.variants import UNTIL


def random_odes(stream, shared=False):
    species = "ABCD"[: stream.randint(2, 4)]
    start = {x: stream.choice([0, *[stream.uniform(0.2, 3)] * 3, 10 ** stream.uniform(-9, 2)]) for x in species}
    start = {name: float(f"{value:.4g}") for name, value in start.items()}
    network = Network(start, stream.choice([1, 1, 3, 20]), shared=shared, inline=stream.random() < 0.4)
    forms = _Forms(network, stream, species)
    network.reactions = [forms.reaction() for _ in range(stream.randint(2, 6))]
    if stream.random() < 0.5:
        network.start["y"] = stream.choice([0, 0, 1])
        network.rules["y"] = forms.rule()
    for index in range(stream.choice([0, 0, 1, 2])):
        network.events.append(forms.event(f"n{index}"))
    if not shared and stream.random() < 0.2:
        network.growth = network.constant(stream.uniform(0.1, 1), time=-1)
    return network


class _Forms:
    def __init__(self, network, stream, species):
        self.network, self.stream, self.species = network, stream, species

    def rate(self, order):
        decades = self.stream.choice([(-1, 1), (-1, 1), (-0.5, 0.5), (-3, 4)])
        return self.network.constant(10 ** self.stream.uniform(*decades), 1 - order, -1)

    def level(self):
        return self.network.constant(self.stream.uniform(0.05, 2), 1)

    def affinity(self):
        return self.network.constant(10 ** self.stream.uniform(*self.stream.choice([(-1, 0.5), (-9, 3)])), 1)

    def moment(self, latest=UNTIL):
        return self.network.constant(self.stream.uniform(0.05, 0.95) * latest, time=1)

    def window(self, x):
        centre, width = self.level(), self.network.constant(10 ** self.stream.uniform(-3, -1), 1)
        self.network.landmarks += [f"{x} > {centre} + {widths} * {width}" for widths in (-4, -1, 0, 1, 4)]
        return self.stream.choice(
            [
                f"exp(-(({x} - {centre}) / {width})^2)",
                f"piecewise(1, abs({x} - {centre}) < {width}, 0)",
                f"piecewise(1, {x} > {centre} && {x} < {centre} + {width}, 0)",
            ]
        )

    def factor(self):
        """Between 0 and 1."""
        x, y = self.stream.sample(self.species, 2)
        half, n = self.affinity(), self.stream.choice([1, 2, 2, 2.5, 4, 10])
        return self.stream.choice(
            [
                lambda: f"{x}^{n} / ({half}^{n} + {x}^{n})",
                lambda: f"1 / (1 + ({x} / {half})^{n})",
                lambda: f"{x} / ({half} + {x} + {y})",
                lambda: f"min(1, {x} / {half})",
                lambda: f"piecewise(1, {x} {self.stream.choice('<>')} {self.level()}, 0)",
                lambda: self.window(x),
                lambda: random_forcing(self.network, self.stream),
                lambda: random_forcing(self.network, self.stream),
            ]
        )()

    def reaction(self):
        """Each law vanishes with what it consumes."""
        (x, y), z, k = self.stream.sample(self.species, 2), self.stream.choice(self.species), self.rate
        reaction = self.stream.choice(
            [
                lambda: Reaction("", x, k(0)),
                lambda: Reaction("", x, f"{k(0)} * {self.factor()}"),
                lambda: Reaction("", x, f"{k(1)} * {y}"),
                lambda: Reaction(x, "", f"{k(1)} * {x}"),
                lambda: Reaction(x, y, f"{k(1)} * {x}"),
                lambda: Reaction(x, y, f"{k(1)} * {x} - {k(1)} * {y}", "->"),
                lambda: Reaction(x + y, z, f"{k(2)} * {x} * {y} - {k(1)} * {z}", "->"),
                lambda: Reaction(x + x, y, f"{k(2)} * {x}^2"),
                lambda: Reaction(x + y, y + y, f"{k(2)} * {x} * {y}"),
                lambda: Reaction(x, y, f"{k(0)} * {x} / ({self.affinity()} + {x})"),
                lambda: Reaction(x, y, f"{k(1)} * {y} * {x} / ({self.affinity()} + {x})"),
                lambda: Reaction("", x, f"{k(1)} * {x} * (1 - {x} / {self.level()})", "->"),
            ]
        )()
        if self.stream.random() < 0.3:
            reaction.law = f"({reaction.law}) * {self.factor()}"
        return reaction

    def rule(self):
        x, y = self.stream.sample(self.species, 2)
        return self.stream.choice(
            [
                lambda: f"{self.rate(0)} * {self.factor()}",
                lambda: f"{self.rate(0)} * {self.window(x)}",
                lambda: f"{self.rate(0)} * {self.factor()} - {self.rate(1)} * y",
                lambda: f"{self.rate(1)} * ({x} - {y} - y)",
                lambda: f"{self.network.constant(self.stream.uniform(1, 40), time=-1)} * y * ({self.factor()} - 0.5)",
            ]
        )()

    def event(self, counter):
        x, y = self.stream.sample(self.species, 2)
        watched = x if self.network.shared and x == "A" else self.stream.choice([x, y])  # a medium sees only its own
        trigger = self.stream.choice([f"time >= {self.moment()}", *(f"{watched} {op} {self.level()}" for op in "<>")])
        delay = self.stream.choice(["", "", self.moment(UNTIL / 3)])
        if self.stream.random() < 0.3:
            self.network.start[counter] = 0
            return Event(trigger, counter, f"{counter} + {self.level()}", delay)
        value = self.stream.choice([f"{x} + {self.level()}", f"{x} / 2", f"{x} * 1e-6", self.level(), "0"])
        return Event(trigger, x, value, delay)
