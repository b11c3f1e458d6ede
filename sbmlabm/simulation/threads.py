"""The threads among which one run shares out work that releases the interpreter's lock."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
_LEAST_ROWS = 1 << 15  # that are worth waking a thread
_MOST_SORTERS = 8  # since each reads all the keys


class Threads(ThreadPoolExecutor):
    def __init__(self, count: int) -> None:
        super().__init__(count, thread_name_prefix="sbmlabm")
        self.count = count

    def each(self, function: Callable[[T], Any], items: Iterable[T]) -> None:
        """Returns only when no call is under way, even on Ctrl-C, since the calls work on memory that is then freed."""
        tasks = list(items)
        if self.count == 1 or len(tasks) == 1:
            for item in tasks:
                function(item)
            return
        futures: list[Future[Any]] = []
        try:
            futures += (self.submit(function, item) for item in tasks)
            for future in futures:
                future.result()
        except BaseException:
            self.shutdown(cancel_futures=True)
            raise

    def slices(self, rows: int) -> list[slice]:
        size = max(_LEAST_ROWS, -(-rows // (4 * self.count)))
        return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]

    def joined(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """End to end. A single one is not copied."""
        if len(arrays) == 1:
            return arrays[0]
        ends = np.cumsum([len(array) for array in arrays])
        whole = np.empty((ends[-1], *arrays[0].shape[1:]), arrays[0].dtype)
        self.each(lambda pair: np.copyto(*pair), zip(np.split(whole, ends[:-1]), arrays, strict=True))
        return whole

    def argsort(self, keys: np.ndarray) -> np.ndarray:
        """Not stable. Each thread sorts the keys between two quantiles of a sample."""
        if self.count == 1 or len(keys) < 4 * _LEAST_ROWS:
            return np.argsort(keys)
        shares = np.linspace(0, 1, min(self.count, _MOST_SORTERS) + 1)[1:-1]
        bounds = [keys.min(), *np.quantile(keys[:: len(keys) // 1000], shares, method="lower"), np.inf]
        order = np.empty(len(keys), np.intp)

        def sort_between(low: Any, high: Any) -> None:
            below = keys < low
            places, start = np.flatnonzero((keys < high) ^ below), np.count_nonzero(below)
            places.take(np.argsort(keys.take(places)), out=order[start : start + len(places)], mode="clip")

        self.each(lambda pair: sort_between(*pair), pairwise(bounds))
        return order
