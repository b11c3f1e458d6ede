"""Which runs a plot, sample or export is made of, and what must be said of those it lacks."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.result_tables import ResultTables

Runs = int | Iterable[int] | None


class IncompleteWarning(UserWarning):
    """Runs or cell cycles are absent from what was asked for, which can bias it."""


warnings.simplefilter("always", IncompleteWarning, append=True)  # each time, unless the user says otherwise


def warn(message: str) -> None:
    warnings.warn(message, IncompleteWarning, stacklevel=3)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def shortfall(result: ResultTables) -> str:
    """What keeps a result from being whole, or nothing."""
    faults = {"failed": len(result.failed), "missing": result.manifest.runs_planned - len(result.runs)}
    found = " and ".join(f"{number:,} {fault}" for fault, number in faults.items() if number)
    return found and f"{found} of {counted(result.manifest.runs_planned, 'run')}"


@dataclass(frozen=True)
class Selection:
    runs: pd.DataFrame  # rows of `Result.runs`
    swept: list[str]
    caveat: str = ""

    @property
    def number(self) -> int:
        return int(self.runs["run"].iloc[0])

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        chosen = table["run"].isin(self.runs["run"])
        return table if chosen.all() else table[chosen]

    def points(self, table: pd.DataFrame) -> np.ndarray:
        """For each row, a number that stands for its run's point of the sweep."""
        numbers = self.runs.groupby(self.swept).ngroup().to_numpy() if self.swept else 0
        return table["run"].map(pd.Series(numbers, index=self.runs["run"])).to_numpy()

    def noting(self, caveat: str, runs: pd.DataFrame | None = None) -> Selection:
        warn(caveat)
        return Selection(self.runs if runs is None else runs, self.swept, f"{self.caveat}\n{caveat}".strip())


def finished_runs(result: ResultTables) -> pd.DataFrame:
    return result.runs[result.runs["stopped"] != "failed"]


def _default_runs(result: ResultTables) -> pd.DataFrame:
    if result.runs.empty:
        raise Error("No run of this result has ended, so there is nothing to show.")
    finished = finished_runs(result)
    return result.runs if finished.empty else finished


def _named_runs(result: ResultTables, run: int | Iterable[int]) -> pd.DataFrame:
    """By their numbers, or by a truth value for each row of the table of runs."""
    wanted = np.array(list(run) if isinstance(run, Iterable) else [run])
    if wanted.dtype == bool:
        if len(wanted) != len(result.runs):
            raise Error(f"`run` has {counted(len(wanted), 'truth value')}, and needs one for each row of `runs`.")
        wanted = result.runs.loc[run if isinstance(run, pd.Series) else wanted, "run"].to_numpy()
    if not len(wanted):
        raise Error("`run` is empty. Name at least one run, or leave it out for all of them.")
    absent = wanted[~np.isin(wanted, result.runs["run"])]
    if len(absent):
        raise Error(f"This result has no run {absent[0].item()!r}. Its runs are listed in `result.runs`.")
    return result.runs[result.runs["run"].isin(wanted)]


def select_runs(result: ResultTables, run: Runs = None) -> Selection:
    """The named runs, or else those that did not fail. It warns if runs are left out or failed ones are used."""
    runs = _default_runs(result) if run is None else _named_runs(result, run)
    selection = Selection(runs, result.manifest.swept)
    failed = int((runs["stopped"] == "failed").sum())
    if failed:
        return selection.noting(f"Incomplete: includes {counted(failed, 'failed run')}, up to the failure.")
    if run is None and not result.complete:
        return selection.noting(f"Incomplete: {shortfall(result)}, left out.")
    return selection


def one_run(result: ResultTables, run: int | None) -> Selection:
    """The run that an agent's id belongs to."""
    if run is None and len(result.runs) > 1:
        raise Error(f"This result has {len(result.runs):,} runs, and ids start again in each. Say which, as in run=0.")
    return first_run(result, run)


def first_run(result: ResultTables, run: int | None) -> Selection:
    """The named run, or else the first that did not fail."""
    if isinstance(run, Iterable):
        raise Error(f"This takes one run, as in run=0, but got {run!r}.")
    return select_runs(result, int(_default_runs(result)["run"].iloc[0]) if run is None else run)
