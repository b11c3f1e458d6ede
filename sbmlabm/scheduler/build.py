"""Compiles the scheduler and the steppers into one object file. `runtime` runs this in a process of its own."""

import gc
import sys
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm

from sbmlabm.native import compiler
from sbmlabm.native.runtime import PREFIX, target_machine


def _exports() -> list[Any]:
    compiler.take_over()
    from sbmlabm.dynamics.leaps.reading import leap_value
    from sbmlabm.native import bridge, curves, elementary, gamma, history, random, truncated
    from sbmlabm.scheduler import families, teams
    from sbmlabm.scheduler.batches import run_batch
    from sbmlabm.scheduler.space import calls, courses

    variates = [function for name, function in vars(random).items() if name.startswith(("draw_", "numpy_"))]
    return [
        run_batch,
        leap_value,
        *families.EXPORTS,
        teams.work_in_team,
        bridge.brownian_bridge,
        curves.curve_piece,
        curves.curve_least,
        gamma.gamma_hazard,
        gamma.gamma_outlive,
        history.past_value,
        history.past_greatest,
        truncated.gamma_within,
        truncated.count_within,
        *(function for name, function in vars(elementary).items() if name.endswith(("_of_one", "_of_lanes"))),
        *variates,
        *(calls.site_index, calls.site_degree, calls.site_weight, calls.site_aggregate, courses.site_course),
        *(calls.draw_neighbour, calls.draw_vacancy, calls.draw_room),
    ]


def _linked() -> llvm.ModuleRef:
    exports = _exports()
    module, *others = compiler.modules_of(exports)
    for other in (*others, *(compiler.c_entry(function, PREFIX + function.__name__) for function in exports)):
        module.link_in(other)
    for part in (*module.functions, *module.global_variables):
        if not part.is_declaration and not part.name.startswith((PREFIX, "llvm.")):
            part.linkage = "internal"
    return module


def build() -> bytes:
    machine, module = target_machine(3), _linked()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    # Most loops here run a few times, and are slower for being made ready to run many.
    tuning.loop_vectorization = tuning.loop_interleaving = False
    llvm.set_option("sbmlabm", "--unroll-runtime=false")
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


if __name__ == "__main__":
    gc.disable()  # numba keeps nearly all that it makes
    Path(sys.argv[1]).write_bytes(build())
