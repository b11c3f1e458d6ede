"""Keeps a sample in size, by thinning or cloning its agents at random and changing its weight to match.

That is done in bulk, so its cost is spread over many firings, and only between instants, so that no clone misses one.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, fail, next_row, smaller, spend
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Rule
from sbmlabm.native.random import uniform
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, count_of
from sbmlabm.scheduler.coupling import after_changing_population, next_step_with
from sbmlabm.scheduler.firing import check_ending, fire_unseen
from sbmlabm.scheduler.population import record_life
from sbmlabm.scheduler.totals import KEYS

KEPT_SHARE, CLONED_BELOW = 0.75, 0.25  # of the sample's size


@inlined
def _sampled_type(run: Run, index: int) -> AgentType:
    return run.program.sample.removals[index].members[0].type


@inlined
def _sampled(run: Run) -> int:
    count = 0
    for index in range(run.program.sample.type_count):
        count += count_of(run, _sampled_type(run, index))
    return count


@inlined
def needs_resampling(run: Run) -> bool:
    count, size = _sampled(run), run.program.sample.size
    return count > size or (count < CLONED_BELOW * size and run.state.weight > 1)


@native
def record_weight(run: Run) -> None:
    table = run[run.program.sample.weights]
    row = next_row(run, table)
    row[0], row[1], row[2] = run.state.number, run.state.now, run.state.weight
    table.count += 1


@native
def _fire_for_some(run: Run, rule: Rule, wanted: int) -> None:
    """For so many agents, chosen uniformly (Knuth's algorithm S). Going down, no row moves before its turn."""
    agent_type = rule.members[0].type
    for slot in range(count_of(run, agent_type) - 1, -1, -1):
        if uniform(run.state.stream) * (slot + 1) < wanted and not run.fault:
            if rule.members[0].removed and run.program.has_lineage:
                cause = run.program.continuity.interactions
                record_life(run, agent_type, agent_at(run, agent_type, slot), run.state.now, cause)
            run.participants[0].slot, wanted = slot, wanted - 1
            fire_unseen(run, rule)
            spend(run, 1)


@native
def resample(run: Run) -> None:
    """Each agent is chosen with the same chance, and each type gets its share of them to within one."""
    sample, count, weight = run.program.sample, _sampled(run), run.state.weight
    if count > sample.size:
        kept = int(KEPT_SHARE * sample.size)
        rules, chosen, weight = sample.removals, float(count - kept), weight * count / kept
    else:
        factor = smaller(2.0, weight) if count else weight  # whoever arrives next stands for itself
        rules, chosen, weight = sample.clonings, count * (factor - 1), weight / factor
    if not 2 * weight * sample.size < INF:
        fail(run, Fault.WEIGHT_OVERFLOW.value, 0.0, 0.0)
    offset, so_far, done = uniform(run.state.stream), 0, 0
    for index in range(sample.type_count):
        so_far += count_of(run, _sampled_type(run, index))
        wanted = int(chosen * so_far / count + offset) - done if count else 0
        _fire_for_some(run, rules[index], wanted)
        done += wanted
    if not run.fault:
        if run[run.program.coupling.state].due < INF:
            next_step_with(run, weight)
        run.state.weight = weight
        run.state.stale = run.state.recounted = 1
        if run.program.aggregation.is_used:
            after_changing_population(run, rules[0])
        record_weight(run)
        check_ending(run, False)


@native
def weigh_counts(run: Run, row: Floats) -> None:
    """Makes a row of counts that of the real population."""
    for index in range(run.program.sample.type_count):
        row[KEYS + _sampled_type(run, index).index] *= run.state.weight
    row[run.program.counts_width - 1] = run.state.weight
