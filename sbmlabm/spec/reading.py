"""A validated model from a file or from Python."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.files import as_text, format_suffix, open_file, read_content
from sbmlabm.spec.faults import ModelFile
from sbmlabm.spec.model import ModelSpec
from sbmlabm.spec.yamlfile import read_yaml


def build_model(keys: Mapping[str, Any]) -> ModelSpec:
    """The model that has these keys. Paths are relative to the working folder."""
    return ModelSpec.from_keys(keys, ModelFile())


def read_model(path: str | os.PathLike[str]) -> ModelSpec:
    """The model in a YAML file. Paths are relative to that file."""
    path = Path(os.path.expanduser(path))
    with open_file(path) as file, ModelFile(str(path)).blame():
        if format_suffix(path) in (".xml", ".sbml", ".ant", ".omex"):
            raise ModelError(f"This is a cell model. `sbmlabm init {path.name}` prints a model file built around it.")
        text = as_text(read_content(file, limits.FILE_BYTES))
    keys, model_file = read_yaml(text, str(path))
    spec = ModelSpec.from_keys(_anchored(keys, path.parent), model_file)
    spec.check_recording_times()
    return spec


def _anchored(keys: Any, folder: Path) -> Any:
    """The keys with their paths made relative to the folder. What is malformed is left for validation."""

    def entry(part: Any, key: str) -> Any:
        if isinstance(part, dict) and isinstance(text := part.get(key), str) and text and "\n" not in text:
            return part | {key: folder / os.path.expanduser(text.replace("\\", "/"))}
        return part

    if not isinstance(keys, dict):
        return keys
    keys = dict(entry(keys, "sweep"))
    if "run" in keys:
        keys["run"] = entry(keys["run"], "continue_from")
    if isinstance(agents := keys.get("agents"), dict):
        keys["agents"] = {name: entry(agent, "model") for name, agent in agents.items()}
    if isinstance(curves := keys.get("curves"), dict):
        keys["curves"] = {name: entry(curve, "table") for name, curve in curves.items()}
    if "space" in keys:
        keys["space"] = entry(entry(keys["space"], "network"), "sites")
    if initial := keys.get("initial"):
        keys["initial"] = [entry(part, "table") for part in (initial if isinstance(initial, list) else [initial])]
    return keys
