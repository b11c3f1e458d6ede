"""Where everything is in a row of one type: head, ancestry, trail cursor and lead cursor."""

from sbmlabm.native.structs import NONE, Agent, Ancestry, Cursor, Method, Stepping
from sbmlabm.plan.processes import firing_count
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import trigger_memory

_DEGREES = {Method.CLOSED_FORM: 0, Method.SDE: 1, Method.ODE: 4, Method.ROWS: 5}


def bridge_offset(process: int) -> str:
    return f"@bridge:{process}"


class Layout:
    """`pending` is how many delayed events an agent has room for."""

    def __init__(self, type_plan: TypePlan, lineage: bool, pending: int) -> None:
        self.type_plan, self.motion = type_plan, type_plan.motion
        motion, events = self.motion, self.motion.events
        self.solved = motion.replayed or motion.solved
        self.degree = 0 if motion.stepping is Stepping.ON_DEMAND else _DEGREES[motion.method]
        self.free_flows = [name for name in motion.flows if name not in motion.bound_to_path]
        self.bound_flows = [name for name in motion.flows if name in motion.bound_to_path]
        # These start at 0 in every newborn.
        self.hidden = [*motion.switches, *(watch.memory for watch in type_plan.watches)]
        self.hidden += dict.fromkeys(firing_count(w.rule.event) for w in type_plan.watches if w.rule.event)
        self.hidden += [
            *map(bridge_offset, range(len(motion.noise))),
            *motion.tallies,
            *map(trigger_memory, motion.gates),
        ]

        self.values_at = self._cursor_head()
        self.offsets = {name: self.values_at + i for i, name in enumerate(self.solved)}
        self.memory_at = self.values_at + len(self.solved) * (1 + self.degree)
        others = dict.fromkeys([*map(trigger_memory, events), *type_plan.variables, *self.hidden])
        self.offsets |= {name: i for i, name in enumerate((n for n in others if n not in self.solved), self.memory_at)}
        self.cursor_width = self.memory_at + len(self.offsets) - len(self.solved)

        self.pending_width = 2 + max((len(event.values) for event in events.values()), default=0)
        self.pending_limit, self.pending_at = pending + len(events), NONE
        if any(event.delay is not None for event in events.values()):
            self.pending_at = self.cursor_width
            self.cursor_width += 1 + self.pending_limit * self.pending_width

        head = self._agent_head()
        self.ancestry_at = head if lineage else NONE
        self.trail_at = head + lineage * Ancestry.words()
        self.lead_at = self.trail_at + self.cursor_width if type_plan.has_lead else NONE
        self.width = self.trail_at + self.cursor_width * (1 + type_plan.has_lead)

    def _agent_head(self) -> int:
        if self.type_plan.thinned or self.type_plan.watches:
            return Agent.words()
        return Agent.word("watch_due" if self.type_plan.inverted else "clock_due")

    def _cursor_head(self) -> int:
        if self.solved:
            return Cursor.words() if self.motion.on_roadrunner else Cursor.word("path")
        if self.motion.stepping:
            return Cursor.word("step_start" if self.motion.switches else "switch_due")
        return Cursor.word("anchor" if self.free_flows else "origin")
