"""Fills in the ODE stepper's structs. The Jacobian, and all code in lanes, are only compiled once they are needed."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.lanes import LanesFunction, fits_lanes
from sbmlabm.codegen.module import put
from sbmlabm.codegen.ode_formulas import OdeFormulas
from sbmlabm.codegen.sparse import define_lu
from sbmlabm.codegen.words import Pointer
from sbmlabm.dynamics.runge_kutta.stages import START, VECTORS
from sbmlabm.dynamics.runge_kutta.structs import LanesWork, Linearisation, Ode, OdeStepper, StiffWork, Trial
from sbmlabm.native.callbacks import once
from sbmlabm.native.memory import LANES, NONE

ATTEMPTS_WORTH_LANES = 5000  # they take about as long as compiling the equations again


def _writer(struct: Ode) -> type[Function]:
    return Function if struct.lanes == 1 else LanesFunction


def _linearise(code: TypeCode, formulas: OdeFormulas, ode: Ode) -> int:
    module, struct, plan = code.module, code.module.struct(Linearisation), formulas.factorisation
    with module.define(struct, "jacobian", writer=_writer(ode)) as f:
        for (row, column), value in formulas.jacobian.items():
            if column == ode.size:
                f.write(Pointer("in_time"), row, [value])
            else:
                f.write(Pointer("matrix"), plan.entries[row, column], [value])
    define_lu(module, struct.lu, plan, _writer(ode))
    put(struct, cost=formulas.stiff_cost)
    module.compile()
    return ctypes.addressof(struct)


def _set_tolerances(code: TypeCode, struct: Ode) -> None:
    module, motion = code.module, code.motion

    def vector(values: Sequence[float]) -> np.ndarray:
        return module.array([*np.repeat(values, struct.lanes), *[1] * (struct.stride - struct.size * struct.lanes)])

    scales = [motion.scales[name] for name in motion.solved]
    places = {name: i for i, name in enumerate(motion.solved)} | {None: NONE}
    put(struct, scales=vector([*map(motion.tolerance_scale, motion.solved)]), most=vector([x.most for x in scales]))
    put(struct, inverse=vector([1 / x.typical for x in scales]), fed=vector([x.least * x.fed for x in scales]))
    put(struct, deepest=vector([x.least * x.depth for x in scales]))
    put(struct, shrinking=not motion.settings.atol_is_stated and any(scale.depth < 1 for scale in scales))
    put(struct, links=module.array([[places[name] for name in link] for link in motion.feeding], int))
    put(struct, link_count=len(motion.feeding), is_tally=vector([name in motion.tallies for name in motion.solved]))


def _lay_out(code: TypeCode, lanes: int) -> dict[str, Any]:
    """The fields of an `Ode` that say where its scratch is."""
    workspace, layout, size = code.module.workspace, code.layout, len(code.motion.solved)
    stride = -(-size * lanes // LANES) * LANES
    words = VECTORS * stride if lanes == 1 else START * stride + layout.cursor_width * lanes
    return {
        "size": size,
        "lanes": lanes,
        "stride": stride,
        "gap": 0 if lanes == 1 else layout.values_at * lanes,
        "vectors": workspace.floats(words + LANES),
        "stiff_work": workspace.struct(StiffWork),
        "trials": workspace.floats(lanes * Trial.words()),
    }


def _define_equations(code: TypeCode, formulas: OdeFormulas, struct: Ode) -> None:
    module = code.module
    _set_tolerances(code, struct)
    with module.define(struct, "derivatives", writer=_writer(struct)) as f:
        f.write(Pointer("slopes"), 0, formulas.derivatives)
    if formulas.roughness:
        with module.define(struct, "roughness", writer=_writer(struct)) as f:
            formulas.write_roughness(f, struct.lanes)
    module.callback(struct, "linearise", once(lambda: _linearise(code, formulas, struct)))


def _offer_lanes(code: TypeCode, formulas: OdeFormulas, stepper: OdeStepper) -> None:
    places, is_worthwhile = _lay_out(code, LANES), False  # the workspace cannot grow later

    @once
    def compile_lanes() -> int:
        code.module.optimise()
        struct = code.module.struct(Ode)
        put(struct, **places)
        _define_equations(code, formulas, struct)
        code.module.compile()
        return ctypes.addressof(struct)

    def widen(attempts: int) -> int:
        nonlocal is_worthwhile
        is_worthwhile = is_worthwhile or attempts >= ATTEMPTS_WORTH_LANES
        return compile_lanes() if is_worthwhile else 0

    code.module.callback(stepper, "widen", widen)


def define_ode(code: TypeCode) -> OdeStepper:
    stepper, formulas = code.module.struct(OdeStepper), OdeFormulas(code)
    put(stepper, **_lay_out(code, 1))
    _define_equations(code, formulas, stepper)
    workspace = code.module.workspace
    put(stepper, lanes_work=workspace.struct(LanesWork), memo=workspace.buffer(1))
    put(stepper, scouts=workspace.floats(LANES * code.layout.cursor_width))
    # Histories and balances have to be kept up after every step, and lanes pass over some.
    if fits_lanes(*formulas.derivatives) and not (code.motion.delays.pasts or code.motion.balances):
        _offer_lanes(code, formulas, stepper)
    return stepper
