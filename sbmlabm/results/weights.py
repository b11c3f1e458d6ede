"""How many real agents each simulated one stood for."""

import warnings

import numpy as np
import pandas as pd

from sbmlabm.lineage_columns import WEIGHT
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import counted


def weights_at(result: ResultTables, agent_type: str, runs: np.ndarray, times: np.ndarray, before: bool) -> np.ndarray:
    """A weight changes after all firings at its time. `before` asks for the one that those firings had."""
    weights = np.ones(len(runs))
    if agent_type in result.manifest.sampled:
        table = result.tables["weights"]
        first = table.drop_duplicates("run").set_index("run")  # as the run starts, and so before anything else
        asked = pd.DataFrame({"run": runs, "time": times, "row": np.arange(len(runs))}).sort_values("time")
        changes = table.sort_values("time", kind="stable")
        found = pd.merge_asof(asked, changes, on="time", by="run", allow_exact_matches=not before)
        at_start = found["run"].map(first[WEIGHT]).where(found["time"] == found["run"].map(first["time"]), 1.0)
        weights[found["row"]] = found[WEIGHT].fillna(at_start)
    return weights


def warn_of_lost_samples(result: ResultTables) -> None:
    """Cloning halves the weight, so a greater fall shows that no agent was left."""
    if not result.manifest.sampled:
        return
    table = result.tables["weights"]
    table = table.assign(before=table.groupby("run")[WEIGHT].shift())
    lost = table[table["before"] > 2 * table[WEIGHT]]
    if len(lost):
        run, time, weight = lost[["run", "time", "before"]].iloc[0]
        warnings.warn(
            f"In {counted(lost['run'].nunique(), 'run')} the whole `sample` was removed at one instant, as in run "
            f"{run:.0f} at time {time:g}, when each agent stood for {weight:.3g}. If some real ones were to survive, "
            "raise its `size`, or dilute in several steps.",
            stacklevel=4,
        )
