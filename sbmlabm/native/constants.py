"""A run's parameters, and what is worked out from them alone, as code in lanes reads them: once for each lane.

The lanes all have the same, except while they hold agents of several runs of a sweep: see `scheduler.abreast`.
"""

from sbmlabm.native.basics import as_ints, copy
from sbmlabm.native.memory import LANES
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.workspace import Run


@native
def _show(run: Run, first: int, end: int) -> None:
    program = run.program
    for index in range(program.parameter_count + program.constant_count):
        place = run[program.constants[index]]
        value = run[program.parameters][index] if index < program.parameter_count else place[0]
        for lane in range(first, end):
            place[1 + lane] = value


@inlined
def show_constants(run: Run) -> None:
    _show(run, 0, LANES)


@inlined
def adopt_parameters(run: Run, slot: int) -> None:
    """Makes the parameters those of the run that this slot's agent was gathered from."""
    if run.abreast.is_varied:
        count, position = run.program.parameter_count, as_ints(run.abreast.gathered.rows)[2 * slot]
        copy(run[run.program.parameters], run.batch.parameters + position * count, count)
        run.program.setup(run)


@inlined
def give_lane_constants(run: Run, lane: int, slot: int) -> None:
    if run.abreast.is_varied:
        adopt_parameters(run, slot)
        _show(run, lane, lane + 1)
