"""A whole model as the user wrote it."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, PrivateAttr

from sbmlabm import limits
from sbmlabm.spec import times
from sbmlabm.spec.agents import Agent, Initial
from sbmlabm.spec.curves import Curve
from sbmlabm.spec.faults import Fault, ModelFile, Step, at_path
from sbmlabm.spec.interactions import Interaction, Repeat
from sbmlabm.spec.references import check_references
from sbmlabm.spec.running import Record, Run
from sbmlabm.spec.sampling import Sample
from sbmlabm.spec.section import Section, keywords
from sbmlabm.spec.space import Space
from sbmlabm.spec.sweeps import Sweep, SweepTable
from sbmlabm.spec.values import Name, Number, one_or_more, shown

DEFAULT_INTERVALS = 100
_MERGED = ("parameters", "agents", "interactions", "record", "run")

_AgentOrEmpty = Annotated[
    Agent, BeforeValidator(lambda keys: {} if keys is None else keys, json_schema_input_type=Agent | None)
]


class ModelSpec(Section):
    """A population of agents that each run an SBML model, and the interactions between them."""

    model_config = ConfigDict(title="the top level")

    parameters: dict[Name, Number] = Field(
        default_factory=dict, description="Named numbers for use in expressions. They can be overridden and swept."
    )
    curves: dict[Name, Curve] = Field(
        default_factory=dict, description="Functions of one argument, given by their points, for use in expressions."
    )
    space: Space | None = Field(default=None, description="The sites that agents are at.")
    agents: dict[Name, _AgentOrEmpty] = Field(description="The types of agent, by name.")
    interactions: dict[Name, Interaction] = Field(default_factory=dict, description="The interactions, by name.")
    initial: Annotated[list[Initial], one_or_more(Initial)] = Field(
        default_factory=list, description="The agents that exist at the start."
    )
    sample: Sample | None = Field(default=None, description="Simulates a sample that stands for a large population.")
    record: Record = Field(default_factory=Record, description="What is recorded, and when.")
    run: Run = Field(default_factory=Run, description="How long and how often the model runs.")
    sweep: Sweep = Field(
        default_factory=dict,
        description="Values for top-level parameters or `Type.id`: lists, of which all combinations are run, "
        "or a CSV or Parquet file with a column for each name and a row for each point.",
    )
    _model_file: ModelFile = PrivateAttr(default_factory=ModelFile)
    _origin: float | None = PrivateAttr(default=None)

    @classmethod
    def from_keys(cls, keys: Any, model_file: ModelFile) -> Self:
        with model_file.blame():
            if not isinstance(keys, Mapping):
                raise Fault(f"Expected a model, with keys such as `agents` and `run`, found {shown(keys)}.")
            spec = cls(**keywords(keys))
        spec._model_file = model_file
        return spec

    @property
    def file(self) -> str | None:
        """The model file's path as the user gave it, which is how messages name it."""
        return self._model_file.file

    def where(self, *path: Step) -> str:
        """The file, line and part that a path of keys leads to. A last int on a text is a line in it, from 0."""
        return self._model_file.where(*path)

    def blame(self, *path: Step) -> AbstractContextManager[None]:
        """Puts `where` in front of a ModelError raised inside, unless it has its place already."""
        return self._model_file.blame(*path)

    def changed(self, *, engine: str | None = None, **changes: Any) -> Self:
        """A validated copy. `initial` and `sweep` are replaced; in the other sections, only the keys given are."""
        keys, lines = self.given(), self._model_file.lines
        for section, change in changes.items():
            change = change.given() if isinstance(change, Section) and section in _MERGED else change
            if section in _MERGED and isinstance(change, Mapping):
                keys[section] = self._merged(section, change)
                for key in change:
                    lines = lines.without(section, key)
            elif change is not None:
                keys[section], lines = change, lines.without(section)
        spec = self.from_keys(keys, replace(self._model_file, lines=lines))
        if engine is None:
            return spec
        with ModelFile().blame():
            agents = {name: Agent(**agent.given() | {"engine": engine}) for name, agent in spec.agents.items()}
        return spec.model_copy(update={"agents": agents})

    def _merged(self, section: str, change: Mapping[str, Any]) -> dict[str, Any]:
        old = getattr(self, section)
        if not isinstance(old, Section):
            return {**old, **change}
        if section == "record" and (change.get("every") is not None or change.get("times") is not None):
            change = {"every": None, "times": None, **change}
        return {key: value for key, value in {**old.given(), **change}.items() if value is not None}

    @property
    def origin(self) -> float:
        """The time from which every `every` counts: the start of the run, or of the first part of a continued one."""
        return self.run.start if self._origin is None else self._origin

    def continuing(self, start: float, origin: float) -> Self:
        """A copy for runs that began at `origin` and go on from `start`."""
        spec = self.model_copy(update={"run": self.run.model_copy(update={"start": start})})
        spec._origin = origin
        if spec.run.until is not None:
            with spec.blame():
                spec._check_time_counts(start, spec.run.until)
        return spec

    def recording_times(self) -> list[float]:
        start, until = self.run.start, self.run.until
        if until is None:
            with self.blame("run"):
                raise Fault("The end of the run is missing. Give `until`.")
        if self.record.times is not None:
            return sorted({time for time in self.record.times if start <= time <= until})
        if until == start:
            return [start]
        origin = times.decimal(start if self.record.every is None else self.origin)
        return sorted({start, *times.grid(origin, self._interval(until), start, until), until})

    def check_recording_times(self) -> None:
        """Not part of validation, since a later option may move the run's end."""
        if self.record.times and self.run.until is not None and not self.recording_times():
            with self.blame("record", "times"):
                raise Fault(f"None of these times is in the run, from {self.run.start:g} to {self.run.until:g}.")

    def _interval(self, until: float) -> Fraction:
        if self.record.every is None:
            return (times.decimal(until) - times.decimal(self.run.start)) / DEFAULT_INTERVALS
        return times.decimal(self.record.every)

    def _check(self) -> None:
        if not self.agents:
            raise Fault("A model needs at least one type of agent, such as `Cell: {}`.", "agents")
        check_references(self)
        self._check_sweep_size()
        if self.run.until is not None and self.run.continue_from is None:  # or else the start is not known yet
            self._check_time_counts(self.run.start, self.run.until)

    def _check_sweep_size(self) -> None:
        points = 1
        for name, values in self.sweep.items():
            with at_path("sweep", name):
                if not values:
                    raise Fault("There are no values to sweep.")
                points = len(values) if isinstance(self.sweep, SweepTable) else points * len(values)
                limits.SWEEP_POINTS.check(points)
                limits.RUNS.check(points * self.run.replicates)

    def _check_time_counts(self, start: float, until: float) -> None:
        if self.record.every is not None:
            with at_path("record", "every"):  # the time at the start is not held against the limit
                limits.RECORDING_TIMES.check((until - start) / self.record.every)
        for name, interaction in self.interactions.items():
            if isinstance(interaction.at, Repeat) and not interaction.parameters_in_times:
                with at_path("interactions", name, "at"):
                    interaction.at.within(start, until)
