"""An interaction: its rule, its trigger and its kernel."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator

from sbmlabm import limits
from sbmlabm.errors import suggestion
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.tree import num, substitute, symbols_of
from sbmlabm.spec import times
from sbmlabm.spec.faults import Fault
from sbmlabm.spec.rules import parse_rule
from sbmlabm.spec.section import Section, keywords, require
from sbmlabm.spec.values import (
    AtInterval,
    AtTime,
    AtTimes,
    Expression,
    Formula,
    FormulaOrFunction,
    Id,
    Kernel,
    Name,
    Positive,
    RuleText,
    at_times,
)

TRIGGERS = ("rate", "when", "event", "at")
NAMED_BOUNDS = ("auto", "increasing", "decreasing", "sampled")


class Sampler(Section):
    """How the firings of a `rate` are found. By default, rigorous bounds are derived from the model."""

    model_config = ConfigDict(title="a `sampler`")

    method: Literal["auto", "extrande", "first_interaction", "gillespie"] = Field(
        default="auto",
        description="Thinning of the summed bound (`extrande`) or of each instance's (`first_interaction`), "
        "or `gillespie` for a rate that is constant between jumps.",
    )
    bound: FormulaOrFunction = Field(
        default="auto",
        description="`auto`, `increasing`, `decreasing`, an expression that bounds the rate for `lookahead`, "
        "or `sampled`, which is approximate.",
        examples=list(NAMED_BOUNDS),
    )
    lookahead: Positive | None = Field(default=None, description="How long a declared bound holds.")

    def _check(self) -> None:
        if self.method == "gillespie" and self.bound != "auto":
            raise Fault("The method `gillespie` uses no bound. Leave it out, or use `extrande`.", "bound")
        if self.bound == "auto" and self.lookahead is not None:
            raise Fault("`lookahead` says how long a declared `bound` holds, and there is none.", "lookahead")
        if self.bound not in ("auto", "sampled") and self.lookahead is None:
            near = "" if self.bound in NAMED_BOUNDS else suggestion(str(self.bound), NAMED_BOUNDS)
            raise Fault(f"A declared bound needs a `lookahead`: how long it holds.{near * ('?' in near)}", "bound")


class Repeat(Section):
    """Evenly spaced times."""

    model_config = ConfigDict(title="an `at`")

    every: AtInterval = Field(description="The interval.")
    start: AtTime | None = Field(
        default=None, description="The first time. Default: one interval after the run starts."
    )
    end: AtTime | None = Field(default=None, description="No time is later than this. Default: the end of the run.")

    def _check(self) -> None:
        if isinstance(self.start, float) and isinstance(self.end, float) and self.end < self.start:
            raise Fault(f"`end` ({self.end:g}) is before `start` ({self.start:g}).", "end")

    def within(
        self, start: float, until: float, origin: float | None = None
    ) -> tuple[Fraction, Fraction, float, float]:
        """The arguments of `times.grid` for a run, if they are within the limit. Its times have to be numbers."""
        step = times.decimal(float(self.every))
        begun = times.decimal(start if origin is None else origin)
        span = (
            begun + step if self.start is None else times.decimal(float(self.start)),
            step,
            start,
            until if self.end is None else min(until, float(self.end)),
        )
        steps = times.steps(*span)
        limits.AT_TIMES.check(steps.stop - steps.start)
        return span


def time_text(time: float | str) -> str:
    return time if isinstance(time, str) else f"{time:g}"


def _schedule(value: Any) -> list[float | str] | Repeat:
    if isinstance(value, Mapping | Repeat):
        return value if isinstance(value, Repeat) else Repeat(**keywords(value))
    listed = at_times(value)
    if repeated := [time for time, count in Counter(listed).items() if count > 1]:
        raise Fault(f"The time {time_text(repeated[0])} is listed twice.")
    return listed


_Schedule = Annotated[
    list[float | str] | Repeat,
    PlainValidator(_schedule, json_schema_input_type=AtTimes | Repeat),
    PlainSerializer(lambda at: at, return_type=Any),
]


class Interaction(Section):
    """Something that happens to agents. It has one trigger: `rate`, `when`, `event` or `at`."""

    model_config = ConfigDict(title="an interaction")

    rule: RuleText = Field(description="Inputs and outputs, as in `Cell(mother) -> Cell(a) + Cell(b)`.")
    rate: FormulaOrFunction | None = Field(
        default=None, description="Fires at this rate for every ordered assignment of distinct agents to the inputs."
    )
    when: Formula | None = Field(
        default=None, description="Fires when this condition on one input's state, aggregates and `time` becomes true."
    )
    event: Id | None = Field(
        default=None, description="`name.event_id`: fires with that SBML event, in place of its assignments."
    )
    at: _Schedule | None = Field(
        default=None,
        description="Fires at these times, which may read parameters, for every agent of the first input's type.",
    )
    where: Literal["here", "near"] | None = Field(
        default=None, description="Takes only inputs at the first input's site, or only at its neighbouring sites."
    )
    probability: Expression = Field(
        default="1", description="With `when`, `event` or `at`: the chance that each firing happens."
    )
    pick: Expression | None = Field(
        default=None,
        description="With `at` or a population condition: for how many agents it fires, drawn without replacement.",
    )
    offspring: dict[Name, Expression] = Field(
        default_factory=dict, description="For the name of a newborn, how many agents it stands for in each firing."
    )
    do: Kernel | None = Field(
        default=None, description="The kernel: assignments, and the origin (`new`, `copy`, `split`) of each newborn."
    )
    sampler: Sampler = Field(default_factory=Sampler, description="How the firings of a `rate` are found.")

    @property
    def parameters_in_times(self) -> frozenset[str]:
        written = self.at.given().values() if isinstance(self.at, Repeat) else self.at or ()
        return frozenset(symbols_of(parse(time) for time in written if isinstance(time, str)))

    def scheduled(self, parameters: Mapping[str, float]) -> "Interaction":
        """With numbers for the times of `at`."""

        def value(time: Any) -> Any:
            if not isinstance(time, str):
                return time
            found = substitute(parse(time), {name: num(x) for name, x in parameters.items()})
            if found.op != "num":
                raise Fault(f"A time can read only top-level parameters, and {time!r} reads more.")
            return found.value

        if self.at is None:
            return self
        at = (
            {x: value(y) for x, y in self.at.given().items()} if isinstance(self.at, Repeat) else [*map(value, self.at)]
        )
        return self.model_copy(update={"at": _schedule(at)})

    def at_times(self, start: float, until: float, origin: float | None = None) -> list[float]:
        """Those in a run, once they are `scheduled`. `origin` is the start of its first part, if it is continued."""
        if isinstance(self.at, Repeat):
            return times.grid(*self.at.within(start, until, origin))
        return sorted(time for time in map(float, self.at or ()) if start <= time <= until)

    def _check(self) -> None:
        self._check_trigger()
        self._check_offspring()
        chance = parse(self.probability)
        if chance.op == "num" and not 0 <= chance.value <= 1:
            raise Fault(f"Expected a probability between 0 and 1, found {self.probability}.", "probability")
        inputs = [member.name for member in parse_rule(self.rule).inputs]
        if self.pick is not None and not inputs:
            raise Fault("`pick` draws agents for the first input, and this rule has none.", "pick")
        if self.where is not None and len(inputs) < 2:
            raise Fault("`where` says where the other inputs are, as seen from the first, and there are none.", "where")
        if self.event is not None and ("." not in self.event or self.event.split(".")[0] not in inputs):
            example = f"{inputs[0] if inputs else 'cell'}.{self.event.split('.')[-1]}"
            raise Fault(f"Expected an input's name and its event, as in `{example}`, found {self.event!r}.", "event")

    def _check_offspring(self) -> None:
        rule = parse_rule(self.rule)
        for name, text in self.offspring.items():
            require(name, [x.name for x in rule.outputs if x not in rule.inputs], "newborn", "offspring", name)
            if (size := parse(text)).op == "num" and not (size.value >= 0 and round(size.value, 9).is_integer()):
                raise Fault(f"Expected a whole number of newborns, found {text}.", "offspring", name)
            if callable(self.do):
                raise Fault("`offspring` needs a kernel that is text, whose statements it can run for each.", "do")

    def _check_trigger(self) -> None:
        given = [key for key in TRIGGERS if getattr(self, key) is not None]
        if not given:
            raise Fault("An interaction needs a trigger: `rate`, `when`, `event` or `at`.")
        if len(given) > 1:
            raise Fault(
                f"An interaction has one trigger, and this has both `{given[0]}` and `{given[1]}`. "
                "For a rate that applies under a condition, multiply them: `rate: k * (cell.X > 2)`.",
                given[1],
            )
        if self.rate is not None and self.probability != "1":
            raise Fault("`probability` goes with `when`, `event` and `at`. Multiply the `rate` by it.", "probability")
        if self.rate is None and self.sampler.model_dump(exclude_defaults=True):
            raise Fault(f"A `sampler` goes with `rate`, not with `{given[0]}`.", "sampler")
