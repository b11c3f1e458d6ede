"""A model at a glance, for notebooks."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from sbmlabm.batch.loaded import LoadedModel
from sbmlabm.results.display import html_table
from sbmlabm.spec import Interaction
from sbmlabm.spec.interactions import TRIGGERS


def as_html(loaded: LoadedModel, parameters: Mapping[str, float]) -> str:
    spec = loaded.spec
    types = [
        (name, spec.agents[name].mode, len(own.reactions), len(own.rate_rules), len(own.events))
        for name, own in loaded.equations.items()
    ]
    interactions = [(name, own.rule, _trigger(own)) for name, own in spec.interactions.items()]
    values = {**spec.parameters, **parameters, **spec.sweep}
    return (
        _table(("type", "mode", "reactions", "rate rules", "events"), types)
        + _table(("interaction", "rule", "trigger"), interactions)
        + _table(("parameter", "value"), [(name, reprlib.repr(value)) for name, value in values.items()])
    )


def _trigger(interaction: Interaction) -> str:
    key = next(key for key in TRIGGERS if getattr(interaction, key) is not None)
    value = getattr(interaction, key)
    return f"{key}: {'a Python function' if callable(value) else value}"


def _table(heads: Sequence[str], rows: Sequence[Iterable[object]]) -> str:
    return html_table(pd.DataFrame(rows, columns=heads, dtype=object)) if rows else ""
