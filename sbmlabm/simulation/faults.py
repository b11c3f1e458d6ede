"""What to tell the user of a fault that showed while running."""

from sbmlabm.codegen.program import CompiledModel
from sbmlabm.native.memory import NONE
from sbmlabm.native.state import State
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.plan.type_plans import TypePlan


def _of_path(fault: Fault, type_plan: TypePlan, value: float, index: int) -> str:
    name, motion = type_plan.name, type_plan.motion
    if fault is Fault.SOLVER_STALLED:
        return (
            f"The solver cannot go on with {name}: {motion.solved[index]!r} is {value:.6g}, "
            "and blows up or has a derivative that is not a number."
        )
    if fault is Fault.NOT_PLACED:
        return f"In {name}, the position or a term of a local aggregate is infinite or not a number."
    if fault is Fault.SLIDING:
        return (
            f"An agent of {name} goes back and forth at the edge of another's reach, since each crossing turns it "
            "round. Let the local aggregate change a velocity gradually, or turn it with a `rate`."
        )
    if fault is Fault.NO_BALANCE:
        group = motion.balances[index]
        if group.balances[0].is_reaction:
            return f"In {name}, {group.label} comes to no equilibrium. If it need not be at one, set fast to false."
        return (
            f"In {name}, no solution of {group.label} was found from the present value of {group.moved[0]!r}. "
            "If there is one, give it an initial value that is nearer."
        )
    if fault is Fault.CRAWLING:
        return (
            f"{name} has taken {index:,} steps in next to no time. Do its reactions explode, "
            "does an event undo itself, or does a `piecewise` switch back and forth at a threshold?"
        )
    if fault is Fault.BOUND_BROKEN and motion.on_roadrunner and motion.jumps:
        return (
            f"A rate of {name} is {value:.9g}, above the bound that was derived for it. "
            "So roadrunner and sbmlabm disagree on what the model says, and one of them has a fault."
        )
    if fault is Fault.BOUND_BROKEN:
        return (
            f"A rate of {name} is {value:.9g}, outside the bounds that were derived for it. This is a fault in sbmlabm."
        )
    if fault is Fault.UNBOUNDED_JUMPS:
        return f"The rate of {'a reaction' if index == NONE else motion.jumps[index].label} of {name} is infinite."
    if fault is Fault.UNBOUNDED_TRIGGER:
        return f"{type_plan.thinned[index][0].where('rate')}: the rate is infinite, or grows without bound."
    event = list(motion.events)[index]
    if fault is Fault.TOO_MANY_PENDING:
        return f"Event {event!r} of {name} has been triggered more than {value:,.0f} times without being executed."
    return f"Event {event!r} of {name} has fired {value:,.0f} times at one instant. Its events never settle."


def _of_interaction(fault: Fault, model: CompiledModel, run: Run, value: float, index: int) -> str:
    rule = model.plan.rules[index]
    if fault is Fault.NO_PARTNER:
        return f"{rule.where('rule')}: it is due, but there are too few agents for its inputs."
    if fault is Fault.ENDLESS_INSTANT:
        return (
            f"{rule.where()}: it fires without end at one instant. Is its condition true again "
            "as soon as it has fired, for example in its newborns?"
        )
    if fault is Fault.TOO_MANY_TUPLES:
        return (
            f"{rule.where('rate')}: it needs a list of more than {value:,.0f} tuples of agents. Leave `sampler` out, "
            "and write the rate so that it is plainly finite and not negative, for example with `min` and `max`."
        )
    if fault is Fault.BOUND_EXCEEDED:
        bound = run.fault_bound
        return f"{rule.where('sampler')}: the rate {value:.9g} exceeds its bound {bound:.9g}. Declare one that holds."
    return f"{rule.where('rate')}: the rate is infinite, or has no finite bound. Cap it with `min`."


def _cause(model: CompiledModel, run: Run) -> str:
    if run.fault > 0:
        return model.module.messages[run.fault - 1](run.fault_value, run.fault_detail)
    fault, value, index = Fault(run.fault), run.fault_value, int(run.fault_detail)
    if fault is Fault.TOO_MANY_AGENTS:
        return (
            f"The population has reached {value:,.0f} agents, and memory safely holds {run.batch.memory_limit:,}. "
            "End the run sooner, or set `max_agents` to stop at a size of your choice."
        )
    if fault is Fault.PAST_NOT_KEPT:
        return (
            f"delay() reads back to the time {value:.9g}, which the run that this one continues did not keep, "
            "since its lag was shorter. Make one unbroken run, in which an event or a kernel lengthens the lag."
        )
    if fault is Fault.WEIGHT_OVERFLOW:
        return (
            "The population that the sample stands for has reached 1e308, the largest number. Dilute it with an "
            "interaction, which `growth_rate(dilutions=...)` can correct for."
        )
    if fault is Fault.NOT_ONE_MEDIUM:
        single = list(model.plan.types.values())[index]
        if single.name in single.pools.at_sites:
            return (
                f"{single.name} is a medium at every site, and `initial` gives one site {value:.0f}. Use `sites: all`."
            )
        if single.signals:
            return f"{single.name} is a shared medium, so `initial` must give one of it, not {value:.0f}."
        return (
            f"An input reads {single.name} as a single agent, and `initial` gives {value:.0f}. "
            "For several, write `sum(...)` or `mean(...)`."
        )
    if fault is Fault.SITE_TAKEN and (geography := model.plan.scope.geography):
        where = model.plan.spec.where("initial") if index == NONE else model.plan.rules[index].where("do")
        return f"{where}: two exclusive agents would be at the site {geography.sites.name_of(int(value))}."
    if fault in _OF_INTERACTIONS:
        return _of_interaction(fault, model, run, value, index)
    return _of_path(fault, list(model.plan.type_plans.values())[run.fault_type], value, index)


_OF_INTERACTIONS = (
    *(Fault.NO_PARTNER, Fault.ENDLESS_INSTANT, Fault.TOO_MANY_TUPLES),
    *(Fault.BOUND_EXCEEDED, Fault.UNBOUNDED_CHANNEL),
)


def describe(model: CompiledModel, run: Run, state: State, seed: int) -> str:
    place = f"time {state.now:.9g}"
    if run.fault_type != NONE:
        place = f"time {run.fault_time:.9g}, agent {run.fault_agent:.0f} ({list(model.plan.types)[run.fault_type]})"
    return f"{_cause(model, run)} (Run {state.number:.0f}, seed {seed}, {place}.)"
