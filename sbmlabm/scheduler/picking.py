"""The agents that a round of an `at` or of a population condition is for: all of a type, or as many as `pick` says."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import copy, exists, next_row, row_at, spend
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Rule
from sbmlabm.native.random import below
from sbmlabm.native.state import Agent, Buffer
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of
from sbmlabm.scheduler.sorting import sort_rows

ID, HANDLE = range(2)  # of a reference to an agent
_FEW = 8  # picks are few if there are this many agents for each


@inlined
def refer_to(reference: Floats, agent: Agent) -> None:
    reference[ID], reference[HANDLE] = agent.id, agent.handle


@inlined
def inputs_chosen(rule: Rule) -> int:
    """How many a row of `run.chosen` refers to. Partners are drawn at the firing, unless the probability reads them."""
    return rule.inputs if rule.weighs_partners else 1


@inlined
def _add(run: Run, agent_type: AgentType, slot: int) -> None:
    refer_to(next_row(run, run.chosen), agent_at(run, agent_type, slot))
    run.chosen.count += 1


@inlined
def _drop_repeats(chosen: Buffer) -> None:
    kept = 1
    for index in range(1, chosen.count):
        if row_at(chosen, index)[ID] != row_at(chosen, kept - 1)[ID]:
            copy(row_at(chosen, kept), row_at(chosen, index), chosen.width)
            kept += 1
    chosen.count = kept


@native
def _pick_few(run: Run, agent_type: AgentType, wanted: int) -> None:
    """Draws with replacement until there are enough different ones, which favours no set of them."""
    while run.chosen.count < wanted and not run.fault:
        for _ in range(wanted - run.chosen.count):
            _add(run, agent_type, below(run.state.stream, count_of(run, agent_type)))
        sort_rows(run, run.chosen)
        _drop_repeats(run.chosen)


@native
def _pick_many(run: Run, agent_type: AgentType, wanted: int) -> None:
    """Takes each in turn, with the share of those left that is still wanted (Knuth's Algorithm S)."""
    count = count_of(run, agent_type)
    for slot in range(count):
        lacking = wanted - run.chosen.count
        if lacking >= count - slot or below(run.state.stream, count - slot) < lacking:
            _add(run, agent_type, slot)
    spend(run, count)
    sort_rows(run, run.chosen)


@native
def pick_agents(run: Run, rule: Rule) -> None:
    """Lists them by id in `run.chosen`."""
    agent_type, run.chosen.count = rule.members[0].type, 0
    wanted = count_of(run, agent_type)
    if exists(rule.pick):
        asked = rule.pick(run, run.state.now, run.state.stream)
        wanted = wanted if asked >= wanted else int(asked) if asked > 0 else 0
    if _FEW * wanted <= count_of(run, agent_type):
        _pick_few(run, agent_type, wanted)
    else:
        _pick_many(run, agent_type, wanted)


@native
def shuffle_due(run: Run) -> None:
    """Lists the places of `run.due` in `run.chosen`, in random order."""
    chosen = run.chosen
    chosen.count = 0
    for index in range(run.due.count):
        row = next_row(run, chosen)
        if run.fault:
            return
        other = row_at(chosen, below(run.state.stream, index + 1))
        row[0] = other[0]
        other[0] = index
        chosen.count += 1
