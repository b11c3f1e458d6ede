"""The parts of a type's SBML events, for `dynamics.events` to put in order."""

from sbmlabm.codegen.conditions import as_crossing, define_search
from sbmlabm.codegen.function import Function, T, U
from sbmlabm.codegen.image import put
from sbmlabm.codegen.target import Subject
from sbmlabm.codegen.views import Diffusion
from sbmlabm.plan.processes import assigned_by
from sbmlabm.plan.types import trigger_memory
from sbmlabm.sbml.equations import Event


def _is_sharp(subject: Subject, event: Event) -> bool:
    """Where a diffusion's straight line crosses a threshold, that line is the state."""
    return not subject.motion.diffusing.isdisjoint(event.trigger.symbols)


def _define_firing(f: Function, subject: Subject, name: str, event: Event) -> None:
    now = subject.reader.at()
    if subject.motion.diffusing and not _is_sharp(subject, event):
        f.store(subject.view.settled(T, subject.reader.at(T, Diffusion.DRAWN), set(), always=True))
    if event.values_from_trigger_time:
        f.write("out", 0, map(now, event.values))
    if event.delay is None:
        f.finish(T)
        return
    delay = now(event.delay)
    f.require(delay >= 0, delay, lambda delay, _: f"The delay of event {name!r} of {subject.name} is {delay:g}.")
    f.finish(T + delay)


def _define_execution(f: Function, subject: Subject, name: str, event: Event) -> None:
    view, motion = subject.view, subject.motion
    sharp = _is_sharp(subject, event) and event.delay is None
    now = subject.reader.at(T, Diffusion.LINE if sharp else Diffusion.DRAWN)
    updates = event.updates if event.values_from_trigger_time else assigned_by(event)
    values = {x: now(update) for x, update in updates.items()}
    for species, count in values.items():
        if species in motion.type.discrete:
            what = f"Event {name!r} of {subject.name} makes the count of {species}"
            f.require(count >= 0, count, lambda count, _, what=what: f"{what} {count:g}.")  # type: ignore[misc]
    f.store(
        view.settled(T, now, set(values), always=name in motion.gates)
        | {view.stored(x): value for x, value in values.items()}
    )


def define_events(subject: Subject) -> None:
    image, struct, layout, motion = subject.image, subject.kind.events, subject.layout, subject.motion
    events = list(motion.events.items())
    put(struct, count=len(events), pending_at=layout.pending_at)
    if not events:
        return
    put(struct, memory_at=layout.memory_at, pending_width=layout.pending_width, pending_limit=layout.pending_limit)
    put(struct, pending=image.work(layout.pending_limit * layout.pending_width), work=image.work(len(events)))
    put(struct, persistent=image.array([event.persistent for _, event in events], int))
    put(struct, ranked=image.array([event.priority is not None for _, event in events], int))
    moving = {trigger_memory(name): event.trigger for name, event in events if not motion.is_steady([event.trigger])}
    define_search(subject, struct.triggers, moving)
    with image.define(struct.triggers, "update") as f:
        f.write("out", 0, map(subject.reader.at(), [as_crossing(event.trigger, motion) for _, event in events]))
    with image.define(struct, "fire", on_path=True, cold=True) as f:
        for index in f.switch(U, range(len(events))):
            _define_firing(f, subject, *events[index])
    with image.define(struct, "priority", on_path=True, cold=True) as f:
        priorities = {i: event.priority for i, (_, event) in enumerate(events) if event.priority is not None}
        for index in f.switch(U, priorities):
            f.finish(subject.reader.at()(priorities[index]))
    with image.define(struct, "execute", on_path=True, cold=True) as f:
        for index in f.switch(U, range(len(events))):
            _define_execution(f, subject, *events[index])
