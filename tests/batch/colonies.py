"""A colony with a Python kernel, as a script whose runs crawl: `python colonies.py FOLDER WORKERS`."""

import os
import sys
import time
from pathlib import Path

import sbmlabm

CELL = "=> P; 30 * s; P => ; P; P = 20; s' = s / (1 + s); s = 1; at 0.2 after P > 40: s = 0.9 * s"


def divide(m, a, b, rng):
    if marks := os.environ.get("CRAWL_AND_MARK"):
        Path(marks, str(os.getpid())).touch()
        time.sleep(0.05)
    sbmlabm.split(m, rng.beta(20, 20), into=(a, b), divide=["s"])


def simulate(**options):
    model = sbmlabm.Model(
        agents={"Cell": {"antimony": CELL, "mode": "gillespie"}},
        interactions={"division": {"rule": "Cell(m) -> Cell(a) + Cell(b)", "when": "m.s >= 2", "do": divide}},
        initial=[{"type": "Cell", "count": 40, "set": {"s": "uniform(1, 2)"}}],
        record={"lineage": True, "every": 1, "states": {"Cell": ["P"]}, "trajectories": {"Cell": ["P", "s"]}},
    )
    return model.simulate(until=8, seed=1, replicates=2, **options)


if __name__ == "__main__":
    from batch import colonies  # the same function as in the tests

    from sbmlabm.batch import cores, task

    cores.COLD_SECONDS, task.CHECKPOINT_SECONDS = -1, (float(os.environ.get("SAVE_EVERY", 600)),) * 2
    colonies.simulate(out=sys.argv[1], workers=int(sys.argv[2]), resume=True)
