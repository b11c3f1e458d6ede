"""No exception from a signal's handler is lost, and none is kept waiting by the compiler."""

import signal
import threading
from contextlib import contextmanager

import pytest
from batch.jobs import assert_same
from llvmlite import binding as llvm

import sbmlabm
from sbmlabm.batch import progress


class Alarm(Exception):
    pass


def sound(number, frame):
    raise Alarm


@contextmanager
def handled(number, handler):
    earlier = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, earlier)


def ticking(rate=1e3, do=None):
    tick = {"rule": "Cell(c) -> c", "rate": rate} | ({"do": do} if do else {})
    return sbmlabm.Model(agents={"Cell": {"traits": {"n": 0}}}, interactions={"tick": tick}, initial=[{"type": "Cell"}])


def count(c):
    c.n += 1


@pytest.mark.parametrize("model", [ticking(), ticking(do=count), ticking(rate=lambda c: 1e3)])
def test_a_timers_exception_always_ends_an_endless_run(model):
    model.simulate(until=0.1)
    with handled(signal.SIGVTALRM, sound):
        for attempt in range(25):
            with pytest.raises(Alarm):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.003 + attempt / 5000)
                model.simulate(until=1e12, workers=1)
    assert_same(model.simulate(until=1, seed=1), model.simulate(until=1, seed=1))


def test_a_timers_exception_inside_a_finalizer_ends_the_run():
    class Litter:
        def __del__(self):
            signal.raise_signal(signal.SIGVTALRM)

    def drop_litter(c):
        c.n += 1
        if c.n == 50:
            Litter()

    with handled(signal.SIGVTALRM, sound), pytest.raises(Alarm):
        ticking(do=drop_litter).simulate(until=1, workers=1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_users_own_handler_is_called_and_its_exception_waits_for_a_checkpoint(number, tmp_path, monkeypatch):
    calls = []

    def stop_at_the_second(*given):
        calls.append(given[0])
        if len(calls) == 2:
            raise Alarm

    monkeypatch.setattr(progress.Meter, "show", lambda *_: len(calls) < 2 and signal.raise_signal(number))
    with handled(number, stop_at_the_second):
        with pytest.raises(Alarm):
            ticking().simulate(until=1e12, out=tmp_path, workers=1)
        assert signal.getsignal(number) is stop_at_the_second
    assert calls == [number, number]
    assert list(tmp_path.rglob("0.state"))


@pytest.mark.parametrize("compiled_before", [0, 1])
def test_ctrl_c_does_not_wait_for_the_compiler(compiled_before, monkeypatch):
    """Values of another sign need a second compilation, once the job is under way."""
    model = sbmlabm.Model(parameters={"k": 1}, agents={"Cell": {"traits": {"x": "k"}}}, sweep={"k": [-1, 1]})
    if compiled_before:
        model.simulate(until=1, sweep={"k": [-1]})
    may_end, ended = threading.Event(), threading.Event()

    def compile_for_long(machine, module):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        may_end.wait(60)
        ended.set()

    monkeypatch.setattr(llvm.TargetMachine, "emit_object", compile_for_long)
    with pytest.raises(KeyboardInterrupt):
        model.simulate(until=1, workers=1)
    assert not ended.is_set()
    may_end.set()
