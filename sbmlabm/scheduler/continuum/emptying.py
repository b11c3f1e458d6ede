"""Continuous space at the start of a run."""

from sbmlabm.native.basics import INF
from sbmlabm.native.primitives import native
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.continuum.grids import lay_out
from sbmlabm.scheduler.continuum.spots import grid_at
from sbmlabm.scheduler.space.blocks import empty_blocks
from sbmlabm.scheduler.trees import clear_queue


@native
def empty_continuum(run: Run) -> None:
    """The populations are empty already."""
    continuum = run.program.continuum
    run[continuum.state].unsettled.count = run[continuum.state].stamp = 0
    empty_blocks(run)
    for index in range(run.program.type_count):
        run[run.program.types[index].population].is_placed = 0
    for index in range(continuum.grid_count):
        grid = grid_at(run, index)
        state, population = run[grid.state], run[grid.type.population]
        state.spots.count = state.stamps.count = state.buckets.count = state.count = state.base = state.mark = 0
        state.tiles_seen = state.entries_seen = state.changes = state.has_groups = state.in_rounds = 0
        state.is_built, state.asked_at, state.window = grid.is_live, -INF, run.program.time_scale
        if grid.is_live:
            population.is_placed = population.has_handles = 1
        clear_queue(run, state.queue)
        clear_queue(run, state.courses)
        lay_out(run, grid)
