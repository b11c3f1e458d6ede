"""The commands and their options."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer
from typer import Argument, Option

import sbmlabm
from sbmlabm.cli import shipped
from sbmlabm.errors import Error

FAILED, INTERRUPTED = 1, 130
SUMMARY_ROWS = 10**6

# With no markup, brackets in a user's text stay as they are.
app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True, add_completion=False)

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file, or the folder of a result to run again.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Set a parameter or Type.id.")]
Engine = Annotated[str | None, Option(metavar="NAME", help="auto, compiled or roadrunner, for all types.")]
ContinueFrom = Annotated[Path | None, Option(metavar="FOLDER", help="Go on from the end of each run of this result.")]


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except (Error, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(FAILED) from None
    except KeyboardInterrupt as interrupt:
        typer.echo(str(interrupt) or "Interrupted.", err=True)
        raise typer.Exit(INTERRUPTED) from None


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"sbmlabm {sbmlabm.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Exact stochastic simulation of populations of agents that each run an SBML model."""


@app.command()
@_without_traceback()
def run(
    path: ModelFile,
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="Where the result goes.")],
    settings: Settings = None,
    sweep: Annotated[
        list[str] | None, Option(metavar="NAME=V1,V2|FILE", help="Add a name to the sweep, or replace it by a table.")
    ] = None,
    until: Annotated[float | None, Option(metavar="T", help="The time at which runs end.")] = None,
    continue_from: ContinueFrom = None,
    seed: Annotated[int | None, Option(metavar="N", help="The root seed.")] = None,
    replicates: Annotated[int | None, Option(metavar="N", help="Runs for each point of the sweep.")] = None,
    paired: Annotated[bool | None, Option(help="Give a replicate the same seed at every point.")] = None,
    engine: Engine = None,
    workers: Annotated[int | None, Option(metavar="N", help="The most cores to use; by default all.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the job in the folder, from where it stopped.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the result in the folder.")] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress and no summary.")] = False,
) -> None:
    """Run a model and store the result."""
    parameters, (table, swept) = _parameters(settings), _table_and_lists(sweep or [])
    if both := sorted(parameters.keys() & swept.keys()):
        raise Error(f"--set and --sweep both give {both[0]!r}. Leave one out.")
    start, model = monotonic(), sbmlabm.load(path)
    result = model.simulate(
        until=until,
        continue_from=continue_from,
        seed=seed,
        replicates=replicates,
        parameters=parameters,
        paired=paired,
        sweep=_sweep_to_add_to(model, table, continue_from) | swept if sweep else None,
        engine=engine,
        workers=workers,
        scheduler=scheduler,
        out=out,
        resume=resume,
        overwrite=overwrite,
        progress=not quiet,
    )
    if not quiet:
        typer.echo(f"{_summary(result, out)}\nStored in {out}, after {monotonic() - start:.1f} s.")


@app.command()
@_without_traceback()
def check(
    path: ModelFile,
    settings: Settings = None,
    engine: Engine = None,
    continue_from: ContinueFrom = None,
    variables: Annotated[bool, Option("--variables", help="List every variable and what division does to it.")] = False,
) -> None:
    """Validate a model, and explain how it will be simulated."""
    model, parameters = sbmlabm.load(path), _parameters(settings)
    typer.echo(model.check(parameters=parameters, engine=engine, variables=variables, continue_from=continue_from))


@app.command()
@_without_traceback()
def init(
    cell_model: Annotated[Path, Argument(metavar="CELL_MODEL", help="An SBML, Antimony or COMBINE file.")],
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="Write this new file instead.")] = None,
) -> None:
    """Print a model file that runs, built around a cell model."""
    from sbmlabm.cli.starter import model_file

    if out is not None and out.exists():
        raise Error(f"{out} exists already. Choose another name.")
    content = model_file(cell_model, None if out is None else out.parent).encode()
    if out is None:
        typer.echo(content, nl=False)
    else:
        out.write_bytes(content)
        typer.echo(f"Wrote {out}. Run it with: sbmlabm run {out} --out result")


@app.command()
@_without_traceback()
def report(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A stored result.")],
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="By default FOLDER/report.html.")] = None,
) -> None:
    """Write one self-contained HTML page of plots."""
    from sbmlabm.results.report import write_report
    from sbmlabm.results.storage.layout import REPORT

    page = out or folder / REPORT
    write_report(sbmlabm.open(folder), page)
    typer.echo(f"Wrote {page}.")


@app.command()
@_without_traceback()
def examples(folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the copies go.")]) -> None:
    """Copy the examples and the JSON Schemas into a folder."""
    typer.echo(f"Wrote {' and '.join(map(str, shipped.copy_to(folder)))}.")


def _summary(result: "sbmlabm.Result", folder: Path) -> str:
    """The full summary reads all the counts, which a large job may have no memory for."""
    from sbmlabm.results.display import headline
    from sbmlabm.results.storage.reading import count_rows

    return result.summary() if count_rows(folder.expanduser() / "counts") <= SUMMARY_ROWS else headline(result)


def _sweep_to_add_to(model: "sbmlabm.Model", table: str | None, source: Path | None) -> dict[str, list[float]]:
    from sbmlabm.batch.continuing.sources import is_for_continuing
    from sbmlabm.results.storage.manifests import read_manifest

    if table:
        return model.spec.changed(sweep=table).sweep
    applies = source is None or is_for_continuing(model.spec, read_manifest(source.expanduser()))
    return model.spec.sweep if applies else {}


def _table_and_lists(settings: list[str]) -> tuple[str | None, dict[str, list[float]]]:
    tables = [text for text in settings if os.path.isfile(text) or ("=" not in text and "." in text)]
    if len(tables) > 1:
        raise Error(f"--sweep takes one table, but got {tables[0]!r} and {tables[1]!r}.")
    return next(iter(tables), None), _lists("--sweep", [text for text in settings if text not in tables])


def _lists(option: str, settings: list[str] | None) -> dict[str, list[float]]:
    lists: dict[str, list[float]] = {}
    for setting in settings or []:
        name, _, text = (part.strip() for part in setting.partition("="))
        if name in lists:
            raise Error(f"{option} gives {name!r} twice.")
        if re.search(r",0[0-9]", text):
            raise Error(f"In {option} {setting}, commas separate the values. Write numbers such as 1000 and 0.05.")
        try:
            lists[name] = [float(value) for value in text.split(",")]
        except ValueError:
            example = "rate=0.5" if option == "--set" else "rate=0.5,1,2"
            raise Error(f"{option} takes a name and numbers, as in {option} {example}, but got {setting!r}.") from None
    return lists


def _parameters(settings: list[str] | None) -> dict[str, float]:
    lists = _lists("--set", settings)
    for name, values in lists.items():
        if len(values) > 1:
            raise Error(f"--set gives {name!r} several values. Write decimals with a point, or use --sweep.")
    return {name: values[0] for name, values in lists.items()}
