"""The journal of a leg: the firings that gave birth or were recorded, with all that decides their order in the run."""

from sbmlabm.native.basics import next_row, row_at
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Rule, Timing
from sbmlabm.native.workspace import Run

# Firings at one time are in order of TURN, and then of their agents' ids.
TIME, TURN, AGENT, RULE, FIRST_NEWBORN, WIDTH = range(6)
_NEXT_TURN = 2.0**-20


@native
def _turn_of_cause(run: Run, agent_id: float) -> float:
    """Of the last firing at this instant that the agent took part in or was born by, or 0."""
    journal, next_id = run.leg.journal, run.state.next_id
    for index in range(journal.count - 1, -1, -1):
        row = row_at(journal, index)
        if row[TIME] != run.state.now:
            break
        if row[AGENT] == agent_id or row[FIRST_NEWBORN] <= agent_id < next_id:
            return row[TURN]
        next_id = row[FIRST_NEWBORN]
    return 0.0


@inlined
def count_round(run: Run) -> None:
    """Numbers the rounds of one instant from 0."""
    leg = run.leg
    leg.round, leg.round_at = leg.round + 1 if leg.round_at == run.state.now else 0, run.state.now


@native
def enter_firing(run: Run, rule: Rule) -> None:
    """Comes before the newborns have their ids."""
    agent_id, turn = run.participants[0].agent.id, 1.0 + run.leg.round * run.program.rule_count + rule.index
    if rule.timing == Timing.RATE.value:
        turn = _turn_of_cause(run, agent_id) + _NEXT_TURN
    row = next_row(run, run.leg.journal)
    row[TIME], row[TURN], row[AGENT] = run.state.now, turn, agent_id
    row[RULE], row[FIRST_NEWBORN] = rule.index, run.state.next_id
    run.leg.journal.count += 1
