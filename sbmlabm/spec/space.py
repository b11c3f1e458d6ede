"""The space that agents are in: a lattice, a network, separate sites, or continuous space."""

import math
from numbers import Real
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PlainValidator, WithJsonSchema

from sbmlabm import limits
from sbmlabm.spec.faults import Fault, at_path
from sbmlabm.spec.section import Section
from sbmlabm.spec.values import Extent, FileOrObject, Name, Positive, file_or_object, one_or_more, whole

DIMENSIONS = {"line": 1, "square": 2, "hexagonal": 2, "cubic": 3}


def _count_or_table(value: Any) -> Any:
    return whole(1, value) if isinstance(value, Real) else file_or_object(value)


class Space(Section):
    """Sites, each of which holds agents. They form a `lattice` or a `network`, or else have no neighbours.

    With `position`, the space is continuous and has no sites.
    """

    model_config = ConfigDict(title="`space`")

    lattice: Literal["line", "square", "hexagonal", "cubic"] | None = Field(
        default=None, description="Sites with 2, 4, 6 and 6 neighbours."
    )
    size: Annotated[list[Extent], one_or_more(Extent)] | None = Field(
        default=None, description="Along each axis: the number of a lattice's sites, or the length of a box from 0."
    )
    spacing: Positive = Field(default=1.0, description="The distance between a lattice's neighbours.")
    periodic: bool = Field(default=False, description="Whether a lattice or a box wraps round at its walls.")
    network: FileOrObject | None = Field(
        default=None,
        description="A CSV, Excel or Parquet file whose first two columns are the ends of each edge, with an "
        "optional `weight`.",
    )
    directed: bool | None = Field(
        default=None, description="Whether an edge's second end is a neighbour of its first only. Default: false."
    )
    sites: Annotated[Any, PlainValidator(_count_or_table), WithJsonSchema({"type": ["integer", "string"]})] | None = (
        Field(default=None, description="How many sites there are, or a table with a label and values for each.")
    )
    exclusive: Annotated[list[Name], one_or_more(Name)] = Field(
        default_factory=list, description="A site holds at most one agent of these types."
    )
    position: Annotated[list[Name], one_or_more(Name)] | None = Field(
        default=None, description="The one to three ids or traits that say where an agent is in continuous space."
    )
    reach: Positive | None = Field(
        default=None, description="In continuous space, agents that are at most this far apart are near each other."
    )

    def _check(self) -> None:
        if self.position is not None:
            self._check_continuum(self.position)
            return
        if self.reach is not None:
            raise Fault("`reach` goes with a `position`, which makes the space continuous.", "reach")
        if self.lattice is None and self.network is None and self.sites is None:
            raise Fault("A space needs a `lattice`, a `network`, `sites` or a `position`.")
        if self.lattice is not None and self.network is not None:
            raise Fault("A space has a `lattice` or a `network`, not both.", "network")
        if self.directed and self.network is None:
            raise Fault("`directed` goes with a `network`.", "directed")
        if isinstance(self.sites, int):
            with at_path("sites"):
                limits.SITES.check(self.sites)
        if self.lattice is not None:
            self._check_lattice(self.lattice)
        for key, is_given in (("size", self.size), ("spacing", self.spacing != 1), ("periodic", self.periodic)):
            if is_given and self.lattice is None:
                raise Fault(f"`{key}` goes with a `lattice`{' or a `position`' * (key != 'spacing')}.", key)

    def _check_continuum(self, axes: list[str]) -> None:
        of_sites: dict[str, Any] = {
            "lattice": None,
            "network": None,
            "sites": None,
            "directed": None,
            "exclusive": [],
            "spacing": 1,
        }
        for key, unset in of_sites.items():
            if (value := getattr(self, key)) is not None and (unset is None or value != unset):
                raise Fault(f"`{key}` is about sites, and a space with a `position` is continuous.", key)
        if not 1 <= len(set(axes)) == len(axes) <= 3:
            raise Fault("A `position` is one to three different ids or traits, such as [x, y].", "position")
        if self.size is not None and len(self.size) != len(axes):
            raise Fault(f"The `size` needs a length for each of {', '.join(axes)}.", "size")
        if self.periodic and self.size is None:
            raise Fault("A `periodic` space needs a `size`, at which it wraps round.", "periodic")
        for key, lengths in (("reach", [self.reach or 1]), ("size", self.size or [])):
            if not all(1 / limits.LENGTH <= x <= limits.LENGTH for x in lengths):
                raise Fault(f"A length has to be from {1 / limits.LENGTH:g} to {limits.LENGTH:g}.", key)

    def _check_lattice(self, lattice: str) -> None:
        example = [50] * DIMENSIONS[lattice]
        if self.size is None or len(self.size) != len(example):
            raise Fault(f"A {lattice} lattice needs a `size` such as {example}.", *["size"] * (self.size is not None))
        with at_path("size"):
            for axis, count in enumerate(self.size):
                with at_path(axis):
                    whole(1, count)
            limits.SITES.check(math.prod(self.size))
        if lattice == "hexagonal" and self.periodic and self.size[1] % 2:
            raise Fault("A periodic hexagonal lattice needs an even number of rows, or they would not meet.", "size")
        if isinstance(self.sites, int):
            raise Fault(
                "A lattice's `size` says how many sites it has. `sites` can be a table of their values.", "sites"
            )
