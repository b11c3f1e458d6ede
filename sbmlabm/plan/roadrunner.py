"""Which of a type's jumps roadrunner's Gillespie integrator makes, and whether it can skip what nobody reads."""

from sbmlabm.expressions.steps import is_smooth
from sbmlabm.expressions.tree import Expr, symbols_of, walk
from sbmlabm.native.agent_types import Stepper
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.type_plans import TypePlan

# A feature that is made of these has tails that fall as a power, and so shows from afar.
_BROAD = ("sym", "num", "add", "sub", "neg", "mul", "div", "sqrt", "log", "log10", "log1p", "if")
_STEEP = 20  # a power above this has next to no tail


def why_not_gillespie(motion: Motion) -> str:
    """Why that integrator would get the jumps wrong, or nothing if it is exact."""
    discrete, propensities = motion.type.discrete, [jump.propensity for jump in motion.jumps]
    steps = [(name, step) for jump in motion.jumps for name, step in jump.changes.items()]
    if not motion.is_steady(propensities) or (motion.solved and motion.reads_rates):
        return "their rates change between jumps"
    read = symbols_of(propensities)
    if any(step.op != "num" or step.value % 1 if name in discrete else name in read for name, step in steps):
        return "their steps are not fixed whole numbers"
    return ""


def narrow_readings(motion: Motion, name: str) -> list[str]:
    """The solved variables in which this one's rate may have a feature so narrow that CVODE steps over it."""

    def is_broad(x: Expr) -> bool:
        return x.op in _BROAD or (x.op == "pow" and not (x.args[1].op == "num" and abs(x.args[1].value) > _STEEP))

    read = symbols_of(x for x in walk(motion.drift[name]) if not is_broad(x))
    return [x for x in motion.solved if x in read]


def _is_unbroken(motion: Motion) -> bool:
    """Whether one call of one integrator can make the path, in a bounded number of steps."""
    if motion.events or motion.switches:
        return False
    if motion.solved:  # CVODE counts its steps anew from each switch of a `piecewise`
        formulas = [*motion.drift.values(), *motion.type.readings.values()]
        is_plain = not any(narrow_readings(motion, name) for name in motion.solved)
        return is_plain and not motion.jumps and all(is_smooth(x, motion.solved) for x in formulas)
    return motion.replays_jumps and all(motion.type.discrete.issuperset(jump.changes) for jump in motion.jumps)


def divide_work(type_plan: TypePlan) -> None:
    """Comes once it is known what watches the type's paths."""
    motion = type_plan.motion
    if motion.stepper is not Stepper.ROADRUNNER:
        return
    motion.replays_jumps = bool(motion.jumps) and not why_not_gillespie(motion)
    is_watched = type_plan.has_lead or type_plan.features_follow or type_plan.read_ahead or type_plan.trajectories
    if _is_unbroken(motion) and not is_watched:
        motion.stepper = Stepper.ROADRUNNER_VISITS
        motion.replayed = [name for name in type_plan.variables if name in motion.bound_to_path and motion.jumps]
