"""Fills in the struct of a sample."""

from sbmlabm.codegen.context import ModelCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.rules import require_all
from sbmlabm.plan.sampling import Sample


def define_sample(model: ModelCode, sample: Sample) -> None:
    struct, now = model.module.program.sample, model.reader_of().at()
    table = model.tables["weights"] = model.module.workspace.buffer(3)
    put(struct, size=sample.size, type_count=len(sample.types), weights=table)
    put(struct, removals=model.rules[sample.removals[0].index], clonings=model.rules[sample.clonings[0].index])
    with model.module.define(struct, "share_out") as f:
        stores = {model.note(name).word(0): now(value) for name, value in sample.notes.items()}
        f.compute(*stores.values())
        for place, check in sample.checks:
            require_all(f, [check], now, place)
        weight = f.remember(now(sample.first_weight))
        f.store(stores)
        f.finish(weight)
