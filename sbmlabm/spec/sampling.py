"""A sample that stands for a large population."""

from typing import Annotated

from pydantic import ConfigDict, Field

from sbmlabm.spec.faults import Fault
from sbmlabm.spec.section import Section
from sbmlabm.spec.values import Count, Name, one_or_more

SMALLEST_SAMPLE = 10


class Sample(Section):
    """At most `size` agents of these types are simulated, and each stands for `weight` real ones."""

    model_config = ConfigDict(title="`sample`")

    of: Annotated[list[Name], one_or_more(Name)] = Field(description="The types that are sampled, with one weight.")
    size: Count = Field(description="The most agents of these types together that are simulated.")

    def _check(self) -> None:
        if not self.of or len(set(self.of)) < len(self.of):
            raise Fault("List at least one type, and each only once.", "of")
        if self.size < SMALLEST_SAMPLE:
            raise Fault(f"A sample needs at least {SMALLEST_SAMPLE} agents, and some thousands are usual.", "size")
