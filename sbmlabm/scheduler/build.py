"""Compiles the scheduler and the steppers into one object file. `runtime` runs this in a process of its own."""

import gc
import sys
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm

from sbmlabm.native import compiler, lean
from sbmlabm.native.runtime import PREFIX, target_machine


def _exports() -> list[Any]:
    compiler.take_over()
    from sbmlabm.dynamics.leaps.reading import leap_value
    from sbmlabm.native import bridge, columns, curves, elementary, gamma, history, random, truncated, variates
    from sbmlabm.scheduler import families, teams
    from sbmlabm.scheduler.batches import run_batch
    from sbmlabm.scheduler.continuum.neighbours import site_near
    from sbmlabm.scheduler.space import calls, rooms
    from sbmlabm.scheduler.tissue.agents import site_amount
    from sbmlabm.scheduler.tissue.courses import site_course

    return [
        run_batch,
        leap_value,
        site_near,
        *families.EXPORTS,
        columns.gather_columns,
        teams.work_in_team,
        bridge.brownian_bridge,
        curves.curve_piece,
        curves.curve_least,
        gamma.gamma_hazard,
        gamma.gamma_hazard_bound,
        history.past_value,
        history.past_greatest,
        truncated.gamma_within,
        truncated.count_within,
        *(function for name, function in vars(elementary).items() if name.endswith(("_of_one", "_of_lanes"))),
        *(function for name, function in vars(variates).items() if name.startswith("draw_")),
        *(random.numpy_word, random.numpy_double, random.numpy_seed),
        *(calls.site_index, calls.site_degree, calls.site_weight, calls.site_aggregate),
        *(site_amount, site_course),
        *(calls.draw_neighbour, calls.draw_vacancy, rooms.draw_room),
    ]


def _linked() -> llvm.ModuleRef:
    exports = _exports()
    module, *others = compiler.modules_of(exports)
    for other in (*others, *(compiler.c_entry(function, PREFIX + function.__name__) for function in exports)):
        module.link_in(other)
    return module


def _set_flag(module: llvm.ModuleRef, is_lean: bool) -> None:
    module.link_in(llvm.parse_assembly(f"@{lean.FLAG} = constant i1 {int(is_lean)}"))
    module.get_global_variable(lean.FLAG).linkage = "internal"


def _definitions(module: llvm.ModuleRef) -> list[llvm.ValueRef]:
    parts = (*module.functions, *module.global_variables)
    return [part for part in parts if not part.is_declaration and not part.name.startswith("llvm.")]


def _lean_twin(module: llvm.ModuleRef) -> llvm.ModuleRef:
    twin, own = module.clone(), tuple(map(compiler.prefix_of_names, lean.MODULES))
    _set_flag(twin, True)
    for part in _definitions(twin):
        if part.name.removeprefix(PREFIX) in lean.ENTRIES:
            part.name = PREFIX + lean.PREFIX + part.name.removeprefix(PREFIX)
        elif part.is_function and not part.name.startswith(own):
            part.linkage = "internal" if b"alwaysinline" in b" ".join(part.attributes) else "available_externally"
        else:
            part.linkage = "internal"
    return twin


def _both_engines() -> llvm.ModuleRef:
    module = _linked()
    twin = _lean_twin(module)
    _set_flag(module, False)
    module.link_in(twin)
    for part in _definitions(module):
        if not part.name.startswith(PREFIX):
            part.linkage = "internal"
    return module


def build() -> bytes:
    machine, module = target_machine(3), _both_engines()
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
