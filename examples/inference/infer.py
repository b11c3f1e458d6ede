"""Recovers the frequency and size of bursts from one snapshot of a colony, with pyABC.

The data are simulated, so the answer is known. Needs the extra: pip install ".[inference]" in the clone.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyabc

import sbmlabm

TRUTH = {"frequency": 4.0, "size": 10.0}
PRIOR = {"frequency": (0.5, 20.0), "size": (1.0, 50.0)}

model = sbmlabm.load(Path(__file__).with_name("model.yaml"))  # compiled once, for all the values that are tried


def snapshot(parameters: dict[str, float]) -> dict[str, float]:
    """The mean fixes the product of the two parameters, and the Fano factor tells them apart."""
    protein = model.simulate(parameters=parameters, seed=np.random.randint(2**31)).final["Cell"]["P"]
    return {"log_mean": np.log(protein.mean()), "log_fano": np.log(protein.var() / protein.mean())}


def infer(particles: int = 100, generations: int = 7) -> pd.DataFrame:
    """The posterior's median and 95% interval, beside the truth."""
    np.random.seed(1)  # pyABC draws from NumPy's global generator
    prior = pyabc.Distribution(**{name: pyabc.RV("loguniform", *limits) for name, limits in PRIOR.items()})
    distance, sampler = pyabc.PNormDistance(p=2), pyabc.SingleCoreSampler()
    abc = pyabc.ABCSMC(snapshot, prior, distance, population_size=particles, sampler=sampler)
    with TemporaryDirectory() as folder:
        abc.new(f"sqlite:///{folder}/history.db", snapshot(TRUTH))
        samples, weights = abc.run(max_nr_populations=generations).get_distribution()
    low, median, high = np.quantile(samples, [0.025, 0.5, 0.975], axis=0, weights=weights, method="inverted_cdf")
    return pd.DataFrame({"low": low, "median": median, "high": high}, samples.columns).assign(truth=pd.Series(TRUTH))


if __name__ == "__main__":
    print(infer().round(2))
