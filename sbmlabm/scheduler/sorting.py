"""Heapsort, of a buffer's rows by their first word."""

from sbmlabm.native.basics import row_at, spend
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Buffer
from sbmlabm.native.workspace import Run


@inlined
def _key(buffer: Buffer, index: int) -> float:
    return row_at(buffer, index)[0]


@inlined
def _swap(buffer: Buffer, first: int, second: int) -> None:
    a, b = row_at(buffer, first), row_at(buffer, second)
    for i in range(buffer.width):
        a[i], b[i] = b[i], a[i]


@native
def _sift(buffer: Buffer, parent: int, end: int) -> None:
    while 2 * parent + 1 < end:
        child = 2 * parent + 1
        child += int(child + 1 < end and _key(buffer, child + 1) > _key(buffer, child))
        if _key(buffer, parent) > _key(buffer, child):
            return
        _swap(buffer, parent, child)
        parent = child


@native
def sort_rows(run: Run, buffer: Buffer) -> None:
    in_order = 1
    while in_order < buffer.count and _key(buffer, in_order - 1) <= _key(buffer, in_order):
        in_order += 1
    if in_order >= buffer.count:
        return
    for parent in range(buffer.count // 2 - 1, -1, -1):
        _sift(buffer, parent, buffer.count)
    for end in range(buffer.count - 1, 0, -1):
        _swap(buffer, 0, end)
        _sift(buffer, 0, end)
        spend(run, 1)
