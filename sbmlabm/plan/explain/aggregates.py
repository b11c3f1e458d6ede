"""How aggregates are kept, and how inputs and conditions follow them."""

from sbmlabm.expressions.tree import Expr
from sbmlabm.plan.explain.wording import Lines
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import member_and_variable
from sbmlabm.plan.types import AgentType


def following(plan: Plan, x: Expr, is_condition: bool = False) -> str:
    formulas = plan.scope.feedbacks.formulas
    read = [formulas[name] for _, name in map(member_and_variable, x.symbols) if name in formulas]
    if any(part.op == "sym" and plan.aggregates.moves(part) for part in read):
        return f"to {'`rtol`' if is_condition else 'the tolerance of a medium'} while that moves continuously"
    return "exactly, and each change costs a visit to every agent of the type" if read else "exactly"


def describe_inputs(plan: Plan, agent_type: AgentType) -> Lines:
    for (name, text), value in zip(agent_type.spec.inputs.items(), agent_type.inputs.values(), strict=True):
        yield "input", f"{name} follows {text} {following(plan, value)}"


def describe_totals(plan: Plan, agent_type: AgentType) -> str:
    totals = plan.aggregates.totals.get(agent_type.name)
    if totals is None:
        return ""
    how = "as a polynomial in time, to `rtol`" if totals.moving else "exactly, whenever it changes"
    return f"each agent gives its part of `sum` and `mean` {how}, at a cost of log N"


def describe_population_condition(rule: Interaction) -> str:
    again = "and goes on while it stays true" if rule.persists else "and has to turn false before it acts again"
    return f"exact: a population condition, watched once for all agents. It acts when it turns true, {again}"
