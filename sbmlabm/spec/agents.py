"""A type of agent, and the agents that a run starts with."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PlainValidator, WithJsonSchema

from sbmlabm.expressions.parse import parse
from sbmlabm.spec.faults import Fault
from sbmlabm.spec.labels import label_text
from sbmlabm.spec.section import Section
from sbmlabm.spec.values import (
    Expression,
    FileOrObject,
    Formula,
    Id,
    Ids,
    Name,
    Pattern,
    Positive,
    Text,
    as_list,
    one_or_more,
)

Mode = Literal["deterministic", "gillespie", "adaptive", "langevin"]
JUMP_MODES = ("gillespie", "adaptive")
Engine = Literal["auto", "roadrunner", "compiled"]


class Growth(Section):
    """Makes a model that was written for a fixed volume grow."""

    model_config = ConfigDict(title="`growth`")

    rate: Formula = Field(description="The relative rate of growth, in the model's ids and top-level parameters.")
    dilution: Literal["added", "included"] = Field(
        description="`added` if the model leaves dilution by growth out, `included` if its equations have it."
    )
    name: Name = Field(default="size", description="The id of the size, which starts at 1.")


class Agent(Section):
    """A type of agent. With neither `model` nor `antimony`, it has no dynamics."""

    model_config = ConfigDict(title="a type under `agents`")

    model: FileOrObject | None = Field(
        default=None, description="An SBML, Antimony or COMBINE (.omex) file, relative to the model file."
    )
    antimony: Text | None = Field(default=None, description="Antimony text, in place of `model`.")
    extend: Text | None = Field(default=None, description="Antimony text that is added to the model.")
    remove: Ids = Field(default_factory=list, description="Ids of the reactions, events and constraints to leave out.")
    growth: Growth | None = Field(default=None, description="Adds a size that grows, and that `split` divides.")
    mode: Mode = Field(default="deterministic", description="How the reactions run.")
    reactions: dict[Id, Mode] = Field(default_factory=dict, description="The reactions that run in another mode.")
    bursts: dict[Id, Expression] = Field(
        default_factory=dict, description="For a reaction, an expression whose fresh value multiplies each firing."
    )
    noise: Annotated[list[dict[Id, Formula]], one_or_more(dict[Id, Formula])] = Field(
        default_factory=list,
        description="For an id, the factor of its Ito noise dW. In a list, each mapping shares one Wiener process.",
    )
    system_size: Positive | None = Field(
        default=None, description="Molecules per unit of substance, for `gillespie`, `adaptive` and `langevin`."
    )
    traits: dict[Name, Expression] = Field(
        default_factory=dict, description="Further numbers per agent, with their defaults. Only kernels change them."
    )
    set: dict[Id, Expression] = Field(
        default_factory=dict, description="Initial values and parameters that replace the model's own."
    )
    vary: dict[Pattern, Expression] = Field(
        default_factory=dict,
        description="For an id or a pattern such as `k*`, a factor on a fresh agent's value. Each id draws its own.",
    )
    shares: dict[Id, Id] = Field(
        default_factory=dict, description="For a species, the `Type.species` of a medium that is the same pool."
    )
    inputs: dict[Id, Formula] = Field(
        default_factory=dict,
        description="For a parameter or boundary species, an expression that it follows at all times.",
    )
    diffusion: dict[Id, Formula] = Field(
        default_factory=dict, description="For a species of a type that is at every site, its diffusion coefficient."
    )
    engine: Engine = Field(default="auto", description="What integrates the model.")

    def __init__(self, /, **keys: Any) -> None:
        if isinstance(noise := keys.get("noise"), Mapping):
            keys["noise"] = [{name: factor} for name, factor in noise.items()]
        super().__init__(**keys)

    def _check(self) -> None:
        if self.model is not None and self.antimony is not None:
            raise Fault("A type has `model` or `antimony`, not both. To add to a model, use `extend`.", "antimony")
        for name, text in self.set.items():
            if "time" in parse(text).symbols:
                raise Fault(
                    f"`set` is evaluated once, so {name} would not follow `time`. "
                    f"Put it under `inputs`, or give it a rule with `extend: {name} := ...`.",
                    *("set", name),
                )
        for name, pool in self.shares.items():
            if pool.count(".") != 1:
                raise Fault(f"Expected `Type.species`, such as `Medium.{name}`, found {pool!r}.", "shares", name)


def _site_labels(value: Any) -> list[str] | str:
    return value if isinstance(value, str) and value == "all" else [label_text(label) for label in as_list(value)]


_LABEL = ["string", "integer"]
_SiteLabels = Annotated[
    list[str] | str,
    PlainValidator(_site_labels),
    WithJsonSchema({"type": ["array", *_LABEL], "items": {"type": _LABEL}}),
]


class Initial(Section):
    """Agents that exist at the start: `count` of them, or one for each row of `table`."""

    model_config = ConfigDict(title="an entry of `initial`")

    type: Name = Field(description="Their type.")
    count: Expression = Field(default="1", description="How many: a number, or an expression in top-level parameters.")
    set: dict[Id, Expression] = Field(
        default_factory=dict, description="Their values, where they differ from the type's. Each agent draws anew."
    )
    table: FileOrObject | None = Field(
        default=None, description="A CSV, Excel or Parquet file with a row per agent and a column per id."
    )
    sites: _SiteLabels | None = Field(
        default=None,
        description="The sites that each get `count` agents, or `all` that have room. Default: random ones.",
    )

    def _check(self) -> None:
        if self.sites is not None and (self.table is not None or "site" in self.set):
            raise Fault("`sites` goes with `count`. A `table` or a `set` gives each agent its `site` instead.", "sites")
        if self.table is not None and self.count != "1":
            raise Fault("A `table` gives an agent for each row, so it takes no `count`.", "count")
        if self.table is not None and self.set:
            raise Fault("A `table` takes no `set`. Add columns to it, or use the `set` of the type.", "set")
        count = parse(self.count)
        if count.op == "num" and not (count.value >= 0 and round(count.value, 9).is_integer()):
            raise Fault(f"Expected a whole number of agents, found {self.count}.", "count")
