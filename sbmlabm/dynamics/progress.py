"""Ends a path that no longer gets anywhere in time."""

from sbmlabm.native.basics import elapsed, fail
from sbmlabm.native.primitives import inlined
from sbmlabm.native.workspace import Fault, Run

_CRAWL_BELOW, LONGEST_CRAWL = 1e-9, 1_000_000  # a share of the time so far; segments


@inlined
def note_progress(run: Run, start: float, end: float) -> None:
    run.crawl = run.crawl + 1 if end - start < _CRAWL_BELOW * elapsed(run, start) else 0
    if run.crawl > LONGEST_CRAWL:
        fail(run, Fault.CRAWLING.value, end - start, LONGEST_CRAWL)
