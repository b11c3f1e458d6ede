"""The parts of a type's SBML events, for `dynamics.events` to put in order."""

from sbmlabm.codegen.conditions import as_crossing, define_search
from sbmlabm.codegen.context import VALUES, TypeCode
from sbmlabm.codegen.finite import require_finite
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.module import put
from sbmlabm.codegen.words import Pointer, T, argument
from sbmlabm.dynamics import pending
from sbmlabm.expressions.tree import ZERO
from sbmlabm.plan.processes import assigned_by
from sbmlabm.plan.types import trigger_memory
from sbmlabm.sbml.equations import Event


def _define_firing(f: Function, code: TypeCode, name: str, event: Event) -> None:
    now = code.reader.at()
    if event.values_from_trigger_time:
        f.write(VALUES, 0, map(now, event.values))
    if event.delay is None:
        f.finish(T)
        return
    delay = now(event.delay)
    f.require(delay >= 0, delay, lambda delay, _: f"The delay of event {name!r} of {code.name} is {delay:g}.")
    f.finish(T + delay)


def _define_execution(f: Function, code: TypeCode, name: str, event: Event) -> None:
    if event.failure:
        f.require(ZERO, ZERO, lambda *_: event.failure)
    view, motion = code.view, code.motion
    now = code.reader.at()
    updates = event.updates if event.values_from_trigger_time else assigned_by(event)
    values = {x: now(update) for x, update in updates.items()}
    for species, count in values.items():
        if species in motion.type.discrete:
            what = f"Event {name!r} of {code.name} makes the count of {species}"
            f.require(count >= 0, count, lambda count, _, what=what: f"{what} {count:g}.")  # type: ignore[misc]
    require_finite(f, view, values)
    f.store(view.settled(T, now, set(values)) | {view.stored(x): value for x, value in values.items()})


def define_events(code: TypeCode) -> None:
    module, struct, layout, motion = code.module, code.struct.events, code.layout, code.motion
    events = list(motion.events.items())
    put(struct, count=len(events), delayed=motion.has_delayed_events)
    if not events:
        return
    put(struct, memory_at=layout.memory_at, truths=module.workspace.floats(len(events)))
    put(struct, entry_width=pending.VALUES + max(len(event.values) for _, event in events))
    put(struct, persistent=module.array([event.persistent for _, event in events], int))
    put(struct, ranked=module.array([event.priority is not None for _, event in events], int))
    moving = {trigger_memory(name): event.trigger for name, event in events if not motion.is_steady([event.trigger])}
    define_search(code, struct.triggers, moving)
    with module.define(struct, "test") as f:
        f.write(
            Pointer("truths"),
            0,
            map(code.reader.without_bridges.at(), [as_crossing(event.trigger, motion) for _, event in events]),
        )
    with module.define(struct, "schedule", cold=True) as f:
        for index in f.switch(argument("event"), range(len(events))):
            _define_firing(f, code, *events[index])
    with module.define(struct, "priority", cold=True) as f:
        priorities = {i: event.priority for i, (_, event) in enumerate(events) if event.priority is not None}
        for index in f.switch(argument("event"), priorities):
            f.finish(code.reader.at()(priorities[index]))
    with module.define(struct, "execute", cold=True) as f:
        for index in f.switch(argument("event"), range(len(events))):
            _define_execution(f, code, *events[index])
