"""A result in a few lines of text, and as HTML."""

from collections.abc import Iterable
from html import escape

import numpy as np
import pandas as pd

from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import counted, finished_runs, shortfall
from sbmlabm.results.tables import entries

_ERRORS_SHOWN = 3
_ROWS_SHOWN = 20
_ALARM = "border-left: 4px solid #b2182b; padding: 0.1em 0.8em; margin: 0.6em 0; background: rgba(178, 24, 43, 0.08)"
_STOPS = {"until": "reached the end", "stop_when": "met stop_when", "max_agents": "reached max_agents"}


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _range(values: pd.Series) -> str:
    low, high = _number(values.min()), _number(values.max())
    return low if low == high else f"{low} to {high}"


def headline(result: ResultTables) -> str:
    state = counted(len(result.runs), "run") if result.complete else f"INCOMPLETE: {shortfall(result)}"
    return f"{state}, seed {result.manifest.seed}"


def _endings(result: ResultTables) -> list[str]:
    return [
        f"{counted(len(runs), 'run')} {_STOPS.get(str(reason), reason)} at time {_range(runs['end_time'])}"
        for reason, runs in finished_runs(result).groupby("stopped", observed=True)
    ]


def _errors(result: ResultTables) -> list[str]:
    failed = result.failed
    lines = failed["error"].head(_ERRORS_SHOWN).tolist()
    return lines + [f"... and {len(failed) - _ERRORS_SHOWN:,} more in result.failed"] * (len(failed) > _ERRORS_SHOWN)


def _last_counts(result: ResultTables) -> tuple[str, pd.DataFrame]:
    """A caption, and each type's count as last recorded in the finished runs, in a row for each point of a sweep."""
    swept, last = result.manifest.swept, result.counts.drop_duplicates("run", keep="last").set_index("run")
    runs = finished_runs(result)
    runs = runs[runs["run"].isin(last.index)]
    if runs.empty:
        return "", pd.DataFrame()
    last = last.loc[runs["run"]]
    points = last[result.types].groupby([runs[name].to_numpy() for name in swept] or np.zeros(len(last)))
    shown = points.size().index[:_ROWS_SHOWN]
    mean, low, high = (points.agg(how).loc[shown].map(_number) for how in ("mean", "min", "max"))
    table = mean.where(low == high, mean + " (" + low + " to " + high + ")")
    if swept:
        values = shown.to_frame().set_axis(swept, axis=1).map("{:.12g}".format)
        table = pd.concat([values, points.size().loc[shown].rename("runs"), table], axis=1)
    at_end = np.array_equal(last["time"], runs["end_time"])
    caption = "Counts at the end" if at_end else f"Counts as last recorded, at time {_range(last['time'])}"
    caption += ", mean (range)" * bool((points.size() > 1).any())
    caption += ", finished runs only" * (not result.complete)
    return caption + f", first {_ROWS_SHOWN} of {points.ngroups:,} points" * (points.ngroups > _ROWS_SHOWN), table


def _contents(result: ResultTables) -> pd.DataFrame:
    """Read from the model, so that showing a stored result does not load its tables."""
    record = result.manifest.model.get("record", {})
    rows = [("runs", "seeds, swept values, end times"), ("counts", ", ".join(entries(result.counts)))]
    for key in ("states", "final", "events", "trajectories"):
        for name in getattr(result, key):
            listed = ["the whole state"] if key == "final" else record.get(key, {}).get(name)
            rows.append((f"{key}[{name!r}]", ", ".join(listed or ["participants"])))
    return pd.DataFrame(rows + [("agents", "the lineage")] * result.has_lineage, columns=["table", "holds"])


def summary(result: ResultTables) -> str:
    lines = [headline(result), *_errors(result), *_endings(result)]
    caption, counts = _last_counts(result)
    if len(counts):
        spaced = ("  " + counts.astype(str)).add_prefix("  ")
        lines += [f"{caption}:", spaced.to_string(index=False)]
    return "\n".join([*lines, f"Tables: {', '.join(_contents(result)['table'])}"])


def html_table(table: pd.DataFrame) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        texts = (escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{text}</{tag}>' for text in texts) + "</tr>"

    body = "".join(row("td", cells) for cells in table.to_numpy())
    return f"<table><thead>{row('th', table.columns)}</thead><tbody>{body}</tbody></table>"


def as_html(result: ResultTables) -> str:
    top = f"<p><strong>Result</strong>: {escape(headline(result))}</p>"
    top += "".join(f'<pre style="white-space: pre-wrap">{escape(error)}</pre>' for error in _errors(result))
    parts = [top if result.complete else f'<div role="alert" style="{_ALARM}">{top}</div>']
    parts += [f"<p>{escape(ending)}.</p>" for ending in _endings(result)]
    caption, counts = _last_counts(result)
    if len(counts):
        parts += [f"<p>{escape(caption)}:</p>", html_table(counts)]
    # The classes keep Jupyter from reading users' dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}{html_table(_contents(result))}</div>'
