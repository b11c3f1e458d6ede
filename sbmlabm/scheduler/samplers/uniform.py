"""For a rate that reads no agent and holds still between firings: its bound is the rate, and every candidate fires."""

from sbmlabm.native.primitives import inlined
from sbmlabm.native.program import Channel, Sampler
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tuples import clear_inputs, draw_partners


@inlined
def start(run: Run, channel: Channel) -> None:
    run[channel.state].sampler = Sampler.UNIFORM.value


@inlined
def propose(run: Run, channel: Channel) -> bool:
    clear_inputs(run, channel.rule)
    draw_partners(run, channel.rule)
    return True
