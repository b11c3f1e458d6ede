"""Solves diffusion for one step, implicitly and for all sites at once, and gives each site its flux as a course.

With the sites' own rates g foreseen, y' = L y + g(t) is linear. Its derivative is expanded in Laguerre polynomials of
t / mu, each of whose coefficients takes one solve with I - mu L. Three terms are the singly implicit collocation method
of Norsett (1976), which is L-stable for this mu, and the fourth gives the error. Fluxes are images under L, so they add
up to nothing however roughly the systems are solved.
"""

from sbmlabm.native.basics import INF, copy, fill, larger, reserve, spend
from sbmlabm.native.courses import Field
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, seek
from sbmlabm.scheduler.signals import TINY
from sbmlabm.scheduler.space.course_rows import coefficient, course_in, courses_state, row_of, set_course, source_of
from sbmlabm.scheduler.space.graph import edges_of, weight_of
from sbmlabm.scheduler.space.occupants import handle_at, occupant

_GAMMA = 0.435866521508459  # mu in steps: one over the second zero of the third Laguerre polynomial
_TERMS = 3
_AMOUNTS, _RESIDUAL, _DIRECTION, _IMAGE, _CHANGE = range(5)
_RATES, _FLUXES = 5, 5 + _TERMS
_VECTORS = _FLUXES + _TERMS
_SOLVING, _STRAYING = 0.03, 0.25  # the shares of the tolerance that these may use


@inlined
def _vector(run: Run, index: int) -> Floats:
    return run[run.program.courses.vectors].rows + index * run.program.space.graph.count


@inlined
def _row_at(run: Run, field: Field, site: int) -> Floats:
    medium = run.program.types[field.type]
    return row_of(run, source_of(run, medium), handle_at(run, medium, site, 0))


@native
def _diffuse(run: Run, x: Floats, rate: float, out: Floats) -> None:
    """Writes L x."""
    graph = run.program.space.graph
    for site in range(graph.count):
        first, end = edges_of(graph, graph.neighbours, site)
        inflow, own = 0.0, x[site]
        for edge in range(first, end):
            inflow += weight_of(graph, edge) * (x[site + graph.neighbours.steps[edge]] - own)
        out[site] = rate * inflow
    spend(run, 1 + graph.count // 16)


@native
def _solve(run: Run, rate: float, enough: float) -> bool:
    """Solves (I - L) change = residual by conjugate gradients, until no site is off by `enough`. Says if it could."""
    residual, direction, image = _vector(run, _RESIDUAL), _vector(run, _DIRECTION), _vector(run, _IMAGE)
    change, count, unit = _vector(run, _CHANGE), run.program.space.graph.count, 1 / enough
    squares, worst = 0.0, 0.0
    for site in range(count):  # in units of `enough`, whose squares neither overflow nor vanish
        residual[site] *= unit
        squares, worst = squares + residual[site] * residual[site], larger(abs(residual[site]), worst)
    copy(direction, residual, count)
    fill(change, 0.0, count)
    while worst > 1 and squares < INF and not run.fault:
        _diffuse(run, direction, rate, image)
        curvature = 0.0
        for site in range(count):
            image[site] = direction[site] - image[site]
            curvature += direction[site] * image[site]
        step, earlier, squares, worst = squares / curvature, squares, 0.0, 0.0
        for site in range(count):
            change[site] += step * direction[site]
            residual[site] -= step * image[site]
            squares, worst = squares + residual[site] * residual[site], larger(abs(residual[site]), worst)
        for site in range(count):
            direction[site] = residual[site] + squares / earlier * direction[site]
    for site in range(count):
        change[site] *= enough
    return squares < INF


@native
def _load(run: Run, field: Field, length: float, tolerance: float) -> float:
    """Reads the amounts, and the Laguerre coefficients of the sites' own rates. Gives the error that is allowed."""
    medium, now, mu, allowed = run.program.types[field.type], run.state.now, _GAMMA * length, 0.0
    amounts = _vector(run, _AMOUNTS)
    for site in range(run.program.space.graph.count):
        amounts[site] = field.amount(run, seek(run, medium, agent_at(run, medium, occupant(run, medium, site, 0))), now)
        course = course_in(_row_at(run, field, site), field.local_rate)
        g0, g1, g2 = (
            coefficient(course, 0, now),
            mu * coefficient(course, 1, now),
            coefficient(course, 2, now) * mu * mu,
        )
        _vector(run, _RATES)[site], _vector(run, _RATES + 1)[site] = g0 + g1 + 2 * g2, -g1 - 4 * g2
        _vector(run, _RATES + 2)[site] = 2 * g2
        size = abs(amounts[site]) + length * (abs(g0) + abs(g1) + abs(g2))
        allowed = larger(tolerance * size + courses_state(run).lag * abs(g0), allowed)
    return allowed


@inlined
def _coefficient(run: Run, term: int, site: int) -> float:
    return _vector(run, _RATES + term)[site] + _vector(run, _FLUXES + term)[site]


@inlined
def _in_powers(run: Run, first: int, site: int, mu: float) -> tuple[float, float, float]:
    p0, p1, p2 = _vector(run, first)[site], _vector(run, first + 1)[site], _vector(run, first + 2)[site]
    return p0 + p1 + p2, -(p1 + 2 * p2) / mu, p2 / mu / (2 * mu)


@native
def _store(run: Run, field: Field, mu: float) -> float:
    """Gives the greatest weight of a site's edges."""
    graph, now, most = run.program.space.graph, run.state.now, 0.0
    for site in range(graph.count):
        row, (first, end), weight = _row_at(run, field, site), edges_of(graph, graph.neighbours, site), 0.0
        f0, f1, f2 = _in_powers(run, _FLUXES, site, mu)
        g0, g1, g2 = _in_powers(run, _RATES, site, mu)
        set_course(course_in(row, field.flux), now, f0, f1, f2, 0.0)
        amount = _vector(run, _AMOUNTS)[site]
        set_course(course_in(row, field.foreseen), now, amount, f0 + g0, (f1 + g1) / 2, (f2 + g2) / 3)
        for edge in range(first, end):
            weight += weight_of(graph, edge)
        most = larger(most, weight)
    return most


@native
def solve_field(run: Run, field: Field, length: float, tolerance: float) -> float:
    """Gives the error for a step of this length, in tolerances of the field's greatest amount."""
    count, rate, mu = run.program.space.graph.count, field.hop_rate(run, run.state.now), _GAMMA * length
    if run.fault or not reserve(run, run[run.program.courses.vectors], _VECTORS * count):
        return 0.0
    allowed, error = _load(run, field, length, tolerance) + TINY, 0.0
    amounts, residual, change = _vector(run, _AMOUNTS), _vector(run, _RESIDUAL), _vector(run, _CHANGE)
    _diffuse(run, amounts, rate, _vector(run, _FLUXES))
    for term in range(_TERMS + 1):  # the unknown is mu times the change from the last coefficient of y' to this one
        for site in range(count):
            rate_term = _vector(run, _RATES + term)[site] if term < _TERMS else 0.0
            last = _coefficient(run, term - 1, site) if term else -_vector(run, _FLUXES)[site]
            residual[site] = mu * (rate_term - last)
        if not _solve(run, mu * rate, _SOLVING * allowed):
            return INF
        if term == 0:
            for site in range(count):
                change[site] += amounts[site]
        if term < _TERMS:
            _diffuse(run, change, rate, _vector(run, _FLUXES + term))
    for site in range(count):
        error = larger(abs(change[site] + mu * _coefficient(run, _TERMS - 1, site)), error)
    state = run[source_of(run, run.program.types[field.type]).terms[field.foreseen].state]
    state.scale, state.stiffness = _STRAYING * allowed, rate * _store(run, field, mu)
    return error / allowed
