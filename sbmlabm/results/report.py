"""One self-contained HTML page about a result."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from sbmlabm.errors import Error
from sbmlabm.results.display import as_html, html_table
from sbmlabm.results.extras import require
from sbmlabm.results.lineage.genealogy import genealogy_of, members
from sbmlabm.results.plots.axes import tidy
from sbmlabm.results.plots.panels import fit_to_panels, varied_names
from sbmlabm.results.plots.plotter import Plotter
from sbmlabm.results.plots.samples import values_in
from sbmlabm.results.plots.space.frames import media_of
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import IncompleteWarning, first_run, select_runs
from sbmlabm.results.storage.layout import REPORT_MARK
from sbmlabm.results.tables import NotRecordedError

Plots = Iterator[tuple[str, Callable[..., Any]]]  # a caption, and a call that takes `ax`

_PLOTS_PER_SECTION = 12
_FIGURE_SIZE = (4.6, 3.1)
_GRAPH_FIRINGS = 300  # a larger graph cannot be read at this size
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; }
body { max-width: 76em; margin: auto; padding: 1.5em }
h2 { margin-top: 1.6em; border-bottom: 1px solid #ddd }
table { border-collapse: collapse; margin: 0.8em 0; display: block; overflow-x: auto }
th, td { padding: 0.15em 1.2em 0.15em 0; border-bottom: 1px solid #eee }
pre { white-space: pre-wrap; overflow-wrap: anywhere }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(24em, 100%), 1fr)); gap: 1.2em }
figure { margin: 0 }
figcaption { font-weight: 600; overflow-wrap: anywhere }
img { width: 100% }
"""


def _counts(result: ResultTables) -> Plots:
    if 1 < len(result.types) <= 6 and not result.manifest.swept:
        yield "All types", Plotter(result).counts
    counts = result.counts
    for column in [name for name in values_in(result, counts) if counts[name].nunique() > 1] or result.types[:1]:
        yield column, partial(Plotter(result).counts, column)


def _maps(result: ResultTables) -> Plots:
    placed = {*result.final, *result.states} - media_of(result)
    if not result.manifest.model.get("space") or not placed or len(result.failed) == len(result.runs):
        return
    yield "Types", Plotter(result).space
    if result.has_lineage:
        yield "Founders", partial(Plotter(result).space, "founder", field=False)
    for name, _ in _states(result):
        yield name, partial(Plotter(result).space, name)


def _responses(result: ResultTables) -> Plots:
    if not result.manifest.swept:
        return
    counts, ends = result.counts, ["end_time"] * (result.runs["end_time"].nunique() > 1)
    for name in varied_names(select_runs(result))[:1]:
        for value in [column for column in values_in(result, counts) if counts[column].nunique() > 1] + ends:
            yield f"{value} against {name}", partial(Plotter(result).sweep, value, name)


def _means(result: ResultTables) -> Plots:
    for agent_type, states in result.states.items():
        for name in values_in(result, states):
            yield f"{agent_type}.{name}", partial(Plotter(result).mean, agent_type, name)


def _states(result: ResultTables) -> Plots:
    for agent_type in result.types:
        recorded = values_in(result, result.states[agent_type]) if agent_type in result.states else []
        final = result.final[agent_type] if agent_type in result.final else pd.DataFrame()
        varying = [
            name for name in values_in(result, final) if name not in recorded and final[name].min() < final[name].max()
        ]
        for name in recorded + varying:
            yield f"{agent_type}.{name}", partial(Plotter(result).states, agent_type, name)


def _events(result: ResultTables) -> Plots:
    for interaction, events in result.events.items():
        inputs, outputs = members(result, interaction)
        for name in [name for name in values_in(result, events) if name not in ("firing", *inputs, *outputs)]:
            yield f"{interaction}: {name}", partial(Plotter(result).events, interaction, name)


def _followed(result: ResultTables) -> list[tuple[str, str]]:
    groups = (result.trajectories, result.states)
    return list(
        dict.fromkeys(
            (agent_type, name)
            for group in groups
            for agent_type in group
            for name in values_in(result, group[agent_type])
        )
    )


def _paths(result: ResultTables) -> Plots:
    for agent_type, name in _followed(result):
        yield f"{agent_type}.{name}", partial(Plotter(result).trajectories, agent_type, name)


def _lineage(result: ResultTables) -> Plots:
    if not result.has_lineage:
        return
    run = first_run(result, None)
    genealogy = genealogy_of(result, run)
    if 0 < sum(len(run.rows(events)) for events in result.events.values()) <= _GRAPH_FIRINGS:
        yield "Interaction graph", Plotter(result).graph
    if (genealogy.parent >= 0).any():
        yield "Tree", Plotter(result).tree
        shown = set(result.types) - set(genealogy.unrelated_types())
        present = set(genealogy.agents["type"].unique())
        for name in dict.fromkeys(name for agent_type, name in _followed(result) if agent_type in shown & present):
            yield f"Tree coloured by {name}", partial(Plotter(result).tree, name)


_SECTIONS = {
    "Counts and totals": _counts,
    "Space at the end": _maps,
    "Across the sweep": _responses,
    "Means over agents": _means,
    "States at the end": _states,
    "Values at firings": _events,
    "Paths": _paths,
    "Lineage": _lineage,
}


def _figure(caption: str, plot: Callable[..., Any]) -> str:
    figure, picture = require("matplotlib.figure").Figure(figsize=_FIGURE_SIZE, layout="constrained"), io.BytesIO()
    fit_to_panels(plot(ax=tidy(figure.add_subplot())))
    figure.savefig(picture, format="png", dpi=170)
    image = f'<img alt="{escape(caption)}" src="data:image/png;base64,{b64encode(picture.getvalue()).decode()}">'
    return f"<figure><figcaption>{escape(caption)}</figcaption>{image}</figure>"


def _section(title: str, plots: Plots) -> str:
    figures, left_out = list[str](), []
    for caption, plot in plots:
        if len(figures) == _PLOTS_PER_SECTION:
            left_out.append(caption)
            continue
        try:
            figures.append(_figure(caption, plot))
        except NotRecordedError:  # the end need not be among `record.times`
            left_out.append(f"{caption} (not recorded at that time)")
    if not (figures or left_out):
        return ""
    rest = f"<p>Not drawn: {escape(', '.join(left_out))}</p>" if left_out else ""
    return f'<h2>{title}</h2><div class="plots">{"".join(figures)}</div>{rest}'


def _origin(result: ResultTables) -> str:
    manifest, text, yaml = result.manifest, io.StringIO(), YAML()
    yaml.dump(manifest.model, text)
    tables: dict[str, dict] = {"replaced value": manifest.parameters, "version": manifest.versions}
    listed = [pd.DataFrame(values.items(), columns=["name", heading]) for heading, values in tables.items() if values]
    model = f"<details><summary>The model as it ran</summary><pre>{escape(text.getvalue())}</pre></details>"
    return f"<h2>Origin</h2>{model}{''.join(map(html_table, listed))}"


def write_report(result: ResultTables, path: str | PathLike[str]) -> Path:
    """Writes a page of plots that needs no other file and no network."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise Error(f"A report is a web page, so give it a name that ends in .html, not {path.name!r}.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", IncompleteWarning)  # the page and each plot say so
        sections = [_section(title, plots(result)) for title, plots in _SECTIONS.items() if len(result.runs)]
    page = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">{REPORT_MARK}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>sbmlabm: {escape(", ".join(result.types))}</title><style>{_STYLE}</style></head>
<body><h1>Simulation of {escape(", ".join(result.types))}</h1>
{as_html(result)}{"".join(sections)}{_origin(result)}
</body></html>
"""
    path.write_text(page, encoding="utf-8")
    return path
