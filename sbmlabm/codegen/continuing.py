"""The functions and tables with which a run's end is recorded, and another run is started from it."""

from sbmlabm.codegen.context import ModelCode, TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.rules import define_creation
from sbmlabm.codegen.words import Pointer
from sbmlabm.native.continuing import HISTORY_WORDS, TypeContinuity
from sbmlabm.plan.survivors import Survivors, hidden_entries


def _define_end(model: ModelCode, code: TypeCode, struct: TypeContinuity) -> None:
    module = model.module
    if entries := hidden_entries(code.plan):
        table = model.tables[f"hidden/{code.name}"] = module.workspace.buffer(2 + len(entries))
        put(struct.hidden, table=table)
        with module.define(struct.hidden, "write", cold=True) as f:
            f.write(Pointer("entries"), 0, map(code.reader.at(), entries.values()))
    if code.struct.events.delayed:
        table = model.tables[f"pending/{code.name}"] = module.workspace.buffer(2 + code.struct.events.entry_width)
        counts = [len(event.values) * event.values_from_trigger_time for event in code.motion.events.values()]
        put(struct, pending=table, value_counts=module.array(counts, int))


def define_continuity(model: ModelCode) -> None:
    module, spec = model.module, model.plan.spec
    continuity, structs = module.program.continuity, module.structs(TypeContinuity, len(model.types))
    put(continuity, is_recorded=spec.record.final, types=structs, interactions=len(spec.interactions))
    for entry in model.plan.founders:
        if isinstance(entry, Survivors):
            struct = structs[model.types[entry.type.name].plan.index]
            put(struct, columns=entry.data.shape[1])
            define_creation(model, entry, struct)
    if not spec.record.final:
        return
    for code, struct in zip(model.types.values(), structs, strict=True):
        _define_end(model, code, struct)
    if any(code.struct.delays.count for code in model.types.values()):
        table = model.tables["history"] = module.workspace.buffer(1 + HISTORY_WORDS)
        put(continuity, history=table)
    scheduled = [rule for rule in model.plan.rules if rule.fires_in_rounds]
    table = model.tables["counters"] = module.workspace.buffer(3 + len(spec.interactions) + len(scheduled))
    put(continuity, counters=table)
    if inputs := max((len(rule.inputs) for rule in scheduled), default=0):
        table = model.tables["waiting"] = module.workspace.buffer(2 + inputs)
        put(continuity, waiting=table)
