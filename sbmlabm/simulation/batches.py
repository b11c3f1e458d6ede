"""One call into the engine, for several runs: what it is asked for, and what it hands back on the way."""

import time
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, Protocol

import numpy as np
import pandas as pd

from sbmlabm.codegen.module import put
from sbmlabm.codegen.program import RUNS_WIDTH, CompiledModel
from sbmlabm.errors import OutOfMemory
from sbmlabm.machine import total_memory
from sbmlabm.native.callbacks import callback, stopping_on_errors
from sbmlabm.native.heap import floats_at
from sbmlabm.native.memory import LANES, NEVER, NONE, WORD
from sbmlabm.native.runtime import address_of
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.simulation.abreast import Members
from sbmlabm.simulation.continuing import lay_out, seeds_of_part
from sbmlabm.simulation.engine import call, check_bounds_of, is_plain_python
from sbmlabm.simulation.faults import describe
from sbmlabm.simulation.legs import Legs
from sbmlabm.simulation.memory import RunMemory
from sbmlabm.simulation.starts import Starts
from sbmlabm.simulation.tables import ENDINGS, FLOAT, INT, Columns, Outlet
from sbmlabm.simulation.team import Team
from sbmlabm.simulation.threads import Threads
from sbmlabm.spec import ModelSpec

Sink = Callable[[str, Columns], None]
Progress = Callable[[int, float, int], None]  # is told the finished runs, and the time and agents of the current one

_SECONDS_BETWEEN_REPORTS = 0.1
_CHUNK_WORDS = 1 << 19
_SAFE_SHARE_OF_MEMORY = 0.5
_WORDS_BESIDE_A_ROW = 12


class Checkpoints(Protocol):
    def due(self) -> bool:
        """Asked after each report of progress. If so, the run pauses as soon as its state is whole."""

    def keep(self, run: int, save: Callable[[BinaryIO], None]) -> None:
        """Called in that pause, once the sink has all rows so far. The run goes on afterwards, unless this raises."""


class Batch:
    def __init__(
        self,
        model: CompiledModel,
        outlets: Sequence[Outlet],
        sink: Sink,
        progress: Progress,
        checkpoints: Checkpoints | None,
        threads: int,
    ) -> None:
        self._model, self._outlets, self._sink, self._progress = model, outlets, sink, progress
        self._checkpoints, self._reported_at = checkpoints, time.monotonic()
        self._memory, self._threads = RunMemory(model), Threads(threads)
        self._tables = [model.module.workspace.head.part("runs"), *dict.fromkeys(x.place for x in outlets)]
        self._run, self._state = self._memory.run, self._memory.state
        self._buffers = [place.struct_in(self._run) for place in self._tables]
        in_team = threads > 1 and not is_plain_python()
        self._team = Team(model, self._memory, self._threads, self._report_progress) if in_team else None
        self._abreast: Members | None = None
        self._checkpoint_due = False
        self._errors: dict[int, str] = {}
        self._raised: BaseException | None = None
        self._kept: list[Any] = []  # what the workspace points to

    def make(
        self,
        spec: ModelSpec,
        runs: np.ndarray,
        seeds: np.ndarray,
        parameters: np.ndarray,
        saved: BinaryIO | None,
        starts: Starts | None,
    ) -> None:
        """The runs have to agree in the parameters that the times of `at` read."""
        self._numbers, self._seeds = np.ascontiguousarray(runs, INT), np.ascontiguousarray(seeds, np.uint64)
        self._kept.append(np.ascontiguousarray(parameters, FLOAT))
        put(self._run.batch, count=len(runs), numbers=self._numbers, seeds=self._seeds, parameters=self._kept[-1])
        try:
            self._configure(spec, dict(zip(self._model.plan.parameters, parameters[0].tolist(), strict=True)))
            if len(runs) > LANES and self._model.plan.may_go_abreast:
                self._abreast = Members(self._model, self._memory, self._tables, self._timetables, self._poll)
            if starts is not None:
                self._start_from(starts, spec)
            if saved is not None:
                self._memory.load(saved)
                self._run.batch.resuming, self._run.legs_from = 1, self._model.module.program.legs_from
            with self._model.module.running():
                while self._call_engine():
                    self._use_pause()
            self._memory.free_state()
            if self._run.fault == Fault.NO_MEMORY:
                raise OutOfMemory("The computer ran out of memory. Record less, or set `max_agents`.")
            self._hand_over()
        finally:
            self._threads.shutdown()
            if self._team:
                self._team.free()
            if self._abreast:
                self._abreast.free()
            self._memory.free()
            self._kept.clear()
        if self._raised is not None:
            raise self._raised

    def _call_engine(self) -> bool:
        """Says whether it has paused."""
        check_bounds_of([self._memory, *(self._abreast.memories if self._abreast else ())])
        with stopping_on_errors(self._stop):
            return bool(call("batches.run_batch", self._run))

    def _use_pause(self) -> None:
        run, state = self._run, self._state
        self._hand_over()
        self._keep_checkpoint()
        if state.living + state.firings < run.legs_from or state.ending or state.waiting_rule != NONE:
            return
        run.legs_from = NEVER
        legs = Legs(
            self._model, self._memory, self._outlets, self._timetables, self._threads, self._sink, self._report_progress
        )
        while not legs.over:
            legs.make_one()
            if run.fault:
                return
            self._hand_over()
            self._report_progress()
            self._keep_checkpoint()

    def _keep_checkpoint(self) -> None:
        if self._checkpoints and self._checkpoint_due:
            self._checkpoint_due = False
            self._checkpoints.keep(int(self._numbers[self._run.batch.finished]), self._memory.save)

    def _configure(self, spec: ModelSpec, parameters: dict[str, float]) -> None:
        run, until = self._run, spec.run.until or 0.0
        # A limit of the user's own is taken at its word, and the two are equal only for the default.
        limit = (
            self._memory_limit() if spec.run.max_agents is None else max(self._memory_limit(), spec.run.max_agents + 1)
        )
        put(run.batch, start=spec.run.start, memory_limit=limit, max_agents=spec.run.max_agents or limit)
        run.until = until
        self._timetables = {self._model.module.workspace.head.part("recordings"): np.array(spec.recording_times())}
        for rule, place in zip(self._model.plan.rules, self._model.timetables, strict=True):
            if rule.spec.at is not None:
                times = rule.spec.scheduled(parameters).at_times(spec.run.start, until, spec.origin)
                self._timetables[place] = np.array(times)
        self._memory.set_timetables(self._timetables)
        for name, function in (("poll", self._poll), ("report_fault", self._report_fault)):
            self._kept.append(callback(Run.layout[name], function))
            setattr(run, name, address_of(self._kept[-1]))

    def _start_from(self, starts: Starts, spec: ModelSpec) -> None:
        heads, rows = lay_out(self._model, starts, self._numbers, self._run.chosen.width, self._timetables)
        self._kept += [heads, rows, seeds_of_part(self._seeds, starts)]
        put(self._run.batch, seeds=self._kept[-1], records_start=spec.record.times is None)
        put(self._run.batch.starts, heads=heads, head_width=heads.shape[1], rows=rows)

    def _memory_limit(self) -> int:
        tables = {outlet.name: len(outlet.types) for outlet in self._outlets}
        words = _WORDS_BESIDE_A_ROW + max(
            code.layout.width + 3 * tables.get(f"final/{name}", 0) + 3 * tables.get(f"states/{name}", 0)
            for name, code in self._model.types.items()
        )
        return int(_SAFE_SHARE_OF_MEMORY * total_memory() / (WORD * words))

    def _stop(self, error: BaseException) -> None:
        self._raised = self._raised or error
        put(self._run, stopped=1, fault=Fault.STOPPED)
        if self._abreast:
            self._abreast.stop()

    def _poll(self, _: int) -> None:
        run = self._run
        if run.stopped:
            return
        run.put_off = run.recording
        if not run.recording and self._words_waiting() >= _CHUNK_WORDS:
            self._hand_over()
        run.pause_wanted |= self._report_progress()

    def _report_progress(self) -> bool:
        """Says whether a checkpoint is due."""
        self._model.module.optimise_if_due()
        if time.monotonic() - self._reported_at >= _SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            self._progress(self._run.batch.finished, self._state.now, self._state.living)
            self._checkpoint_due = self._checkpoints is not None and self._checkpoints.due()
        return self._checkpoint_due

    def _report_fault(self, _: int) -> None:
        position = self._run.batch.finished
        self._errors[position] = describe(self._model, self._run, self._state, int(self._seeds[position]))
        self._run.work -= 1000

    def _words_waiting(self) -> int:
        return sum(x.count * x.width for x in self._buffers)

    def _hand_over(self) -> None:
        for outlet in self._outlets:
            table = outlet.place.struct_in(self._run)
            if table.count:
                columns, table.count = outlet.convert(table, self._threads), 0
                self._sink(outlet.name, columns)
        if self._run.runs.count:
            self._hand_over_runs()

    def _hand_over_runs(self) -> None:
        table = self._run.runs
        rows = floats_at(table.rows, table.count * RUNS_WIDTH).reshape(-1, RUNS_WIDTH)
        positions, table.count = rows[:, 0].astype(INT), 0
        errors = np.full(len(rows), None, object)
        for position in [position for position in self._errors if position <= positions[-1]]:
            errors[position - positions[0]] = self._errors.pop(position)
        stopped = pd.Categorical.from_codes(rows[:, 2].astype(INT) - 1, dtype=ENDINGS)
        columns: dict[str, Any] = {"run": self._numbers[positions], "seed": self._seeds[positions].astype(INT)}
        self._sink("runs", columns | {"end_time": rows[:, 1].copy(), "stopped": stopped, "error": errors})
