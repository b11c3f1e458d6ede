"""A whole plan as a native program, ready to run."""

from sbmlabm.codegen.agent_types import define_agent_type
from sbmlabm.codegen.aggregates import define_aggregates
from sbmlabm.codegen.channels import define_channels
from sbmlabm.codegen.context import ModelCode
from sbmlabm.codegen.continuing import define_continuity
from sbmlabm.codegen.continuum import ContinuumCode
from sbmlabm.codegen.coupling import define_coupling
from sbmlabm.codegen.features import Features
from sbmlabm.codegen.module import put
from sbmlabm.codegen.rules import define_founders, define_rule
from sbmlabm.codegen.sampling import define_sample
from sbmlabm.codegen.space import SpaceCode
from sbmlabm.codegen.tissue import define_tissue
from sbmlabm.native.gamma import HAZARD_WORDS
from sbmlabm.native.lean import is_lean
from sbmlabm.native.memory import NEVER
from sbmlabm.native.program import Founders
from sbmlabm.native.state import HistoryEntry
from sbmlabm.native.workspace import Participant
from sbmlabm.plan.model import Plan
from sbmlabm.plan.survivors import Survivors
from sbmlabm.scheduler import journal

LINEAGE_WIDTH, RUNS_WIDTH = 9, 3
_BINOMIAL_CACHE_WORDS = 32


class CompiledModel(ModelCode):
    """Python callbacks are attached to it before `finish`."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        module, program, features = self.module, self.module.program, {}
        totals_at = 2 + len(plan.types)
        for name, code in self.types.items():
            define_agent_type(self, code, totals_at)
            features[name] = Features(self, code)
            totals_at += len(code.plan.totals)
        for rule in plan.rules:
            define_rule(self, rule)
        space = SpaceCode(self, plan.surroundings) if plan.surroundings else None
        continuum = ContinuumCode(self, plan.contacts) if plan.contacts and plan.contacts.has_grids else None
        self.channels = define_channels(self, features, space, continuum)
        if continuum:
            continuum.finish()
        if space:
            space.finish()
        if plan.surroundings:
            define_tissue(self, plan.surroundings)
        define_coupling(self)
        entries = [entry for entry in plan.founders if not isinstance(entry, Survivors)]
        founders = module.structs(Founders, len(entries))
        for entry, struct in zip(entries, founders, strict=True):
            define_founders(self, entry, struct)
        define_continuity(self)
        if plan.sample:
            define_sample(self, plan.sample)
        define_aggregates(self)
        put(program, founders=founders, founder_count=len(founders))
        self._fill_program()
        self._lay_out_head(totals_at + bool(plan.sample))  # the weight ends a row of counts

    def finish(self) -> None:
        self.module.define_setup(self.at_setup)
        self.module.compile()
        put(self.module.program, is_lean=is_lean(self.module.parts))

    def _fill_program(self) -> None:
        program, plan, types = self.module.program, self.plan, self.type_structs
        put(program, types=types, type_count=len(types), rules=self.rules, rule_count=len(self.rules))
        put(program, parameters=self.module.parameters, parameter_count=len(plan.parameters))
        put(program, has_queues=any(x.watched or x.features.moving or x.features.follows for x in types))
        put(program, has_lineage=plan.spec.record.lineage, sde_step=plan.spec.run.sde_step or 0)
        put(program, rtol=plan.settings.rtol, atol=plan.settings.atol, time_scale=plan.settings.time_scale)

    def _lay_out_head(self, counts_width: int) -> None:
        """Sizes the buffers of `State` and `Run`, and the scratch that `Run` points to."""
        state, workspace = self.module.state, self.module.workspace
        members = max((len(rule.members) for rule in self.plan.rules), default=1)
        state.set_width(state.head.part("changed"), 2)
        state.set_width(state.head.part("history"), HistoryEntry.words())
        widths = {"counts": counts_width, "lineage": LINEAGE_WIDTH, "runs": RUNS_WIDTH, "due": 3, "chosen": 2 * members}
        for name, width in widths.items():
            workspace.set_width(workspace.head.part(name), width)
        workspace.set_width(workspace.head.part("leg").part("journal"), journal.WIDTH)
        workspace.set_width(workspace.head.part("abreast").part("gathered"), 2)
        put(self.module.program, counts_width=counts_width, legs_from=self.plan.legs_from or NEVER)
        self.tables["counts"] = workspace.head.part("counts")
        if self.plan.spec.record.lineage:
            self.tables["agents"] = workspace.head.part("lineage")
        self.scratch = {
            "participants": workspace.floats(members * Participant.words()),
            "party": workspace.floats(members),
            "tallies": workspace.floats(2 * counts_width),
            "spare": workspace.floats(3 + members + max(workspace.widths.values())),
            "binomial_cache": workspace.floats(_BINOMIAL_CACHE_WORDS),
            "hazards": workspace.floats(HAZARD_WORDS),
        }
