"""What the walls of continuous space add to a type's own processes."""

from collections.abc import Callable

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ZERO, Expr, num, sym, truth, where
from sbmlabm.plan.inputs import reads_rate_of
from sbmlabm.plan.positions import Axis, Rebound
from sbmlabm.plan.processes import Processes
from sbmlabm.plan.signals import is_from_others
from sbmlabm.plan.symbols import NOW
from sbmlabm.plan.types import AgentType
from sbmlabm.sbml.equations import Event

_AT_WALL = 1e-9  # of the box's length
_UNDERFLOW = 1e-200  # likewise: a coordinate that is less far below 0 cannot be wrapped


class _Wall:
    def __init__(self, agent_type: AgentType, axis: Axis, processes: Processes, share: Callable[[Expr], Expr]) -> None:
        assert agent_type.position and axis.variable
        self.type, self.axis, self.variable, self.processes = agent_type, axis, axis.variable, processes
        self.continuum, self.share = agent_type.position.continuum, share
        self.length, self.x = self.continuum.lengths[axis.number], share(agent_type.readings[axis.name])

    def _points_out(self, velocity: Expr, margin: float = 0) -> Expr:
        return ((self.x <= margin) & (velocity < 0)) | ((self.x >= self.length - margin) & (velocity > 0))

    def mirror(self) -> None:
        """A reflected diffusion is the fold of one whose every change is reversed in the box's mirror images."""
        processes, variable = self.processes, self.variable
        sign = self.continuum.orientation(self.axis.number, self.share(self.type.unfolded[self.axis.number]))
        if variable in processes.drift:  # if its noise is 0, it would otherwise cross the wall back and forth
            velocity = processes.drift[variable]
            processes.drift[variable] = sign * where(self._points_out(velocity, _AT_WALL * self.length), 0, velocity)
        shared = [process for process in processes.noise if len(process) > 1]
        for changes in (*shared, *(jump.changes for jump in processes.jumps)):
            if variable in changes:
                changes[variable] *= sign

    def put_back(self) -> None:
        axis, drift, state = self.axis, self.processes.drift, {name: sym(name) for name in self.type.variables}
        if axis.turned == axis.direction and self.variable in drift:
            drift[self.variable] *= sym(axis.direction)
        velocity, target = drift.get(self.variable, ZERO), self.x
        if axis.rebound is Rebound.STOPPED:
            drift[self.variable] = where(self._points_out(velocity), 0, velocity)
            target = where(self.x < 0, 0, num(self.length))
        self.type.assign(state, axis.name, target)
        updates = {self.variable: self.share(state[self.variable])}
        if axis.turned:
            updates[axis.turned] = where(self._points_out(velocity), axis.turn, sym(axis.turned))
        is_outside = (self.x < 0) | (self.x > self.length)
        if self.continuum.periodic:
            is_outside = (self.x < -_UNDERFLOW * self.length) | (self.x >= self.length)
        self.processes.events[f"@wall:{axis.name}"] = Event(
            truth(is_outside), False, False, False, None, None, (), updates
        )


def _refuse_moving_volume(agent_type: AgentType, axis: Axis, processes: Processes) -> None:
    """Walls act on the equation of a species' amount, so they would miss what its volume does to it."""
    assert agent_type.position
    by_volume = agent_type.unfolded[axis.number].symbols - {axis.variable} if axis.variable else frozenset()
    if axis.variable not in agent_type.changing:
        unseen = {NOW, *agent_type.changing}
    elif agent_type.position.continuum.periodic or axis.rebound is Rebound.FOLDED:
        return
    else:
        unseen = {NOW, *processes.drift, *agent_type.noisy}
    if any(name in unseen or is_from_others(name) for name in by_volume):
        raise ModelError(
            f"The walls cannot hold {axis.name!r}, since it is a concentration in a volume that changes. "
            "Make it a parameter."
        )


def _refuse_unfit(agent_type: AgentType, processes: Processes) -> None:
    for axis in agent_type.position.walled if agent_type.position else ():
        _refuse_moving_volume(agent_type, axis, processes)
    for name in redirected(agent_type):
        if reads_rate_of(agent_type.equations, name):
            raise ModelError(
                f"The model reads rateOf({name}), which would not show that the walls reverse or stop it. "
                f"Give it a velocity that they can turn, as in `{name}' = v`, or make the box periodic."
            )


def add_walls(agent_type: AgentType, processes: Processes, share: Callable[[Expr], Expr]) -> None:
    position = agent_type.position
    with agent_type.blame():
        _refuse_unfit(agent_type, processes)
    for axis in position.axes if position else ():
        if position and axis.rebound is not Rebound.NONE and axis.variable in agent_type.changing:
            wall = _Wall(agent_type, axis, processes, share)
            if axis.rebound is not Rebound.FOLDED:
                wall.put_back()
            elif not position.continuum.periodic:
                wall.mirror()


def redirected(agent_type: AgentType) -> list[str]:
    """The variables whose equations the walls have changed."""
    axes = agent_type.position.axes if agent_type.position else []
    return [x.variable for x in axes if x.variable and (x.rebound is Rebound.STOPPED or x.turned == x.direction)]
