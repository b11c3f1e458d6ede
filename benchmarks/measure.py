"""What the benchmarks share: clocks, fresh processes, the command line and the verdict."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

import sbmlabm

HERE = Path(__file__).resolve().parent
MODELS, EXAMPLES = HERE / "models", HERE.parent / "examples"
LONG = 1.5  # seconds of work that are timed only once
BRIEF = 0.2  # seconds within which cold caches and the clock's grain still show
INSTANT = 1e-9  # a run this short is all set-up


class Finding(NamedTuple):
    text: str
    target: str | None = None
    met: bool = True


class Options(argparse.Namespace):
    scale: float
    scratch: Path

    def scaled(self, size: float) -> int:
        return max(1, round(size * self.scale))


Findings = Iterator[Finding]


def at_most(limit: float, value: float, text: str) -> Finding:
    return Finding(text, f"at most {limit:g}", value <= limit)


def at_least(limit: float, value: float, text: str) -> Finding:
    return Finding(text, f"at least {limit:g}", value >= limit)


def cpu_clock() -> float:
    """Counts this process and its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def once(work: Callable[[], Any], clock: Callable[[], float] = cpu_clock) -> tuple[float, Any]:
    """The seconds that the work takes, and what it returns."""
    start = clock()
    value = work()
    return clock() - start, value


def timed(work: Callable[[], Any], clock: Callable[[], float] = cpu_clock) -> tuple[float, Any]:
    """Like `once`, but short work gets the best of two tries, and brief work of as many as fit in `BRIEF`."""
    first, value = once(work, clock)
    if first > LONG:
        return first, value
    tries = [once(work, clock)[0]]
    while sum(tries) < BRIEF:
        tries.append(once(work, clock)[0])
    return min(first, *tries), value


def simulate(model: sbmlabm.Model, **options: Any) -> sbmlabm.Result:
    options = {"seed": 1, "workers": 1, "progress": False} | options
    return model.simulate(**options)


def timed_run(model: sbmlabm.Model, **options: Any) -> tuple[float, sbmlabm.Result]:
    """Times a simulation on one worker, after the model is compiled."""
    model.check(parameters=options.get("parameters"), engine=options.get("engine"))
    return timed(lambda: simulate(model, **options))


def output_of(*command: object, **variables: str) -> str:
    # Users' Python keeps its bytecode, without which every start would be a first one.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return subprocess.check_output([str(word) for word in command], env=environment | variables, text=True)


def command_line(*words: object, **variables: str) -> str:
    return output_of(sys.executable, "-m", "sbmlabm", *words, **variables)


def run_command(path: Path, out: Path, *words: object, **variables: str) -> str:
    return command_line("run", path, "--out", out, "--overwrite", "--quiet", "--workers", 1, *words, **variables)


_PEAK = """
import json, resource, sys, sbmlabm
sbmlabm.load(sys.argv[1]).simulate(seed=1, workers=1, progress=False, **json.loads(sys.argv[2]))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
"""


def peak_megabytes(path: Path, **options: Any) -> float:
    """The most memory that a simulation holds, in a process of its own, since a peak cannot be reset."""
    # Through a shell, since on Linux a child starts with its parent's peak.
    return float(output_of("sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", _PEAK, path, json.dumps(options)))


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def speed_verdicts(ratios: Sequence[float], peer: str, mean: float, least: float) -> Findings:
    found = statistics.geometric_mean(ratios)
    yield at_least(mean, found, f"geometric mean: {found:.2f}x the speed of {peer}")
    yield at_least(least, min(ratios), f"least: {min(ratios):.2f}x")


def main(parser: argparse.ArgumentParser, *parts: Callable[[Options], Findings]) -> None:
    """Runs the parts named on the command line, or all, and exits with 1 if a target is missed."""
    by_name = {part.__name__: part for part in parts}
    parser.add_argument("names", nargs="*", metavar="PART", help=", ".join(by_name))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the work; the targets are meant for 1")
    options = parser.parse_args(namespace=Options())
    if unknown := [name for name in options.names if name not in by_name]:
        parser.error(f"no part {', '.join(unknown)}: choose from {', '.join(by_name)}")
    judged = []
    sbmlabm.Model(agents={"A": {}}).simulate(until=1)  # so that no part times the one-time compile
    # The idle threads of a BLAS spin, which would count as a peer's work.
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        options.scratch = Path(scratch)
        for name in options.names or by_name:
            print(name)
            for finding in by_name[name](options):
                verdict = f"  [{finding.target}: {'met' if finding.met else 'MISSED'}]" if finding.target else ""
                print(f"  {finding.text}{verdict}", flush=True)
                judged += [(name, finding.met)] if finding.target else []
    if missed := dict.fromkeys(name for name, met in judged if not met):
        print(f"Missed: {', '.join(missed)}")
    elif judged:
        print("All targets met.")
    sys.exit(bool(missed))
