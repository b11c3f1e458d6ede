"""What a result says of its own origin: enough to run it again with the original files gone."""

import re
from typing import Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from sbmlabm.results.space_tables import SpaceTable

FORMAT_VERSION: Final = 2


class Continuation(BaseModel):
    """Where the runs of a result went on from."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")

    part: int = Field(description="How many parts of each run came before this one.")
    origin: float = Field(description="The time at which the first part started.")
    given: list[str] = Field(description="The `parameters` that the job gave itself. The others came from the source.")
    swept: list[str] = Field(description="The columns of the table of runs that hold what earlier parts swept.")
    digest: str = Field(description="Of the states that the runs went on from.")
    source: "Manifest | None" = Field(
        description="The source's manifest. What is kept of its tables has names that start with `source/`."
    )


class Manifest(BaseModel):
    """The origin of a result of sbmlabm, stored beside its tables as manifest.json."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")

    format_version: Literal[1, 2] = Field(
        default=FORMAT_VERSION, description="The version of this file's format and of the folder's layout."
    )
    checksum: str | None = Field(
        default=None, exclude=True, description="From format 2 on, the CRC-32 of the rest of this file."
    )
    seed: int = Field(description="The root seed. Each run's own seed is in the table of runs.")
    runs_planned: int = Field(
        description="The number of runs in the whole job. The table of runs has a row for each that has finished."
    )
    parameters: dict[str, float] = Field(
        default_factory=dict,
        description="Values that replaced the model's own in every run, by top-level parameter or Type.id.",
    )
    versions: dict[str, str] = Field(
        default_factory=dict, description="The versions of Python, sbmlabm and the libraries that affect its numbers."
    )
    model: dict[str, Any] = Field(
        description="The model as in a model file, with the job's options applied. Its files are in "
        "`sbml` and the tables below.",
    )
    sweep_is_table: bool = Field(
        default=False,
        description="Whether the lists in the model's `sweep` are the columns of a table, and not values to combine.",
    )
    sbml: dict[str, str] = Field(
        default_factory=dict, description="Each type's SBML document, after flattening, `extend` and `remove`."
    )
    initial_tables: dict[int, dict[str, list[float]]] = Field(
        default_factory=dict, description="The columns of each initial table, by its position in the model's `initial`."
    )
    curve_tables: dict[str, dict[Literal["x", "y"], list[float]]] = Field(
        default_factory=dict, description="The points of each curve, by its name."
    )
    space_tables: dict[Literal["network", "sites"], SpaceTable] = Field(
        default_factory=dict, description="The space's edges and sites, where those were tables, which are in space/."
    )
    functions: dict[str, str] = Field(
        default_factory=dict,
        description="A digest of each Python function in the model, by its place. The functions "
        "themselves are not stored.",
    )
    continuation: Continuation | None = Field(
        default=None, description="What the runs went on from, if the job had `continue_from`."
    )
    tables: dict[str, dict[str, str | list[str]]] = Field(
        default_factory=dict,
        description="Each table's columns, with the name of a column's NumPy type or, for text, its possible values.",
    )

    @property
    def swept(self) -> list[str]:
        """The columns of the table of runs that tell the points of the design apart."""
        return [*(self.continuation.swept if self.continuation else ()), *(self.model.get("sweep") or ())]

    @property
    def sampled(self) -> list[str]:
        """The types in the model's `sample`."""
        return self.model.get("sample", {}).get("of", [])

    @model_validator(mode="after")
    def _has_what_every_result_has(self) -> Self:
        if not all(isinstance(self.model.get(key), dict) for key in ("agents", "run")):
            raise ValueError("its model lacks `agents` or `run`")
        if not isinstance(self.model.get("sweep", {}), dict):
            raise ValueError("its sweep is not written out")
        if "counts" not in self.tables or not {"run", "stopped", "error"} <= set(self.tables.get("runs", ())):
            raise ValueError("it lacks the table of runs or that of counts")
        return self

    @field_validator("sbml")
    @classmethod
    def _refers_to_no_file(cls, sbml: dict[str, str]) -> dict[str, str]:
        for name, text in sbml.items():
            if not text.startswith("<") or re.search(r"[<:]externalModelDefinition\b", text):
                raise ValueError(f"that of {name!r} is not one whole SBML document")
        return sbml
