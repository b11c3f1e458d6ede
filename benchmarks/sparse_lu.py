"""The stiff solver's sparse LU beside KLU, on the same matrices. Needs SuiteSparse's shared library."""

import argparse
import ctypes
import ctypes.util
import runpy
from collections.abc import Callable, Iterator
from ctypes import byref, c_void_p
from functools import cache
from pathlib import Path
from unittest.mock import patch

import networks
import numpy as np
from measure import Finding, Findings, Options, at_least, duration, main, speed_verdicts, timed
from scipy import sparse

import sbmlabm
from sbmlabm.codegen.module import NativeModule
from sbmlabm.codegen.sparse import define_lu, plan_factorisation
from sbmlabm.dynamics.runge_kutta import sparse as loops
from sbmlabm.dynamics.runge_kutta.structs import SparseLU
from sbmlabm.native import compiler, primitives
from sbmlabm.native.memory import Floats
from sbmlabm.native.runtime import PREFIX, load_object
from sbmlabm.plan.model import Plan
from sbmlabm.scheduler import build

NETWORKS = {
    "cascade": lambda: networks.cascade(50),
    "aggregation": lambda: networks.aggregation(60),
    "lattice": lambda: networks.lattice(30),
    "tangle": lambda: networks.tangle(1000),
    "receptor": lambda: networks.receptor(5),
}
SMALL_NETWORKS = {"Robertson": networks.robertson(), "cascade": networks.cascade(5), "receptor": networks.receptor(3)}
SOLUTIONS = 9  # for each factorisation, in a step of Rodas5P


def matrix_of(sbml: str | Path) -> sparse.csc_array:
    """It has the pattern of the model's Jacobian and a dominant diagonal. The values do not affect either's time."""
    model = sbmlabm.Model(agents={"Cell": {"model": sbml}}, initial=[{"type": "Cell"}])
    motion = Plan(model.spec, model._loaded.equations, {}).type_plans["Cell"].motion
    places = {name: i for i, name in enumerate(motion.solved)}
    pattern = [(i, places[x]) for name, i in places.items() for x in sorted(motion.drift[name].symbols & places.keys())]
    values = np.random.default_rng(1).uniform(-1, 1, len(pattern))
    matrix = sparse.csc_array((values, tuple(np.transpose(pattern))), (len(places),) * 2)
    return (matrix + sparse.diags_array(2 + abs(matrix).sum(axis=0))).tocsc()


def matrices(folder: Path | None) -> Iterator[tuple[str, sparse.csc_array]]:
    if folder is None:
        return ((name, matrix_of(make().sbml())) for name, make in NETWORKS.items())
    return ((path.stem, matrix_of(path)) for path in sorted(folder.glob("*.xml")))


@cache
def compiled_steps() -> Callable[..., int]:
    """The engine's own loops, compiled as the engine is, in a function that repeats a step's linear algebra."""
    compiler.take_over()
    source = runpy.run_path(loops.__file__)  # a copy, since generating code needs the loops as Python
    factorise, solve = source["factorise"], source["solve"]

    @primitives.native
    def steps(lu: SparseLU, matrix: Floats, factors: Floats, x: Floats, size: int, count: int) -> int:
        for _ in range(count):
            for entry in range(lu.entries):
                factors[entry] = matrix[entry]
            if primitives.bits(lu.factorise):
                lu.factorise(factors)
            else:
                factorise(lu, factors, size)
            for _ in range(SOLUTIONS):
                for i in range(size):
                    x[i] = 1.0
                if primitives.bits(lu.solve):
                    lu.solve(factors, x)
                else:
                    solve(lu, factors, x, size)
        return 0

    with patch.object(build, "_exports", lambda: [steps]):
        code = load_object(build.build(), {})
    function = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 6)(code.get_function_address(PREFIX + "steps"))
    function.code = code  # type: ignore[attr-defined]
    return function


def our_step(steps: Callable[..., int], matrix: sparse.csc_array, count: int) -> tuple[float, np.ndarray]:
    entries, size, module = matrix.tocoo(), matrix.shape[0], NativeModule([])
    pattern = list(zip(entries.row.tolist(), entries.col.tolist(), strict=True))
    plan, lu = plan_factorisation(size, pattern), module.struct(SparseLU)
    define_lu(module, lu, plan)
    module.optimise()
    module.compile()
    values, factors, x = np.zeros(lu.entries), np.zeros(plan.words), np.zeros(size)
    values[[plan.entries[place] for place in pattern]] = entries.data
    addresses = [ctypes.addressof(lu), *(array.ctypes.data for array in (values, factors, x))]
    return timed(lambda: steps(*addresses, size, count))[0] / count, x


def klu_step(klu: ctypes.CDLL, matrix: sparse.csc_array, count: int) -> tuple[float, np.ndarray]:
    """At its quickest: with the first factorisation's pivots, no scaling, and less the cost of calling from Python."""
    size, common, x = matrix.shape[0], (ctypes.c_int * 256)(), np.ones((SOLUTIONS, matrix.shape[0]))
    arrays = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
    starts, rows, values = (c_void_p(array.ctypes.data) for array in arrays)
    klu.klu_defaults(common)
    common[12] = -1  # `scale`, which follows five doubles and two integers
    klu.klu_analyze.restype = klu.klu_factor.restype = c_void_p
    symbolic = c_void_p(klu.klu_analyze(size, starts, rows, common))
    numeric = c_void_p(klu.klu_factor(starts, rows, values, symbolic, common))
    sides = [c_void_p(side.ctypes.data) for side in x]

    def seconds(factors: c_void_p | None) -> float:
        def work() -> None:
            for _ in range(count):
                x.fill(1)
                klu.klu_refactor(starts, rows, values, symbolic, factors, common)
                for side in sides:
                    klu.klu_solve(symbolic, factors, size, 1, side, common)

        return timed(work)[0] / count

    calling, whole = seconds(None), seconds(numeric)  # without factors, each call returns at once
    klu.klu_free_numeric(byref(numeric), common)
    klu.klu_free_symbolic(byref(symbolic), common)
    return whole - calling, x[0]


def klu(options: Options) -> Findings:
    library = ctypes.CDLL(options.klu or ctypes.util.find_library("klu") or "libklu.so")
    cases, ratios = list(matrices(options.models)), []
    steps = compiled_steps()
    for name, matrix in cases:
        count = options.scaled(1 + 0.1 / our_step(steps, matrix, 3)[0])
        (ours, x), (theirs, expected) = our_step(steps, matrix, count), klu_step(library, matrix, count)
        np.testing.assert_allclose(x, expected, rtol=1e-9, atol=1e-14)
        ratios.append(theirs / ours)
        figures = f"{duration(ours)} a step, KLU {duration(theirs)}, {theirs / ours:.1f}x its speed"
        yield Finding(f"{name}, {matrix.shape[0]} variables: {figures}")
    yield from speed_verdicts(ratios, "KLU", mean=1, least=1)


def unrolled(options: Options) -> Findings:
    """What compiling a small matrix's steps gains over following them in loops."""
    for name, network in SMALL_NETWORKS.items():
        matrix, count = matrix_of(network.sbml()), options.scaled(20_000)
        compiled = our_step(compiled_steps(), matrix, count)[0]
        with patch("sbmlabm.codegen.sparse.MOST_COMPILED_STEPS", 0):
            looped = our_step(compiled_steps(), matrix, count)[0]
        figures = f"{duration(compiled)} a step, in loops {duration(looped)}, {looped / compiled:.1f}x their speed"
        yield at_least(1.2, looped / compiled, f"{name}, {matrix.shape[0]} variables: {figures}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="SBML files (*.xml) in place of the networks")
    parser.add_argument("--klu", metavar="FILE", help="the library, if the system does not find it")
    main(parser, klu, unrolled)
