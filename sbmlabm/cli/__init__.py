"""The command line, which is thin over the Python API."""

import gc
import signal
import sys
import warnings


def main() -> None:
    gc.set_threshold(500_000)  # imports are most of a short command, and what they make is no garbage
    from sbmlabm.cli.commands import app

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cluster's time limit then stops a job as Ctrl-C does
    warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
    try:
        app(prog_name="sbmlabm")
    finally:
        gc.freeze()  # nor is it worth searching at the exit
