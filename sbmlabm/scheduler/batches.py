"""The loop over runs. This is what Python calls."""

from sbmlabm.native.basics import exists, spend
from sbmlabm.native.primitives import native
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.abreast import take_run_made_abreast
from sbmlabm.scheduler.stages import begin_run, close_run, reach_end


@native
def run_batch(run: Run) -> int:
    """Makes the batch's runs. Gives 1 if it has paused in one, whose state can then be saved."""
    run.paused = run.pause_wanted = 0
    while run.batch.finished < run.batch.count and not run.stopped:
        if exists(run.abreast.offer) and not run.batch.resuming and take_run_made_abreast(run):
            continue
        if run.stopped:
            break
        begin_run(run)
        run.paused = run.pause_wanted
        if not reach_end(run):
            run.batch.resuming = 1
            return 1
        if not run.stopped:
            close_run(run)
        spend(run, 10)
    return 0
