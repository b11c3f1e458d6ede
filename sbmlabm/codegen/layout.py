"""Where everything is in a row of one type: head, ancestry, trail cursor and lead cursor."""

from typing import NamedTuple

from sbmlabm.dynamics.leaps.structs import ROWS, SLOWING_ROWS, Leap
from sbmlabm.dynamics.runge_kutta.structs import OdeCursor
from sbmlabm.dynamics.steppers.diffusion import DiffusionCursor
from sbmlabm.dynamics.steppers.roadrunner import RoadrunnerCursor
from sbmlabm.native.agent_types import Stepper
from sbmlabm.native.memory import NONE
from sbmlabm.native.state import Agent, Ancestry, Cursor
from sbmlabm.plan.processes import firing_count
from sbmlabm.plan.symbols import ID
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import trigger_memory


class CursorForm(NamedTuple):
    struct: type[Cursor]
    words: int  # how much of the struct is kept
    degree: int = 0  # of a piece
    learnt: tuple[str, ...] = ()  # fields that a copy of an agent takes over, and that are otherwise 0 at birth


_FORMS = {
    Stepper.NONE: CursorForm(Cursor, Cursor.word("anchor")),
    Stepper.JUMPS: CursorForm(Cursor, Cursor.word("stride")),
    Stepper.CLOSED_FORM: CursorForm(Cursor, Cursor.word("step_start")),
    Stepper.ODE: CursorForm(OdeCursor, OdeCursor.words(), 4, ("step_size", "opening", "stiffness")),
    Stepper.DIFFUSION: CursorForm(DiffusionCursor, DiffusionCursor.words(), 2, ("step_size", "ramp")),
    Stepper.ROADRUNNER: CursorForm(RoadrunnerCursor, RoadrunnerCursor.words(), 5, ("steps_used", "jumps_used")),
    Stepper.ROADRUNNER_VISITS: CursorForm(RoadrunnerCursor, RoadrunnerCursor.words(), 0, ("steps_used", "jumps_used")),
}


LONGEST_STEP = "@longest"  # that a diffusion has taken in the agent's life


def threshold_words(index: int) -> tuple[str, str]:
    return f"@finest:{index}", f"@overshoot:{index}"


class Layout:
    def __init__(self, type_plan: TypePlan, lineage: bool) -> None:
        self.type_plan, self.motion = type_plan, type_plan.motion
        motion = self.motion
        self.solved, self.form = motion.replayed or motion.solved, _FORMS[motion.stepper]
        # These start at 0 in every newborn.
        self.hidden = [*motion.switches, *(watch.memory for watch in type_plan.watches)]
        self.hidden += dict.fromkeys(firing_count(w.rule.event) for w in type_plan.watches if w.rule.event)
        self.hidden += [*motion.tallies, *motion.delays.hidden, *type_plan.hidden]
        if motion.noise:
            self.hidden += [LONGEST_STEP, *(x for index in range(len(motion.gaps)) for x in threshold_words(index))]
        self.hidden += [trigger_memory(name) for name in motion.events if name[0] == "@"]

        self.values_at = self.form.words if motion.stepper or motion.free_flows else 0
        self.offsets = {name: self.values_at + i for i, name in enumerate(self.solved)}
        self.memory_at = self.values_at + len(self.solved) * (1 + self.form.degree)
        others = dict.fromkeys([*map(trigger_memory, motion.events), *type_plan.variables, *self.hidden])
        others |= dict.fromkeys([ID] * type_plan.keeps_id)
        self.offsets |= {name: i for i, name in enumerate((n for n in others if n not in self.solved), self.memory_at)}
        self.leap_at = self.memory_at + len(self.offsets) - len(self.solved)
        self.cursor_width = self.leap_at + (Leap.words() + ROWS * len(motion.leaping) if motion.leaping else 0)
        if motion.unwatched_counts:
            flows = len(motion.jumps) + sum(name in motion.drift for name in motion.leaping)
            self.cursor_width += SLOWING_ROWS * max(flows, len(motion.leaping))

        head = self._agent_head()
        self.ancestry_at = head if lineage else NONE
        self.trail_at = head + lineage * Ancestry.words()
        self.lead_at = self.trail_at + self.cursor_width if type_plan.has_lead else NONE
        self.width = self.trail_at + self.cursor_width * (1 + type_plan.has_lead)

    def _agent_head(self) -> int:
        if self.type_plan.thinned or self.type_plan.watches:
            return Agent.words()
        if self.type_plan.inverted:
            return Agent.word("watch_due")
        return Agent.word("clock_due" if self.type_plan.has_streams else "stream")
