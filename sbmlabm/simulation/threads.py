"""The threads among which one run shares out work that releases the interpreter's lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
LEAST_ROWS = 1 << 15  # that are worth waking a thread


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
        size = max(LEAST_ROWS, -(-rows // (4 * self.count)))
        return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
