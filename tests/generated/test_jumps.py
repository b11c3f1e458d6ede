"""Random jump models against their master equation."""

from functools import partial
from itertools import combinations

import pytest
from generated.jumps import MOST_MOLECULES, master_equation, random_jumps
from generated.variants import TIMES, assert_expectation, check_variants, draw_decided, random_variant


def draw(seed):
    return draw_decided(seed, random_jumps, master_equation)


def statistics(names, counts):
    columns = dict(zip(names, counts.T, strict=True))
    for name, column in columns.items():
        yield name, column
        yield f"{name}^2", column**2
        yield from ((f"P({name} <= {n})", 1.0 * (column <= n)) for n in (0, 1, 3))
    yield from ((f"{x} {y}", columns[x] * columns[y]) for x, y in combinations(names, 2))


def check(network, law, tables, variant):
    names, (states, chances) = list(network.start), law
    for time, chance in zip(TIMES, chances, strict=True):
        values = tables["Cell"].query(f"time == {time}")[names].to_numpy()
        counts = values.round()
        assert len(counts) == network.cells * network.replicates(variant)
        assert abs(values - counts).max() < 1e-9, "a count is not whole"
        seen = {tuple(row) for row in counts[counts.sum(axis=1) <= MOST_MOLECULES].tolist()}
        assert seen <= set(map(tuple, states.tolist())), "a state cannot be reached: it is negative or breaks a total"
        for (what, sample), (_, known) in zip(statistics(names, counts), statistics(names, states), strict=True):
            assert_expectation(f"{what} at {time}", sample, known, chance, bias=1e-3)


@pytest.mark.models(14)
def test_jumps(seed):
    network, law, stream = draw(seed)
    check_variants(network, partial(check, network, law), random_variant(stream))
