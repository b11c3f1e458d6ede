"""The bounds of a channel in continuous space: for one pair, and for an agent with any partner."""

from collections.abc import Sequence

from sbmlabm.codegen.context import ModelCode
from sbmlabm.codegen.features import Features
from sbmlabm.codegen.module import put
from sbmlabm.codegen.rates import Enclose
from sbmlabm.codegen.words import Place, Pointer, argument
from sbmlabm.expressions.intervals import Range, greatest
from sbmlabm.expressions.tree import ZERO, Expr, fold, num
from sbmlabm.native.continuum import PairState, Side
from sbmlabm.native.space import Bin
from sbmlabm.plan.channels import Channel
from sbmlabm.plan.symbols import DISTANCE


def _given(name: str, feature: int) -> Range:
    return Range(Pointer(name)[2 * feature], Pointer(name)[2 * feature + 1])


class PairWriter:
    """`features` are by input."""

    def __init__(self, model: ModelCode, channel: Channel, features: Sequence[Features]) -> None:
        self._model, self.channel, self._features = model, channel, features
        self.state: Place = model.module.state.struct(PairState)
        model.module.state.set_width(self.state.part("bins"), Bin.words())
        self.types = [member.type.name for member in channel.rule.inputs]
        self.reads_distance = DISTANCE in channel.rest.symbols

    def _bound(self, enclose: Enclose, owner: int, distance: Range, has_partner: bool) -> tuple[Expr, Expr]:
        def ranges_of(index: int, feature: int) -> Range:
            if index == owner or has_partner:
                return _given("own" if index == owner else "other", feature)
            return self._features[index].range(feature)

        parts = {name: ranges_of(*place) for name, place in self.channel.agent_parts.items()}
        size, doubt = enclose(parts | {DISTANCE: distance})
        return fold("gated", [size, *(ranges_of(*place).magnitude for place in self.channel.factors.items())], 1), doubt

    def define_side(self, struct: Side, owner: int, enclose: Enclose) -> None:
        assert self._model.plan.scope.continuum
        module, orders = self._model.module, (0, 1) if self.types[0] == self.types[1] else (owner,)
        anywhere = Range(ZERO, num(self._model.plan.scope.continuum.reach))
        for field, distance in (("ceiling", anywhere), ("bound", Range(argument("nearest"), argument("farthest")))):
            bounds, doubts = zip(*(self._bound(enclose, x, distance, field == "bound") for x in orders), strict=True)
            with module.define(struct, field) as f:
                f.write(Pointer("remarks"), 0, [fold("or", doubts, 0)])
                f.finish(greatest(*bounds))
        put(struct, input=owner, varies=self.reads_distance or bool(self.channel.featured))
