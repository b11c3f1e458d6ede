"""`cell.roadrunner`: an instance of the whole model that a Python kernel has for one call, in one agent's state."""

import warnings
from collections.abc import Callable
from typing import Any

import roadrunner

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import symbols_of
from sbmlabm.plan.types import AgentType
from sbmlabm.roadrunner_engine.conventions import Conventions
from sbmlabm.roadrunner_engine.editing import Editor
from sbmlabm.roadrunner_engine.loading import load
from sbmlabm.sbml.standalone import make_standalone

# What leaves no trace on an instance but in its values, so that it can serve the next agent.
_TRACELESS = frozenset(
    {"getValue", "getReactionRates", "getRatesOfChange", "getIds", "keys", "_getIds", "_getValue", "__class__"}
)


def _document(agent_type: AgentType) -> tuple[str, dict[str, str]]:
    editor, equations = Editor(agent_type.equations), agent_type.equations
    for name in equations.variables:
        editor.give_some_value(editor.ids[name])
    make_standalone(editor.model, equations)
    editor.rewrite(Conventions(editor.add_function), functions=True)
    return editor.text(), editor.ids


def _instance_class(loan: "Loan") -> type:
    class RoadRunner(roadrunner.RoadRunner):
        def __getattribute__(self, name: str) -> Any:
            if name not in ("this", "__dict__") and hasattr(RoadRunner, name):
                loan.notice(self, name in _TRACELESS)
            return super().__getattribute__(name)

        def __getattr__(self, name: str) -> Any:
            key = self.__dict__.get("_dynamicProperties", {}).get(name)
            return super().__getattr__(name) if key is None else self[key]

        def __setattr__(self, name: str, value: Any) -> None:
            if key := self.__dict__.get("_dynamicProperties", {}).get(name):
                self[key] = value
            else:
                loan.notice(self, traceless=False)
                super().__setattr__(name, value)

        def __getitem__(self, key: str) -> Any:
            loan.notice(self, "(" not in key)
            return super().__getitem__(key)

        def __setitem__(self, key: str, value: float) -> None:
            loan.notice(self, "(" not in key)
            super().__setitem__(key, value)
            loan.follow(key)

    return RoadRunner


class Loan:
    """For one name of a rule. `read` and `write` work on its agent, and `seeds` gives two for its draws.
    `settle` brings agents and instances to one state.

    One instance serves agent after agent, until a kernel does more with it than read and set values.
    """

    def __init__(
        self,
        agent_type: AgentType,
        label: str,
        read: Callable[[str], float],
        write: Callable[[str, float], None],
        seeds: Callable[[], list[int]],
        settle: Callable[[], None],
    ) -> None:
        if not agent_type.equations.sbml:
            raise ModelError(f"{label} needs a model, and {agent_type.name} has none.")
        self._label, self._read, self._write, self._seeds, self._settle = label, read, write, seeds, settle
        self._text, ids = _document(agent_type)
        # Species come last, since a concentration needs its volume. Their ids stand for amounts in roadrunner.
        variables = sorted(agent_type.equations.variables.items(), key=lambda item: item[1].kind == "species")
        self._keys = [ids[name] for name, _ in variables]
        self._names = [f"{name}.amount" if variable.kind == "species" else name for name, variable in variables]
        self._targets = list(self._keys)
        for place, (name, _) in enumerate(variables):
            if self._names[place] not in agent_type.readings:  # a medium's concentration
                self._names[place], self._targets[place] = name, f"[{name}]"
        volumes = [agent_type.equations.readings[x.compartment] for _, x in variables if x.compartment]
        self._leading = {ids.get(name) for name in symbols_of([*volumes, *agent_type.derived.values()])}
        self.runner: Any = None
        self._class, self._seen = _instance_class(self), list[float]()
        self.is_open = self._is_used = self._is_ours = False

    def _load(self) -> None:
        self._is_ours = True
        try:
            self.runner = runner = load(self._text, self._class, roadrunner.LoadSBMLOptions.MUTABLE_INITIAL_CONDITIONS)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of ids that are also the names of its methods
                runner._makeProperties()
            self._model, self._sbml, self._is_used = runner.model, runner.getSBML(), False
        finally:
            self._is_ours = False

    def notice(self, runner: Any, traceless: bool) -> None:
        """Is told of all that is asked of an instance."""
        if self._is_ours:
            return
        if not self.is_open or runner is not self.runner:
            raise ModelError(f"{self._label} is used after the function has returned. Keep its values.")
        if not (traceless or self._is_used):
            self._is_used = True
            for_events, for_jumps = self._seeds()
            self._model.setRandomSeed(for_events)
            runner.makeIntegrator("gillespie").setValue("seed", for_jumps)

    def follow(self, key: str) -> None:
        """roadrunner does not know what else changes with a volume or a constant.

        After a simulation this waits, since the kernel may be putting the values back one by one.
        """
        if key.strip("[]") in self._leading and not (self._is_ours or self._is_used):
            self._settle()

    def open(self, time: float) -> None:
        if self.runner is None:
            self._load()
        self.is_open = True
        self._model.setTime(time)

    def _current_model(self) -> Any:
        return self.runner.model if self._is_used else self._model  # some methods make it anew

    def show(self) -> None:
        """Gives the instance the agent's values."""
        model = self._current_model()
        for target, name in zip(self._targets, self._names, strict=True):
            model[target] = self._read(name)
        self._seen = [model[key] for key in self._keys]

    def collect(self) -> None:
        """Gives the agent the values that have changed in the instance."""
        if self._is_used and self.runner.getSBML() != self._sbml:
            raise ModelError(f"{self._label}: a kernel can change an agent's values, but not its model.")
        model = self._current_model()
        for key, name, seen in zip(self._keys, self._names, self._seen, strict=True):
            value = model[key]
            if value != seen and (value == value or seen == seen):
                self._write(name, value)

    def close(self) -> None:
        self.is_open = False
        if self._is_used:
            self.runner = None
