"""The threads among which one run shares out work that releases the interpreter's lock."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
_LEAST_ROWS = 1 << 15  # that are worth waking a thread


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
        """Not stable."""
        return np.argsort(keys)
