"""Fills in the structs of continuous space: its grids, the layout of their spots, and how they are linked."""

import math
from collections.abc import Sequence
from typing import Any

from sbmlabm.codegen.context import ModelCode
from sbmlabm.codegen.enclosures import EnclosureWriter, define_crossing
from sbmlabm.codegen.module import put
from sbmlabm.codegen.pair_channels import PairWriter
from sbmlabm.codegen.rates import Enclose
from sbmlabm.expressions.tree import ONE
from sbmlabm.native import continuum as structs
from sbmlabm.native.bridge import NODE_WORDS
from sbmlabm.native.continuum import LEVELS, POWERS, RECOUNT, REFRESH, RELIST, SEARCH, Around, Grid, Pairs, Side
from sbmlabm.native.memory import NONE
from sbmlabm.native.space import BLOCK_SIZES, SpaceState
from sbmlabm.native.state import Cursor
from sbmlabm.plan.contacts import Contacts
from sbmlabm.plan.continuum import NearTotal, Use
from sbmlabm.plan.symbols import DISTANCE_NOTE
from sbmlabm.scheduler.continuum import ranges
from sbmlabm.scheduler.continuum.spots import POINT_WORDS

_MOST_TILES = 256  # that one enclosure should cover in a partner's grid
_MOST_TILES_ACROSS = 2**40
_SLACK, _SLACK_AMONG_MOVERS = 1 / 8, 1 / 2


class ContinuumCode:
    """Channels add their sides to it before `finish`."""

    def __init__(self, model: ModelCode, contacts: Contacts) -> None:
        self._model, self._module, self._contacts = model, model.module, contacts
        self._struct, self._continuum = model.module.program.continuum, contacts.continuum
        self._grids = self._module.structs(Grid, len(contacts.live) + len(contacts.quiet))
        self._live = {name: index for index, name in enumerate(contacts.live)}
        self._quiet = {name: index for index, name in enumerate(contacts.quiet, len(self._live))}
        self._bridges = self._module.workspace.floats(2 * max(len(x.motion.noise) for x in model.types.values()))
        self._writers = {name: EnclosureWriter(model, contacts, name, self._bridges) for name in contacts.inhabitants}
        self._spot_words = [structs.Spot.words()] * len(self._grids)
        self._channels: dict[str, list[int]] = {name: [] for name in self._live}
        for name, index in (*self._live.items(), *self._quiet.items()):
            self._define_grid(name, index)

    def _new_words(self, index: int, count: int) -> int:
        self._spot_words[index] += count
        return self._spot_words[index] - count

    def _copies(self, arounds: Sequence[Around]) -> Sequence[Around]:
        array: Any = self._module.structs(Around, len(arounds))
        array[:] = arounds
        return array

    def _define_grid(self, name: str, index: int) -> None:
        grid, is_live = self._grids[index], index < len(self._live)
        put(grid, index=index, type=self._model.types[name].struct, is_live=is_live, features_at=NONE, refresh=NONE)
        self._writers[name].define(grid, is_live)
        self._new_words(index, grid.width)

    def define_pairs(self, writer: PairWriter, struct: Pairs, channel: int, enclose: Enclose) -> None:
        module, types = self._module, writer.types
        sides = module.structs(Side, len(set(types)))
        for owner, side in enumerate(sides):
            grid = self._grids[self._live[types[owner]]]
            put(side, channel=channel, grid=grid.index, partners=self._live[types[1 - owner]])
            if grid.features_at == NONE and any(types[index] == types[owner] for index in writer.channel.featured):
                grid.features_at = self._new_words(grid.index, 2 * len(self._model.types[types[owner]].plan.features))
            writer.define_side(side, owner, enclose)
            self._channels[types[owner]].append(channel)
        put(struct, state=writer.state, sides=sides, side_count=len(sides), reads_distance=writer.reads_distance)
        put(struct, distance=self._model.note(DISTANCE_NOTE))

    def _around(self, reader: str, name: str, total: NearTotal) -> Around:
        around, contacts = Around(), self._contacts
        moves = contacts.moves(reader) or contacts.moves(total.type)
        put(around, readers=self._live[reader], sources=self._live[total.type], shown=self._model.ranges[name])
        put(around, term_at=self._writers[total.type].place_of(total), slack=_SLACK_AMONG_MOVERS if moves else _SLACK)
        put(around, at=self._new_words(self._live[reader], ranges.WORDS))
        return around

    def _define_crossings(self, name: str, others: Sequence[str]) -> None:
        module, grid = self._module, self._grids[self._live[name]]
        others = [x for x in dict.fromkeys(others) if self._contacts.moves(name) or self._contacts.moves(x)]
        crossings = module.structs(structs.Crossing, len(others))
        for other, crossing in zip(others, crossings, strict=True):
            scout = module.workspace.floats(max(self._model.types[other].layout.cursor_width, 1), Cursor)
            put(crossing, partners=self._live[other], scout=scout)
            define_crossing(self._model, crossing, (name, other), self._threshold)
        put(grid, crossings=crossings, crossing_count=len(others))
        if others and self._model.types[name].motion.has_delayed_events:  # a second scout would have no list of its own
            grid.most_segments = 1

    def _link(self, name: str, arounds: Sequence[Around]) -> None:
        module, inhabitants, grid = self._module, self._contacts.inhabitants, self._grids[self._live[name]]
        own, channels = inhabitants[name], self._channels[name]
        watchers = [x for x, other in inhabitants.items() if any(y.type == name for y in other.stored.values())]
        read, heard = ([x for x in arounds if getattr(x, end) == grid.index] for end in ("readers", "sources"))
        put(grid, partners=module.array([self._live[x] for x in own.partners], int), partner_count=len(own.partners))
        put(grid, watchers=module.array([self._live[x] for x in watchers], int), watcher_count=len(watchers))
        put(grid, channels=module.array(channels, int), side_count=len(channels))
        put(grid, arounds=self._copies(read), around_count=len(read))
        put(grid, audience=self._copies(heard), audience_count=len(heard))
        put(grid, is_scanned=own.is_scanned, is_listed=own.is_listed)
        self._define_crossings(name, [*watchers, *(total.type for total in own.stored.values())])
        if own.refresh:
            grid.refresh = own.refresh.index
        if watchers:
            self._writers[name].define_pin(grid)
        if count := len(own.courses):
            put(grid, course_count=count, samples=module.workspace.floats(2 * POWERS * count))
            put(grid, courses_at=self._new_words(grid.index, structs.Courses.words() + POWERS * count))
            self._writers[name].define_courses(grid)
        needed = {REFRESH: own.refresh, RECOUNT: read, SEARCH: grid.crossing_count, RELIST: channels}
        grid.duties = sum(duty for duty, reason in needed.items() if reason)

    def _define_gatherings(self) -> None:
        totals = self._continuum.totals
        gatherings = self._module.structs(structs.Gathering, len(totals))
        for total, struct in zip(totals, gatherings, strict=True):
            writer, grids = self._writers[total.type], self._quiet if total.use is Use.PRESENT else self._live
            put(struct, grid=grids[total.type], held_at=writer.place_of(total) if total.use is Use.STORED else NONE)
            put(struct, course=NONE, power=total.power, is_stored=total.use in (Use.STORED, Use.COURSE))
            if total.use is Use.COURSE:
                struct.course = self._contacts.inhabitants[total.type].courses.index(total._replace(power=0))
            elif total.term is not ONE and total.use is not Use.STORED:
                writer.define_term(struct, total)
        put(self._struct, gatherings=gatherings)

    def _define_types(self) -> None:
        placed = self._module.structs(structs.Placed, len(self._model.types))
        for name, struct in zip(self._model.types, placed, strict=True):
            put(struct, live=self._live.get(name, NONE), quiet=self._quiet.get(name, NONE))
            if name in self._writers:
                self._writers[name].define_locating(struct)
        put(self._struct, types=placed)

    def _define_geometry(self) -> None:
        module, continuum, axes = self._module, self._continuum, len(self._continuum.axes)
        tilings = module.structs(structs.Tiling, LEVELS * axes)
        for index, tiling in enumerate(tilings):
            width, length = continuum.reach * 2 ** (index // axes), continuum.lengths[index % axes]
            count = int(min(max(length // width, 1), _MOST_TILES_ACROSS)) * continuum.periodic
            put(tiling, count=count, per_length=count / length if count else 1 / width)
        periods = [length if continuum.periodic else math.inf for length in continuum.lengths]
        put(self._struct, dimensions=axes, reach=continuum.reach, limit=continuum.limit, tilings=tilings)
        put(self._struct, lengths=module.array(continuum.lengths), periods=module.array(periods))
        put(self._struct, widest=_MOST_TILES ** (1 / axes) / 2)

    def _lay_out_memory(self) -> None:
        struct, state, workspace = self._struct, self._module.state, self._module.workspace
        for grid, words in zip(self._grids, self._spot_words, strict=True):
            own = state.struct(structs.GridState)
            for buffer, width in {"spots": words, "stamps": 1, "buckets": structs.Bucket.words()}.items():
                state.set_width(own.part(buffer), width)
            for queue in ("queue", "courses"):
                state.set_width(own.part(queue).part("nodes"), 2)
            put(grid, state=own, levels=state.floats(LEVELS * structs.Level.words()))
        own, space = state.struct(structs.ContinuumState), state.struct(SpaceState)
        state.set_width(own.part("unsettled"), 2)
        state.set_width(space.part("blocks"), 1)
        put(self._module.program.space, state=space, free_blocks=state.floats(BLOCK_SIZES))
        put(struct, state=own, bridges=self._bridges, threshold=self._threshold)
        floats = {"enclosure": max(x.width for x in self._grids), "points": 2 * POINT_WORDS, "nodes": NODE_WORDS}
        put(struct, **{name: workspace.floats(words) for name, words in (floats | {"pair": 2, "remarks": 1}).items()})
        inputs = max([1, *(len(rule.inputs) for rule in self._model.plan.rules)])
        widths = {"visits": 1, "groups": 1, "found": structs.Found.words(), "tuples": inputs}
        put(struct, **{name: workspace.buffer(width) for name, width in widths.items()})

    def finish(self) -> None:
        module, struct, inhabitants = self._module, self._struct, self._contacts.inhabitants
        self._threshold = module.workspace.floats(2)
        arounds = [self._around(name, *read) for name, own in inhabitants.items() for read in own.ranges.items()]
        for name in self._live:
            self._link(name, arounds)
        self._define_gatherings()
        self._define_types()
        self._define_geometry()
        self._lay_out_memory()
        put(struct, grids=self._grids, grid_count=len(self._grids), live_count=len(self._live))
        put(struct, has_stored=any(own.stored for own in inhabitants.values()))
        put(struct, is_counted=any("count" in channel.rule.asked_for for channel in self._model.plan.channels))
