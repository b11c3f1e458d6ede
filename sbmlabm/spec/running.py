"""How long and how often a model runs, and what is recorded."""

from pydantic import ConfigDict, Field

from sbmlabm import limits
from sbmlabm.spec.faults import Fault, at_path
from sbmlabm.spec.section import Section
from sbmlabm.spec.values import Count, Entries, FileOrObject, Formula, Name, Positive, RecordingTimes, Seed, Time


class Record(Section):
    """What a run records. It never changes what happens."""

    model_config = ConfigDict(title="`record`")

    every: Positive | None = Field(
        default=None, description="The interval between recording times. Default: a hundredth of the run."
    )
    times: RecordingTimes | None = Field(default=None, description="The recording times, in place of `every`.")
    states: dict[Name, Entries] = Field(
        default_factory=dict, description="For a type, ids or expressions recorded for each agent at each time."
    )
    totals: dict[Name, Entries] = Field(
        default_factory=dict, description="For a type, ids or expressions summed over its agents at each time."
    )
    events: dict[Name, Entries] = Field(
        default_factory=dict, description="For an interaction, expressions recorded at each firing."
    )
    lineage: bool = Field(default=False, description="Whether to record every agent that lived, and every firing.")
    trajectories: dict[Name, Entries] = Field(
        default_factory=dict, description="For a type, ids whose whole path is recorded, with every jump."
    )
    final: bool = Field(default=True, description="Whether to record the final population.")

    def _check(self) -> None:
        if self.every is not None and self.times is not None:
            raise Fault("Give `every` or `times`, not both.", "times")


class Run(Section):
    """How long and how often the model runs, and how accurately."""

    model_config = ConfigDict(title="`run`")

    until: Time | None = Field(default=None, description="The time at which a run ends.")
    start: Time = Field(default=0.0, description="The time at which a run starts.")
    continue_from: FileOrObject | None = Field(
        default=None,
        description="The folder of a result. Each of its runs goes on from its end, in place of `initial`.",
    )
    seed: Seed | None = Field(default=None, description="The random seed. Default: one is drawn and stored.")
    replicates: Count = Field(default=1, description="The number of runs, for each point of the sweep.")
    paired: bool = Field(
        default=False, description="Whether a replicate has the same seed at every point of the sweep."
    )
    stop_when: Formula | None = Field(
        default=None, description="A condition in `count`, `sum`, `mean` and `firings` that ends a run early."
    )
    max_agents: Count | None = Field(
        default=None, description="A run stops at this many living agents. Default: what memory safely holds."
    )
    rtol: Positive | None = Field(default=None, description="The relative tolerance of the ODE solver.")
    atol: Positive | None = Field(default=None, description="The absolute tolerance of the ODE solver.")
    sde_step: Positive | None = Field(default=None, description="The time step for `noise` and `langevin`.")

    def _check(self) -> None:
        if self.until is not None and self.until < self.start and self.continue_from is None:
            raise Fault(f"The run would end ({self.until:g}) before it starts ({self.start:g}).", "until")
        if self.rtol is not None and self.rtol >= 1:
            raise Fault(f"Expected a tolerance below 1, such as 1e-6, found {self.rtol:g}.", "rtol")
        with at_path("replicates"):
            limits.RUNS.check(self.replicates)
