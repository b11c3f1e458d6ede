"""A whole plan as native memory and code, ready to run."""

import math

import numpy as np

from sbmlabm.codegen.channels import define_channels
from sbmlabm.codegen.features import EMPTY, Features
from sbmlabm.codegen.image import put
from sbmlabm.codegen.kinds import define_kind
from sbmlabm.codegen.medium import define_medium
from sbmlabm.codegen.rules import define_founders, define_rule
from sbmlabm.codegen.target import Target
from sbmlabm.native.heap import allocate, floats_at, release
from sbmlabm.native.runtime import address_of
from sbmlabm.native.structs import Founders, Table, Tree
from sbmlabm.plan.model import Plan

LINEAGE_WIDTH, RUNS_WIDTH = 9, 3
_BINOMIAL_CACHE_WORDS = 32


class Program(Target):
    """`pending` is how many delayed events an agent has room for."""

    def __init__(self, plan: Plan, pending: int) -> None:
        super().__init__(plan, pending)
        image, sim, features = self.image, self.image.sim, {}
        totals_at = 2 + len(plan.type_plans)
        for name, type_plan in plan.type_plans.items():
            subject = self.subject(name)
            define_kind(subject, totals_at)
            features[name] = Features(self, subject)
            totals_at += len(type_plan.totals)
        for rule in plan.rules:
            define_rule(self, rule)
        define_channels(self, features)
        define_medium(self)
        founders = image.structs(Founders, len(plan.founders))
        for entry, struct in zip(plan.founders, founders, strict=True):
            define_founders(self, entry, struct)
        if plan.stop_when is not None:
            with image.define(sim, "should_stop") as f:
                f.finish(self.reader_of().at()(plan.stop_when))
        put(sim, founders=founders, founder_count=len(founders))
        put(sim.counts, width=totals_at)
        self._link()

    def finish(self) -> None:
        self.image.define_setup(self.at_setup)
        self.image.compile()

    def _link(self) -> None:
        image, sim, plan = self.image, self.image.sim, self.plan
        put(
            sim,
            kinds=self.kinds,
            rules=self.rules,
            channels=self.channels,
            parameters=image.address(image.parameters_at),
        )
        put(sim, kind_count=len(self.kinds), rule_count=len(self.rules), channel_count=len(self.channels))
        members = max((len(rule.members) for rule in plan.rules), default=0)
        put(sim.lineage, width=LINEAGE_WIDTH * plan.spec.record.lineage)
        put(sim.runs, width=RUNS_WIDTH)
        put(sim.changed, width=2)
        put(sim.due, width=4 + members)
        put(
            sim, party=image.work(members), weights=image.work(len(self.channels)), tallies=image.work(sim.counts.width)
        )
        put(sim, spare=image.work(LINEAGE_WIDTH + max(3 + members + table.width for table in self._tables())))
        put(sim, binomial_cache=image.work(_BINOMIAL_CACHE_WORDS))
        windows = any(kind.features.moving or kind.features.follows for kind in self.kinds)
        put(sim, queues=windows or any(kind.watched for kind in self.kinds))
        source = np.random.SFC64(0).ctypes
        functions = ("next_uint64", "next_uint32", "next_double")
        put(sim.generator, **{name: address_of(getattr(source, name)) for name in functions})

    def _tables(self) -> list[Table]:
        sim = self.image.sim
        tables = [sim.counts, sim.lineage, sim.runs, sim.changed, sim.due, *(rule.table for rule in self.rules)]
        tables += [table for kind in self.kinds for table in (kind.states, kind.final, kind.trajectories)]
        return tables + [table for channel in self.channels for table in (channel.listing, channel.survey)]

    def set_tolerance(self, stated: bool) -> None:
        """The default absolute tolerance is a share of each variable's typical size, if that is below 1."""
        for kind, layout in zip(self.kinds, self.layouts.values(), strict=True):
            scales = [layout.motion.scales[name] for name in layout.motion.solved]
            floats_at(kind.solver.scales, len(scales))[:] = [x.stated if stated else min(x.typical, 1) for x in scales]

    def open(self) -> None:
        """Gives the trees their first nodes. All else that grows starts from nothing."""
        for kind, type_plan in zip(self.kinds, self.plan.type_plans.values(), strict=True):
            _plant(kind.queue, [math.inf, 0.0])
            _plant(kind.features.tree, [EMPTY[column.combine] for column in type_plan.columns])

    def close(self) -> None:
        """Frees all that has grown."""
        for table in self._tables():
            release(table.rows)
            put(table, rows=None, count=0, capacity=0)
        self.free_agents()

    def free_agents(self) -> None:
        for kind in self.kinds:
            for block in (kind.rows, kind.notes, kind.queue.nodes, kind.features.tree.nodes):
                release(block)
            put(kind, rows=None, notes=None, count=0, capacity=0)
            put(kind.queue, nodes=None)
            put(kind.features.tree, nodes=None)


def _plant(tree: Tree, empty: list[float]) -> None:
    put(tree, nodes=allocate(2 * len(empty) + 1), width=len(empty), capacity=2, leaves=1)
    floats_at(tree.nodes, len(empty))[:] = empty
