"""The main loop, which advances a run's state."""

from sbmlabm.native.basics import INF, fail, smaller, spend
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.aggregates import attend_aggregates
from sbmlabm.scheduler.apart import attend_apart, first_credit
from sbmlabm.scheduler.channels import expire_channels, refresh_candidate, try_candidate
from sbmlabm.scheduler.continuum.settling import next_renewal, renew_enclosures, settle_continuum
from sbmlabm.scheduler.coupling import attend_coupling
from sbmlabm.scheduler.instants import MOST_AT_ONE_INSTANT, attend, find_next_at, run_instant, show_inputs
from sbmlabm.scheduler.journal import count_round
from sbmlabm.scheduler.publishing import aggregation_state
from sbmlabm.scheduler.recording import catch_up_recorded, record
from sbmlabm.scheduler.sampling import needs_resampling, resample
from sbmlabm.scheduler.space.settling import settle_space
from sbmlabm.scheduler.trees import first_due
from sbmlabm.scheduler.verify import verify
from sbmlabm.scheduler.windows import shortest_window

_BETWEEN_CHECKS = 1000  # turns and firings, after which the main loop looks whether time still goes on


@inlined
def _find_next_recording(run: Run) -> None:
    recordings, state = run.recordings, run.state
    while recordings.times[recordings.next] <= state.recorded:
        recordings.next += 1
    lacks_start = run.batch.records_start and state.recorded < state.start
    run.next_recording = state.start if lacks_start else recordings.times[recordings.next]


@native
def rewind_timetables(run: Run) -> None:
    """For a workspace whose state is to start from an earlier time."""
    run.recordings.next = 0
    for index in range(run.program.rule_count):
        run[run.program.rules[index].timetable].next = 0


@native
def _record_before(run: Run, t: float) -> None:
    while run.next_recording < t and not (run.fault | run.paused):
        run.state.now = run.next_recording
        catch_up_recorded(run)
        if not (run.fault | run.paused):
            record(run)
            _find_next_recording(run)
            run.paused = run.pause_wanted


@native
def advance(run: Run) -> None:
    """Does all that happens up to and at `run.until`, unless the model ends the run, or it fails or is paused."""
    state, program, coupling = run.state, run.program, run[run.program.coupling.state]
    aggregation = aggregation_state(run)
    _find_next_recording(run)
    find_next_at(run)
    stuck_at, stuck_for, crowd, credit = -INF, 0, 0, first_credit(run)
    checked = state.firings  # less the turns since then
    while not (run.fault | state.ending | run.paused):
        if program.space.graph.count:
            settle_space(run)
        if program.continuum.live_count:
            settle_continuum(run)
        if aggregation.due > state.now:  # or else the bounds on aggregates are still to be renewed
            refresh_candidate(run)
        verify(run)
        first_type, due = 0, INF
        if program.has_queues:
            for index in range(program.type_count):
                population = run[program.types[index].population]
                if population.queued and first_due(population.queue) < due:
                    first_type, due = index, first_due(population.queue)
        fixed = smaller(smaller(smaller(run.next_at, state.next_expiry), smaller(coupling.due, aggregation.due)), due)
        if program.continuum.live_count:
            fixed = smaller(fixed, next_renewal(run))
        t = smaller(state.candidate, fixed)
        if program.sample.size and t > state.now and needs_resampling(run):
            resample(run)
            continue
        if run.next_recording < t:
            _record_before(run, t)
        if run.fault | run.paused:
            return
        if t > run.until:
            state.now = run.until
            return
        if credit > 0 and t == due and state.now < t < run.next_at:
            credit = min(credit + attend_apart(run), 4 * state.living)
            continue
        state.now = t
        if t < fixed:
            try_candidate(run)
        elif t == coupling.due:
            attend_coupling(run)
        elif program.continuum.live_count and t == next_renewal(run):
            renew_enclosures(run)
        elif t == aggregation.due:
            if attend_aggregates(run):
                run_instant(run)
        elif t == state.next_expiry:
            expire_channels(run)
        else:
            if t == due:
                attend(run, program.types[first_type])
            if run.due.count or t == run.next_at:
                count_round(run)
                run_instant(run)
        spend(run, 1)
        run.paused = run.pause_wanted
        checked -= 1
        if state.firings - checked > _BETWEEN_CHECKS:
            stuck_for += state.firings - checked
            if t - stuck_at > shortest_window(run):
                stuck_at, stuck_for, crowd = t, 0, 0
            checked, crowd = state.firings, max(crowd, state.living)
            if stuck_for > MOST_AT_ONE_INSTANT + 20 * crowd:
                fail(run, Fault.ENDLESS_INSTANT.value, stuck_for, state.last_rule)
    if state.ending and not run.fault:  # the last records read inputs, and sums over them
        show_inputs(run)
