"""Loads models into roadrunner so that its global settings neither reach them nor are changed."""

import threading
from functools import partial
from typing import Any

import roadrunner
from roadrunner import Logger

from sbmlabm.errors import Error, ModelError
from sbmlabm.waiting import interruptibly

_OPTIONS = roadrunner.LoadSBMLOptions


class _Quiet:
    """Keeps roadrunner from logging failures that we deal with. It has one log level, for all threads."""

    def __init__(self) -> None:
        self._lock, self._depth, self._level = threading.Lock(), 0, 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._depth:
                self._level = Logger.getLevel()
                Logger.setLevel(Logger.LOG_FATAL)
            self._depth += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                Logger.setLevel(self._level)


quiet = _Quiet()


def load(text: str, kind: type = roadrunner.RoadRunner, features: int = 0) -> Any:
    """An instance of the model, with none of the options that `Config` would supply, but those `features`."""
    try:
        runner = kind()
    except RuntimeError as error:  # it cannot read back most whole numbers that were set from Python
        raise Error(
            f"roadrunner cannot start: {reason(error)} Has a number in `roadrunner.Config` been set? "
            "`Config.resetToDefaults()` undoes that."
        ) from None
    options = _OPTIONS()
    options.modelGeneratorOpt, options.loadFlags = features | _OPTIONS.LLVM_SYMBOL_CACHE, 0
    if "piecewise" in text:  # a model from its cache does not stop at their switches, and so takes other steps
        options.modelGeneratorOpt |= _OPTIONS.RECOMPILE
    options.setLLVMBackend(_OPTIONS.LLJIT)
    options.setLLJitOptimizationLevel(_OPTIONS.NONE)
    try:
        with quiet:
            interruptibly(partial(runner._load, text, options))  # `load` warns of ids that name its methods too
    except RuntimeError as error:
        raise ModelError(f"roadrunner cannot load the model: {reason(error)}") from None
    return runner


def reason(error: RuntimeError) -> str:
    """roadrunner's message, without the place in its own source."""
    return " ".join(str(error).partition(", at ")[0].partition("; In ")[0].split()).rstrip(".") + "."
