"""The formulas of the stepper for `noise` and `langevin`."""

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.diffusions.equations import Equations
from sbmlabm.codegen.diffusions.scheme import coefficients
from sbmlabm.codegen.diffusions.step_sizes import StepSizes
from sbmlabm.codegen.diffusions.thresholds import Thresholds
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.layout import LONGEST_STEP
from sbmlabm.codegen.words import END, T, argument
from sbmlabm.dynamics.steppers.diffusion import Diffusion
from sbmlabm.expressions.intervals import Signs
from sbmlabm.expressions.roots import radicands
from sbmlabm.expressions.tree import INF, draw, fold, where
from sbmlabm.plan.walls import by_variable


def _not_finite(equations: Equations, name: str) -> str:
    return f"The variable {name!r} of {equations.code.name} is no longer a finite number"


def _require_real_roots(f: Function, equations: Equations) -> None:
    """A diffusion may overshoot a zero of its own noise that is no wall, as in `sqrt(1 - x - y)`, and nothing else."""
    motion, noise = equations.motion, by_variable(equations.motion.noise)
    has_stepped, signs = equations.view.stored(LONGEST_STEP) > 0, Signs(lambda x: False)
    for name in motion.solved:
        for base in radicands(motion.drift[name], *noise[name]):
            read = sorted(base.symbols & motion.diffusing)
            if not read or signs(base):
                continue
            is_own = all(base in radicands(*noise[x]) for x in read)
            within = [wall.room(equations.start[wall.name]) >= 0 for wall in motion.walls if wall.name in read]
            value, what = equations.here(base), _not_finite(equations, name)
            f.require(
                ~(value < 0) | (fold("and", within, is_own) & has_stepped & is_own),
                value,
                lambda x, _, what=what: f"{what}: its equation takes a root of {x:g}.",  # type: ignore[misc]
            )


def _define_step(f: Function, equations: Equations, sizes: StepSizes, thresholds: Thresholds) -> None:
    _require_real_roots(f, equations)
    view, h = equations.view, END - T
    polynomials = coefficients(equations, h)
    end = {name: start + linear + bend for name, (start, linear, bend) in polynomials.items()}
    for name, value in end.items():
        what = _not_finite(equations, name)
        f.require(abs(value) < INF, view.stored(name), lambda x, _, what=what: f"{what} (it was {x:g}).")  # type: ignore[misc]
    stores = {view.coefficient(name, power): x for name, terms in polynomials.items() for power, x in enumerate(terms)}
    stores |= {view.field("step_end"): END, view.field("step_inverse"): 1 / h}
    stores[view.field("key")] = where(thresholds.is_at_one(h), 0, draw("uniform"))
    f.store(stores | sizes.memory(h) | thresholds.memory(h, end))


def define_diffusion(code: TypeCode) -> Diffusion:
    module, equations, h = code.module, Equations(code), argument("h")
    struct, sizes, thresholds = module.struct(Diffusion), StepSizes(equations), Thresholds(equations)
    with module.define(struct, "propose") as f:
        f.finish(sizes.proposal())
    with module.define(struct, "judge") as f:
        f.finish(sizes.judgement(h))
    if code.motion.gaps:
        with module.define(struct, "set_finest") as f:
            f.store(thresholds.finest_steps(h))
        with module.define(struct, "clear_step") as f:
            f.finish(thresholds.clear_step(h))
    with module.define(struct, "step") as f:
        _define_step(f, equations, sizes, thresholds)
    return struct
