"""What the walls of continuous space add to a type's own processes."""

from collections.abc import Callable

from sbmlabm.expressions.tree import ZERO, Expr, num, sym, truth, where
from sbmlabm.plan.positions import Axis, Rebound
from sbmlabm.plan.processes import Processes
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


def add_walls(agent_type: AgentType, processes: Processes, share: Callable[[Expr], Expr]) -> None:
    position = agent_type.position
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
