"""How many of other people's SBML files come out right. Each runs unedited, as one type of agent.

The folders are `cases/semantic` and `cases/stochastic` of https://github.com/sbmlteam/sbml-test-suite, or any folder of
SBML files, such as those of BioModels, which are compared with roadrunner.
"""

import argparse
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import libsbml
import numpy as np
import pandas as pd

import sbmlabm

SAMPLES, Z_LIMIT = 10_000, 5.5  # wide enough for 50 times in each of 100 cases
TIMES, SHARE = np.linspace(0, 100, 21), 0.01  # for published models


class NotJudged(Exception):
    pass


def values_of(file: Path, columns: list[str], times: Iterable[float], engine: str, cells: int = 1, **keys: Any) -> Any:
    """By time, cell and column."""
    times, entries = list(times), [f"({column})" for column in columns]
    model = sbmlabm.Model(
        agents={"Cell": {"model": file, "mode": keys.pop("mode", "deterministic")}},
        initial=[{"type": "Cell", "count": cells}],
        record={"times": times, "states": {"Cell": entries}, "final": False},
    )
    states = model.simulate(until=times[-1], seed=1, engine=engine, progress=False, **keys).states["Cell"]
    return states.loc[states["time"].isin(times), entries].to_numpy(float).reshape(len(times), cells, len(entries))


class Case:
    """A folder of the Test Suite. Of its versions of the model, that of the highest level is run."""

    def __init__(self, folder: Path) -> None:
        self.file = max(folder.glob(f"{folder.name}-sbml-l?v?.xml"))
        self.settings: dict[str, list[str]] = defaultdict(list)
        for line in (folder / f"{folder.name}-settings.txt").read_text().splitlines():
            key, _, words = line.partition(":")
            self.settings[key] = words.replace(",", " ").split()
        if not self.settings["duration"]:
            raise NotJudged("it is not a time course")
        self.expected = pd.read_csv(folder / f"{folder.name}-results.csv").rename(columns=str.strip)
        self.document = libsbml.readSBML(str(self.file))
        self.times = np.linspace(
            self.number("start"), self.number("start") + self.number("duration"), len(self.expected)
        )
        self.columns = list(map(self._column, self.settings["variables"]))

    def number(self, key: str) -> float:
        return float(self.settings[key][0])

    def _column(self, name: str) -> str:
        model = self.document.getModel()
        units = [unit for unit in ("amount", "concentration") if name in self.settings[unit]]
        is_other = model.getSpecies(name) is None and model.getElementBySId(name) is not None  # or it is a submodel's
        return f"{name}.{units[0]}" if units and not is_other else name


def semantic(folder: Path, engine: str) -> bool:
    case = Case(folder)
    found = values_of(case.file, case.columns, case.times, engine, rtol=1e-9, atol=1e-14)[:, 0]
    expected = case.expected.iloc[:, 1:].to_numpy(float)
    return np.allclose(found, expected, case.number("relative"), case.number("absolute"), equal_nan=True)


def _has_mean(samples: Any, expected: Any, least_sd: Any) -> bool:
    error = np.maximum(samples.std(axis=1), least_sd) / np.sqrt(samples.shape[1])
    return bool((abs(samples.mean(axis=1) - expected) <= Z_LIMIT * error + 1e-5).all())


def stochastic(folder: Path, engine: str) -> bool:
    """Errors are taken from the samples, since some laws have tails too heavy for the suite's normal theory."""
    case = Case(folder)
    mode = "gillespie" if case.document.getModel().getNumReactions() else "deterministic"
    found = values_of(case.file, case.columns, case.times, engine, SAMPLES, mode=mode)
    outputs, verdicts = case.settings["output"], []
    for index, name in enumerate(case.settings["variables"]):
        samples = found[:, :, index]
        if f"ln({name})-mean" in outputs:
            name, samples = f"ln({name})", np.log(samples, out=np.zeros_like(samples), where=samples > 0)
        if f"{name}-mean" in outputs:
            mean, sd = case.expected[f"{name}-mean"].to_numpy(), np.asarray(case.expected.get(f"{name}-sd", 0))
            verdicts.append(_has_mean(samples, mean, sd))
            if f"{name}-sd" in outputs:
                verdicts.append(_has_mean((samples - mean[:, None]) ** 2, sd**2, 2**0.5 * sd**2))
    return all(verdicts)


def _by_roadrunner(file: Path, rtol: float) -> pd.DataFrame:
    import roadrunner

    try:
        runner = roadrunner.RoadRunner(str(file))
        runner.integrator.relative_tolerance, runner.integrator.maximum_num_steps = rtol, 1_000_000
        species, parameters = runner.model.getFloatingSpeciesIds(), runner.model.getGlobalParameterIds()
        ruled = [name for name in runner.getRateRuleIds() if name in parameters]
        if not species + ruled:
            raise NotJudged("nothing in it moves")
        rows = runner.simulate(TIMES[0], TIMES[-1], len(TIMES), species + ruled)
    except RuntimeError:
        raise NotJudged("roadrunner cannot run it") from None
    return pd.DataFrame(np.array(rows), columns=[*(f"{name}.amount" for name in species), *ruled])


def biomodels(file: Path, engine: str) -> bool:
    """At default settings, wherever roadrunner's own answer does not depend on its tolerance."""
    usual, careful = (_by_roadrunner(file, rtol) for rtol in (1e-6, 1e-10))
    sizes = careful.abs().max()
    allowed = SHARE * (sizes + 1e-6 * sizes.max())
    if not ((usual - careful).abs() <= allowed / 10).all(axis=None):
        raise NotJudged("roadrunner's answer depends on its tolerance")
    found = values_of(file, list(careful), TIMES, engine)[:, 0]
    return bool(((careful - found).abs() <= allowed).all(axis=None))


def outcomes(suite: str, paths: Iterable[Path], engine: str) -> Iterator[tuple[Path, str, str]]:
    for path in paths:
        try:
            yield path, "right" if SUITES[suite](path, engine) else "wrong", ""
        except NotJudged as reason:
            yield path, "not judged", str(reason)
        except sbmlabm.Error as error:
            yield path, "refused", str(error)


SUITES = {suite.__name__: suite for suite in (semantic, stochastic, biomodels)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--engine", default="compiled", choices=["compiled", "roadrunner"])
    parser.add_argument("--only", default="*", metavar="PATTERN", help="of the cases' names, such as '009*'")
    options = parser.parse_args()
    paths = sorted(options.folder.glob(options.only))
    paths = [path for path in paths if (path.suffix == ".xml" if options.suite == "biomodels" else path.name.isdigit())]
    if not paths:
        parser.error(f"{options.folder} holds no such cases")
    counts = dict.fromkeys(("right", "wrong", "refused", "not judged"), 0)
    warnings.simplefilter("ignore")  # many of the models lack initial values
    for path, outcome, detail in outcomes(options.suite, paths, options.engine):
        counts[outcome] += 1
        if outcome != "right":
            print(f"{path.stem}: {outcome}. {detail}", flush=True)
    share = counts["right"] / max(len(paths) - counts["not judged"], 1)
    print(f"{share:.1%} right:", ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()))
    return int(counts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
