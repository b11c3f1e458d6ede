"""The stages of one run of a batch, from its founders to its row in `runs`."""

from sbmlabm.native.basics import fail, next_row
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Ending
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.continuing import is_continued, keep_waiting, restore, start_time
from sbmlabm.scheduler.ends import record_end_state
from sbmlabm.scheduler.founding import add_founders, empty_state, start_agents
from sbmlabm.scheduler.recording import catch_up_all, record, record_final, record_living
from sbmlabm.scheduler.runs import advance, rewind_timetables
from sbmlabm.scheduler.samplers import listing


@native
def begin_run(run: Run) -> None:
    batch, position = run.batch, run.batch.finished
    run.fault, run.fault_type, run.crawl, run.due.count = 0, NONE, 0, 0
    rewind_timetables(run)
    if batch.resuming:
        batch.resuming = 0
        run.program.setup(run)
        return
    run.legs_from = run.program.legs_from
    parameters = batch.parameters + position * run.program.parameter_count
    empty_state(run, batch.numbers[position], start_time(run), batch.seeds[position], parameters)
    run.program.setup(run)
    if is_continued(run):
        restore(run)
    add_founders(run)
    start_agents(run)


@native
def _record_end(run: Run) -> None:
    state, program = run.state, run.program
    if state.ending:
        record(run)
    else:
        for index in range(program.channel_count):
            if listing.is_listed(run, program.channels[index]):
                listing.audit(run, program.channels[index])
    if not run.fault:
        record_final(run)
    if program.continuity.is_recorded and not run.fault:
        keep_waiting(run)
        record_end_state(run)
    if state.ending == Ending.MAX_AGENTS.value and run.batch.max_agents == run.batch.memory_limit:
        fail(run, Fault.TOO_MANY_AGENTS.value, state.living, 0.0)


@inlined
def reach_end(run: Run) -> bool:
    """Advances the run and records its end. Says whether it has ended, for better or worse, and not only paused."""
    advance(run)
    if not (run.fault | run.paused):
        catch_up_all(run)
    if run.paused and not run.fault:
        return False
    run.paused = 0
    if not run.fault:
        _record_end(run)
    return True


@native
def close_run(run: Run) -> None:
    """Gives the run its row in `runs`, whether or not it has failed."""
    ending = run.state.ending if run.state.ending else Ending.UNTIL.value
    if run.fault:
        ending = Ending.FAILED.value
        run.report_fault(run)
    if run.stopped:
        return
    if run.program.has_lineage:
        record_living(run)
    row = next_row(run, run.runs)
    row[0], row[1], row[2] = run.batch.finished, run.state.now, ending
    run.runs.count += 1
    run.batch.finished += 1
